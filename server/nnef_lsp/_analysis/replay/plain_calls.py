"""A short cut past the replay for what exports are made of: one operation, called on named tensors and on literals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.evaluate.coercion import coercers
from nnef_lsp._analysis.evaluate.flat_calls import sole_call
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.nested import Leaf, Nested
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Form
from nnef_lsp._syntax.tree import Array, Expression, Literal, Name, Type, contains


class PlainCall:
    """A form whose text tells which tensors it reads, without any evaluation."""

    def __init__(
        self,
        operation: Operation,
        dialect: Dialect,
        generic: str | None,
        given: Sequence[Expression | None],
        operand_slots: tuple[int, ...],
        literal_operand_slots: tuple[int, ...],
    ) -> None:
        """`given` is by parameter."""
        self.operation, self.generic, self._dialect, self._given = operation, generic, dialect, given
        self.operand_slots = operand_slots
        """The slots of the names that it reads, in the order of the parameters."""
        self.literal_operand_slots = literal_operand_slots
        """The slots of the literals that stand for tensors. An array among them takes the replay."""
        pairs = zip(operation.signature.parameters, given, strict=True)
        self._named = [(parameter.name, node) for parameter, node in pairs if isinstance(node, Name | Array)]
        self._literal_slots = [node.slot for node in given if isinstance(node, Literal)]
        self._by_literals: dict[tuple[str, ...], dict[str, Value | None]] = {}

    def wiring(self, slots: Sequence[str], operands: Sequence[Leaf]) -> dict[str, Nested[Leaf] | None]:
        """What `TracedCall.wiring` would be, with the given tensors for the names."""
        literals = tuple([slots[slot] for slot in self._literal_slots])
        if literals not in self._by_literals:
            self._by_literals[literals] = self._literals_and_defaults(slots)
        found = cast("dict[str, Nested[Leaf] | None]", self._by_literals[literals].copy())  # They hold no tensor.
        tensors = iter(operands)
        for name, node in self._named:
            found[name] = tuple([next(tensors) for _ in node.items]) if isinstance(node, Array) else next(tensors)
        return found

    def _literals_and_defaults(self, slots: Sequence[str]) -> dict[str, Value | None]:
        """For every parameter, in order. One that is given names has its default here."""
        coercer_at = dict(coercers(self.operation, self._dialect))
        found = {}
        for position, parameter in enumerate(self.operation.signature.parameters):
            node = self._given[position]
            value = literal_value(slots[node.slot]) if isinstance(node, Literal) else parameter.default
            if value is not None and parameter.type.kind != "tensor" and position in coercer_at:
                coerced = coercer_at[position](value)
                value = value if is_open(coerced) else coerced
            found[parameter.name] = value
        return found


def plain_call(form: Form, definitions: Definitions) -> PlainCall | None:
    """None for a form that takes the replay."""
    sole = sole_call(form, definitions)
    if sole is None or sole.operation.traits.is_input:
        return None
    _, operation, generic, given = sole
    signature = operation.signature
    arguments = [(node, each.type) for node, each in zip(given, signature.parameters, strict=True) if node]
    if not all(_is_plain(node, declared) for node, declared in arguments):
        return None
    items = [item for node, _ in arguments for item in (node.items if isinstance(node, Array) else [node])]
    operand_slots = tuple(item.slot for item in items if isinstance(item, Name))
    literals = tuple(
        node.slot for node, declared in arguments if isinstance(node, Literal) and declared.kind == "tensor"
    )
    if sorted(operand_slots) != list(form.reads):
        return None
    return PlainCall(operation, definitions.dialect, generic, given, operand_slots, literals)


def _is_plain(node: Expression, declared: Type) -> bool:
    if declared.kind == "tensor":
        return isinstance(node, Name | Literal)
    if contains(declared, "tensor"):
        is_array = declared.kind == "array" and declared.items[0].kind == "tensor"
        return is_array and isinstance(node, Array) and all(isinstance(item, Name) for item in node.items)
    return isinstance(node, Literal) or (declared.kind == "array" and isinstance(node, Array) and not node.items)


def is_open(value: Value) -> bool:
    """Whether some part of an attribute is not known before the graph runs."""
    return value is UNKNOWN or (isinstance(value, tuple) and any(map(is_open, value)))
