"""Checks, runs and exports NNEF models.

    model = nnef_lsp.load("unet.nnef.tgz", shapes={"image": "[N, 3, H, W]"})
    model.diagnostics
    model.tensors["down1"].shape
    model.run({"image": array}).outputs["mask"]

Only the names in `__all__` are public. Each is imported when it is first used, so importing the package is quick.
"""

import typing as _typing

__version__ = "0.1.0"
__all__ = [
    "ArrayMatch",
    "BlockCost",
    "ChangePlace",
    "ExportResult",
    "Model",
    "ModelBlock",
    "ModelChange",
    "ModelCost",
    "ModelDiagnostic",
    "ModelDiff",
    "ModelSummary",
    "NnefError",
    "PrecisionResult",
    "RelatedPlace",
    "Run",
    "RunDifference",
    "SizeFormula",
    "StreamReport",
    "TensorDifference",
    "TensorInfo",
    "TensorReach",
    "__version__",
    "assert_agrees",
    "load",
    "record",
]

if _typing.TYPE_CHECKING:
    from nnef_lsp._api.asserting import assert_agrees
    from nnef_lsp._api.diagnostics import ModelDiagnostic, RelatedPlace
    from nnef_lsp._api.diff import ChangePlace, ModelChange, ModelDiff, RunDifference, TensorDifference
    from nnef_lsp._api.errors import NnefError
    from nnef_lsp._api.model import Model, load
    from nnef_lsp._api.recording import record
    from nnef_lsp._api.results import ArrayMatch, ExportResult, PrecisionResult, Run
    from nnef_lsp._api.streaming import StreamReport, TensorReach
    from nnef_lsp._api.summary import BlockCost, ModelBlock, ModelSummary
    from nnef_lsp._api.values import ModelCost, SizeFormula, TensorInfo
else:
    # Type checkers must not see `__getattr__`, or they would accept any misspelt name.
    _MODULES = {
        "ArrayMatch": "results",
        "BlockCost": "summary",
        "ChangePlace": "diff",
        "ExportResult": "results",
        "Model": "model",
        "ModelBlock": "summary",
        "ModelChange": "diff",
        "ModelCost": "values",
        "ModelDiagnostic": "diagnostics",
        "ModelDiff": "diff",
        "ModelSummary": "summary",
        "NnefError": "errors",
        "PrecisionResult": "results",
        "RelatedPlace": "diagnostics",
        "Run": "results",
        "RunDifference": "diff",
        "SizeFormula": "values",
        "StreamReport": "streaming",
        "TensorDifference": "diff",
        "TensorInfo": "values",
        "TensorReach": "streaming",
        "assert_agrees": "asserting",
        "load": "model",
        "record": "recording",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'nnef_lsp' has no attribute {name!r}")
        return getattr(import_module(f"nnef_lsp._api.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
