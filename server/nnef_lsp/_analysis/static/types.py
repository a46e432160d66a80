"""The standard's types, and the casts between them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from nnef_lsp._dims import Poly
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.tree import Group, Type, contains, type_parts
from nnef_lsp._wording import did_you_mean

ANY = Type("any")
"""The type of what could not be understood. It fits everywhere, so that a fault is reported once."""
MIXED = Type("mixed")
"""The type of an array whose items have no common type. It fits nowhere. Its `items` may hold the first item's type."""
INTEGER, SCALAR, LOGICAL, STRING, GENERIC = map(Type, ("integer", "scalar", "logical", "string", "?"))
PRIMITIVES = {primitive.kind: primitive for primitive in (INTEGER, SCALAR, LOGICAL, STRING, GENERIC)}
TYPE_NAMES = ("integer", "scalar", "logical", "string")

_FOREIGN_TYPES = {
    "float": "scalar",
    "double": "scalar",
    "real": "scalar",
    "int": "integer",
    "extent": "integer",
    "bool": "logical",
}
_INTEGERS = Type("array", (INTEGER,))
_OF_CLASS: dict[type, Type] = {int: INTEGER, Poly: INTEGER, float: SCALAR, bool: LOGICAL, str: STRING}
_OF_TENSOR = {None: Type("tensor", (ANY,))} | {name: Type("tensor", (item,)) for name, item in PRIMITIVES.items()}


def array_of(item: Type) -> Type:
    return Type("array", (item,))


def tensor_of(item: Type) -> Type:
    return Type("tensor", (item,))


def type_of(value: Value) -> Type:
    """The type of a tensor or a primitive; `ANY` for all else."""
    if type(value) is Tensor:
        return _OF_TENSOR[value.type]
    return _OF_CLASS.get(type(value), ANY)


def literal_type(text: str) -> Type | None:
    """The type of a literal's text, or None for an array whose items have no common type."""
    if text[0] in "'\"":
        return STRING
    if not text[1:-1].strip("0123456789, ") and text[0] == "[":
        return _INTEGERS
    return _short_literal_type(text) if len(text) < 200 else _constant_type(literal_value(text))


@lru_cache(maxsize=8192)
def _short_literal_type(text: str) -> Type | None:
    return _constant_type(literal_value(text))


def _constant_type(value: Value) -> Type | None:
    if not isinstance(value, tuple):
        return _OF_CLASS[type(value)]
    classes = set(map(type, value))
    is_flat = type(value) is tuple and classes.isdisjoint((tuple, Group))
    items = [_OF_CLASS[each] for each in classes] if is_flat else [_constant_type(item) for item in value]
    known = [item for item in items if item is not None]
    if len(known) < len(items):
        return None
    if type(value) is Group:
        return Type("tuple", tuple(known))
    item: Type | None = ANY
    for other in dict.fromkeys(known):
        item = item and common_type(item, other)
    return item and array_of(item)


def mismatched_item(value: Value, wanted: Type) -> tuple[tuple[int, ...], Type, Type] | None:
    """The first and smallest part of a constant that does not fit: its path, its type and the type wanted there."""
    if isinstance(value, tuple):
        is_group = type(value) is Group
        if wanted.kind == ("tuple" if is_group else "array") and (not is_group or len(value) == len(wanted.items)):
            for index, item in enumerate(value):
                if found := mismatched_item(item, wanted.items[index if is_group else 0]):
                    return ((index, *found[0]), found[1], found[2])
            return None
    actual = _constant_type(value) or MIXED
    return None if can_cast(actual, wanted) else ((), actual, wanted)


def can_cast(actual: Type, wanted: Type) -> bool:
    if actual == wanted or actual is ANY or wanted is ANY:
        return True
    if wanted.kind == "?":
        return actual.kind in PRIMITIVES
    if wanted.kind == "tensor":
        if actual.kind != "tensor":
            return actual.kind in PRIMITIVES and (not wanted.items or can_cast(actual, wanted.items[0]))
        return not wanted.items or (bool(actual.items) and can_cast(actual.items[0], wanted.items[0]))
    if wanted.kind in ("array", "tuple") and actual.kind == wanted.kind and len(actual.items) == len(wanted.items):
        return all(map(can_cast, actual.items, wanted.items))
    return False


def common_type(first: Type, second: Type) -> Type | None:
    if contains(first, "any") and can_cast(first, second):
        return second
    if can_cast(second, first):
        return first
    return second if can_cast(first, second) else None


def is_nested_tensor(whole: Type) -> bool:
    return whole.kind == "tensor" and any(item.kind in ("tensor", "array", "tuple") for item in whole.items)


def is_mixed_tuple(whole: Type) -> bool:
    """Whether it holds both tensors and attributes, which the standard forbids."""
    known = [item for item in whole.items if understood(item) is not ANY]
    return whole.kind == "tuple" and len({contains(item, "tensor") for item in known}) > 1


def meant_type(unknown: str) -> str | None:
    return _FOREIGN_TYPES.get(unknown) or did_you_mean(unknown, TYPE_NAMES)


def with_generic(declared: Type, generic: Type) -> Type:
    if declared.kind == "?":
        return generic
    if not declared.items:
        return declared
    return Type(declared.kind, tuple(with_generic(item, generic) for item in declared.items))


def generic_candidates(actual: Type, declared: Type) -> Iterator[Type]:
    """The types that `?` would stand for, going by one argument and the declared type of its parameter."""
    if actual is ANY:
        if contains(declared, "?"):
            yield ANY
    elif declared.kind == "?":
        if actual.kind in PRIMITIVES:
            yield actual
    elif declared.kind == "tensor" and actual.kind in PRIMITIVES and declared.items:
        yield from generic_candidates(actual, declared.items[0])
    elif declared.kind == actual.kind or (declared.kind, actual.kind) == ("array", MIXED.kind):
        for item, declared_item in zip(actual.items, declared.items, strict=False):
            yield from generic_candidates(item, declared_item)


def understood(declared: Type) -> Type:
    """A declared type, or `ANY` if it is not a valid one. The check of the header reports that fault."""
    for part in type_parts(declared):
        is_named = part.kind in PRIMITIVES or part.kind in ("array", "tuple", "tensor")
        if not is_named or (part.kind == "tensor" and any(item.kind not in PRIMITIVES for item in part.items)):
            return ANY
    return declared


def describe(described: Type) -> str:
    """A type as a message names it, without the parts that are not known."""
    if contains(described, MIXED.kind):
        return "an array of mixed types"
    written = str(described).replace("<any>", "")
    if "any" in written:
        return "an array" if described.kind == "array" else "a tuple" if described.kind == "tuple" else "unknown"
    return f"`{written}`"
