"""What the API says of tensors and cost, in values that hide the algebra behind them."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import islice
from typing import TypeAlias, TypeVar

from nnef_lsp._api.arguments import checked_mapping, whole_number
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.publishing import public
from nnef_lsp._dims import Dim, Poly, evaluate, show
from nnef_lsp._ops.values import Tensor
from nnef_lsp._wording import did_you_mean, quoted_names

_MOST_SHOWN = 4
_LONGEST_LINE = 80
_Value = TypeVar("_Value")


@public
class SizeFormula:
    """A whole number that depends on the sizes of symbols. `str()` gives it as a Python expression, such as "H // 2".

    It equals a formula that is spelt the same, and its own text, so `shape == ("N", 8, "H // 2")` can be asserted.
    """

    __slots__ = ("_formula", "_text")

    def __init__(self, formula: Poly) -> None:
        self._formula = formula
        self._text = show(formula)

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        """Its value at these sizes. Raises `NnefError` if one of its symbols has none, or if it divides by zero."""
        given, symbols = checked_mapping("sizes", sizes), sorted(self._formula.symbols)
        if missing := [name for name in symbols if name not in given]:
            raise NnefError(f"`{self}` needs a size for {quoted_names(missing)}")
        value = value_at(self, {name: whole_number(f"sizes[{name!r}]", given[name]) for name in symbols})
        if value is None:
            raise NnefError(f"`{self}` divides by zero at these sizes")
        return value

    def __eq__(self, other: object) -> bool:
        return self._text == str(other) if isinstance(other, SizeFormula | str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __format__(self, spec: str) -> str:
        return format(self._text, spec)

    def __repr__(self) -> str:
        return f"<nnef_lsp.SizeFormula {self._text}>"


Extent: TypeAlias = int | SizeFormula | None
"""None stands for a number that is not known."""


def extent_from(dim: Dim) -> Extent:
    if isinstance(dim, int):
        return dim
    return SizeFormula(dim) if isinstance(dim, Poly) else None


def value_at(formula: SizeFormula, sizes: Mapping[str, int]) -> int | None:
    """None if the formula needs a symbol that has no size, or divides by zero."""
    return evaluate(formula._formula, sizes)


def _shown(extent: Extent) -> str:
    """A formula is shown as the text that it equals."""
    return repr(str(extent) if isinstance(extent, SizeFormula) else extent)


@public
@dataclass(frozen=True, kw_only=True, slots=True, repr=False)
class TensorInfo:
    """What is known of a tensor before anything runs.

    Attributes:
        type: The kind of its items: "scalar", "integer", "logical" or "string". None if that is not known.
        shape: For each axis an `int`, a `SizeFormula`, or None if the extent is not known. None if the rank is not.
        dtype: The exact type of its items, such as "f16". None if that is not known, and in the standard's dialect.
    """

    type: str | None
    shape: tuple[int | SizeFormula | None, ...] | None
    dtype: str | None = None

    def __repr__(self) -> str:
        shape = "of unknown rank" if self.shape is None else f"[{', '.join(map(str, self.shape))}]"
        return f"<nnef_lsp.TensorInfo {self.dtype or self.type or 'unknown'} {shape}>"


def info_from(tensor: Tensor | None) -> TensorInfo:
    if tensor is None:
        return TensorInfo(type=None, shape=None)
    shape = None if tensor.shape is None else tuple(map(extent_from, tensor.shape))
    return TensorInfo(type=tensor.type, shape=shape, dtype=str(tensor.dtype) if tensor.dtype else None)


@public
@dataclass(frozen=True, kw_only=True, slots=True, repr=False)
class ModelCost:
    """What one run of a model costs. Each figure is an `int`, a `SizeFormula`, or None if it is not known.

    Attributes:
        parameters: The count of items in its weights.
        macs: Its multiply-adds.
        activation_bytes: The bytes of all the tensors that it computes.
        peak_bytes: The most of those bytes that are alive at once.
    """

    parameters: int | SizeFormula | None
    macs: int | SizeFormula | None
    activation_bytes: int | SizeFormula | None
    peak_bytes: int | SizeFormula | None

    def __repr__(self) -> str:
        figures = ", ".join(f"{each.name}={_shown(getattr(self, each.name))}" for each in fields(self))
        return f"<nnef_lsp.ModelCost {figures}>"


class ByName(Mapping[str, _Value]):
    """A read-only mapping that prints in a few lines however large it is."""

    __slots__ = ("_values",)

    def __init__(self, values: dict[str, _Value]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> _Value:
        if name in self._values:
            return self._values[name]
        close = did_you_mean(name, self._values) if isinstance(name, str) else None
        names = f"did you mean {close!r}?" if close else f"the names are {quoted_names(list(self._values)) or 'none'}"
        raise KeyError(f"nothing is named {name!r}; {names}")

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def items(self) -> ItemsView[str, _Value]:
        return self._values.items()

    def __repr__(self) -> str:
        is_cut = len(self) > _MOST_SHOWN + 1  # One entry takes no more room than saying that it is left out.
        entries = [f"{name!r}: {value!r}" for name, value in islice(self.items(), _MOST_SHOWN if is_cut else None)]
        if is_cut:
            entries.append(f"... and {len(self) - _MOST_SHOWN:,} more")
        separator = ", " if sum(map(len, entries)) <= _LONGEST_LINE else ",\n "
        return "{" + separator.join(entries) + "}"
