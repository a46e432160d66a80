"""The tensors that a graph computes: how large each is, and how long it lives."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, summary_of
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, TooComplex, product
from nnef_lsp._ops.values import Tensor

_ITEM_BYTES = {"logical": 1, "scalar": 4, "integer": 4}


class Activation(NamedTuple):
    """A computed tensor. It is alive from the statement that makes it to the last that reads it, both included."""

    name: str
    unit: Dim
    """The product of its symbolic extents."""
    scale: int
    """Its bytes for each of those."""
    first: int
    last: int

    @property
    def size(self) -> Dim:
        return self.unit * self.scale


def volume(shape: Iterable[Dim] | None) -> Dim:
    try:
        return UNKNOWN if shape is None else product(list(shape))
    except TooComplex:
        return UNKNOWN


@lru_cache(maxsize=8192)
def tensor_bytes(tensor: Tensor) -> Dim:
    item = _item_bytes(tensor)
    return volume(tensor.shape) * item if item else UNKNOWN


def _item_bytes(tensor: Tensor) -> int | None:
    """The standard leaves item sizes open: a scalar and an integer count 4 bytes, and a logical 1."""
    return tensor.dtype.size if tensor.dtype else _ITEM_BYTES.get(tensor.type or "")


def is_computed(analysis: Analysis, index: int) -> bool:
    summary = summary_of(analysis.document.statements[index].form)
    return not summary.declares or summary.operation in analysis.definitions.fragments


def activations(analysis: Analysis) -> list[Activation]:
    """In the written order. Inputs and variables are the caller's, and outputs live to the end."""
    found: list[Activation] = []
    current: dict[str, int] = {}
    last_reader: dict[int, int] = {}
    statements = analysis.document.statements
    for index in analysis.body:
        statement = statements[index]
        for slot in statement.form.reads:
            if (position := current.get(statement.slots[slot])) is not None:
                last_reader[position] = index
        computes = is_computed(analysis, index)
        for name, tensor in analysis.assigned(index).items():
            current.pop(name, None)
            if computes:
                current[name] = len(found)
                found.append(Activation(name, *_in_units(tensor, analysis.accepted), index, index))
    last_reader.update({current[name]: analysis.body.stop - 1 for name in analysis.outputs if name in current})
    return [each._replace(last=last_reader.get(position, each.last)) for position, each in enumerate(found)]


@lru_cache(maxsize=8192)
def _in_units(tensor: Tensor, facts: Facts) -> tuple[Dim, int]:
    extents = [facts.simplify(extent) for extent in tensor.shape or ()]
    scale = volume(extent for extent in extents if not isinstance(extent, Poly)) * (_item_bytes(tensor) or UNKNOWN)
    if tensor.shape is None or not isinstance(scale, int):
        return UNKNOWN, 1
    return volume(extent for extent in extents if isinstance(extent, Poly)), scale
