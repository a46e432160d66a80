"""What is public is promised for ever. A line may be added here, but none changed or removed."""

import dataclasses
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import nnef_lsp

ATTRIBUTES = {
    "ArrayMatch": "agrees cosine largest_difference matched_by relative_error tensor",
    "BlockCost": "macs parameters weight_bytes",
    "ChangePlace": "name new_line new_lines old_line old_lines",
    "ExportResult": "diagnostics errors files notes",
    "Model": "cost diagnostics diff errors export extract inputs least_tract_release notes outputs path requires run "
    "stream summary symbols tensors to_dot",
    "ModelBlock": "cost like lines name output parent",
    "ModelChange": "kind message new_line old_line places",
    "ModelCost": "activation_bytes macs parameters peak_bytes",
    "ModelDiagnostic": "code column end_column end_line file help line message related severity",
    "ModelDiff": "changes new_cost notes old_cost run same",
    "ModelSummary": "blocks cost",
    "NnefError": "",
    "PrecisionResult": "agrees block_errors keep_in_f32 largest name tensor_errors",
    "RelatedPlace": "column end_column end_line file line message",
    "Run": "completed diagnostics errors expected kept notes outputs precision sizes",
    "RunDifference": "agrees first notes outputs sizes",
    "SizeFormula": "evaluate",
    "StreamReport": "diagnostics look_ahead pulse_multiple state_bytes streams symbol tensors",
    "TensorDifference": (
        "agrees cosine largest_difference new_line new_name new_shape old_line old_name old_shape relative_error"
    ),
    "TensorInfo": "dtype shape type",
    "TensorReach": "ahead axis behind delay step",
}
FUNCTIONS = ["assert_agrees", "load", "record"]
SIGNATURES = {
    nnef_lsp.assert_agrees: "(model: Model | str | os.PathLike[str], arrays: Mapping[str, ArrayLike], *, "
    "rtol: float = 0.0001, atol: float = 0.0001) -> None",
    nnef_lsp.record: "(module: Any, /, *inputs: Any, **keyword_inputs: Any) -> dict[str, NDArray[Any]]",
    nnef_lsp.load: "(path: str | os.PathLike[str], *, shapes: Mapping[str, str] | None = None, "
    "sizes: Mapping[str, int] | None = None, dialect: str | None = None, target: str | None = None) -> Model",
    nnef_lsp.Model.run: "(self, inputs: Mapping[str, ArrayLike] | None = None, *, keep: Iterable[str] = (), "
    "expect: Mapping[str, ArrayLike] | None = None, rtol: float | None = None, atol: float | None = None, "
    "seed: int = 0, "
    "memory_limit: int | None = None, against: str | None = None, python: str | os.PathLike[str] | None = None, "
    "time_limit: float | None = None, precision: str | None = None, pulse: int | None = None, "
    "symbol: str | None = None) -> Run",
    nnef_lsp.Model.diff: "(self, new: Model, *, run: bool = False, inputs: Mapping[str, ArrayLike] | None = None, "
    "rtol: float | None = None, atol: float | None = None, seed: int = 0) -> ModelDiff",
    nnef_lsp.Model.export: "(self, folder: str | os.PathLike[str], *, target: str = khronos, "
    "flatten: bool = False) -> ExportResult",
    nnef_lsp.Model.extract: "(self, folder: str | os.PathLike[str], *, to: Iterable[str], from_: Iterable[str] = (), "
    "inputs: Mapping[str, ArrayLike] | None = None, seed: int = 0) -> ExportResult",
    nnef_lsp.Model.stream: "(self, symbol: str | None = None, *, rate: float | None = None) -> StreamReport",
    nnef_lsp.Model.summary: "(self, *, depth: int | None = None) -> ModelSummary",
    nnef_lsp.Model.to_dot: "(self, *, depth: int | None = None) -> str",
    nnef_lsp.SizeFormula.evaluate: "(self, sizes: Mapping[str, int]) -> int",
}
SCRIPT = """
import numpy

import nnef_lsp

model: nnef_lsp.Model = nnef_lsp.load("model", sizes={"N": 1})
lines: list[int] = [each.line for each in model.diagnostics]
for extent in model.tensors["y"].shape or ():
    if isinstance(extent, nnef_lsp.SizeFormula):
        lines.append(extent.evaluate({"H": 2}))
rank: int = model.run({"x": numpy.ones(3), "z": [1.0]}, keep=["h"]).outputs["y"].ndim
nnef_lsp.lod("model")  # type: ignore[attr-defined]
model.run(seed="1")  # type: ignore[arg-type]
"""


def test_the_public_names():
    assert sorted(nnef_lsp.__all__) == [*ATTRIBUTES, "__version__", *FUNCTIONS]
    assert [name for name in dir(nnef_lsp) if not name.startswith("_")] == [*ATTRIBUTES, *FUNCTIONS]
    assert not hasattr(nnef_lsp, "lod")


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_the_attributes_of_a_class_are_pinned_and_documented(name):
    owner = getattr(nnef_lsp, name)
    fields = {field.name for field in dataclasses.fields(owner)} if dataclasses.is_dataclass(owner) else set()
    public = sorted(each for each in {*dir(owner), *fields} - {*dir(Exception)} if not each.startswith("_"))
    assert public == ATTRIBUTES[name].split()
    assert repr(owner) == f"<class 'nnef_lsp.{name}'>"
    assert all(each in owner.__doc__ if each in fields else getattr(owner, each).__doc__ for each in public)


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__name__)
def test_the_signatures(function):
    assert str(inspect.signature(function)).replace("'", "") == SIGNATURES[function]


def test_a_script_passes_strict_mypy():
    pytest.importorskip("mypy")
    Path("script.py").write_text(SCRIPT)
    # On `PYTHONPATH` the package counts as installed, so mypy reads it only if it has `py.typed`.
    environment = {**os.environ, "PYTHONPATH": str(Path(nnef_lsp.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "script.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_diagnostic_turns_into_its_public_fields_alone(saved):
    [error] = nnef_lsp.load(saved("y = rleu(x);")).errors
    assert sorted(dataclasses.asdict(error)) == ATTRIBUTES["ModelDiagnostic"].split()
    assert "y = rleu(x);" in str(error)


def test_a_misspelt_name_gets_a_suggestion(saved):
    tensors = nnef_lsp.load(saved("hidden = neg(x);\ny = neg(hidden);")).tensors
    with pytest.raises(KeyError, match="did you mean 'hidden'"):
        tensors["hiden"]
    assert (tensors.get("hiden"), "hiden" in tensors) == (None, False)
