"""The API's values as JSON: a formula is its text, and what is not known is `null`."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

from nnef_lsp._api.values import Extent, ModelCost, SizeFormula, TensorInfo

if TYPE_CHECKING:
    from nnef_lsp._api.summary import BlockCost


def extent_json(extent: Extent) -> int | str | None:
    return str(extent) if isinstance(extent, SizeFormula) else extent


def tensor_json(tensor: TensorInfo) -> dict[str, object]:
    shape = None if tensor.shape is None else list(map(extent_json, tensor.shape))
    return {"type": tensor.type, "shape": shape} | ({"dtype": tensor.dtype} if tensor.dtype else {})


def cost_json(cost: ModelCost | BlockCost) -> dict[str, object]:
    return {field.name: extent_json(getattr(cost, field.name)) for field in fields(cost)}
