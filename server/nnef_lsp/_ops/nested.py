"""Arrays and tuples that hold tensors. Each room has its own class for a tensor, and they all nest alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

from nnef_lsp._ops.values import Item, Repeated
from nnef_lsp._syntax.tree import Group

Leaf = TypeVar("Leaf")
NewLeaf = TypeVar("NewLeaf")

Nested: TypeAlias = Leaf | Item | Repeated | tuple["Nested[Leaf]", ...]
"""A `Value` in which each tensor is a `Leaf`."""

_PLAIN = frozenset({int, float, bool, str})


def tensors_in(values: Iterable[object], kind: type[Leaf]) -> list[Leaf]:
    """The tensors of one class among some values and inside their arrays, in order."""
    found: list[Leaf] = []
    for value in values:
        if isinstance(value, kind):
            found.append(value)
        elif isinstance(value, tuple) and not _PLAIN.issuperset(map(type, value)):
            found += tensors_in(value, kind)
    return found


def same_kind_of_sequence(sequence: tuple[object, ...], items: Iterable[Leaf]) -> tuple[Leaf, ...]:
    """An array or a tuple, whichever `sequence` is, of other items."""
    return Group(items) if type(sequence) is Group else tuple(items)


def with_tensors(value: Nested[Leaf], kind: type[Leaf], change: Callable[[Leaf], NewLeaf]) -> Nested[NewLeaf]:
    """The value with each of its tensors changed, in the order of `tensors_in`."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, tuple) and not _PLAIN.issuperset(map(type, value)):
        return same_kind_of_sequence(value, [with_tensors(item, kind, change) for item in value])
    return value  # type: ignore[return-value]  # mypy cannot tell that no `Leaf` is left in it.
