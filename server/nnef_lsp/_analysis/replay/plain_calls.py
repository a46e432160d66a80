"""A short cut past the replay for what exports are made of: one operation, called on named tensors and on literals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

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


class PlainCall(NamedTuple):
    """A form whose text tells which tensors it reads, without any evaluation."""

    operation: Operation
    dialect: Dialect
    generic: str | None
    given: Sequence[Expression | None]
    """By parameter."""
    operand_slots: tuple[int, ...]
    """The slots of the names that it reads, in the order of the parameters."""
    literal_operand_slots: tuple[int, ...]
    """The slots of the literals that stand for tensors. An array among them takes the replay."""

    def wiring(self, slots: Sequence[str], operands: Sequence[Leaf]) -> dict[str, Nested[Leaf] | None]:
        """What `TracedCall.wiring` would be, with the given tensors for the names."""
        tensors = dict(zip(self.operand_slots, operands, strict=True))
        coercer_at = dict(coercers(self.operation, self.dialect))
        found: dict[str, Nested[Leaf] | None] = {}
        for position, (parameter, node) in enumerate(zip(self.operation.signature.parameters, self.given, strict=True)):
            if isinstance(node, Name):
                found[parameter.name] = tensors[node.slot]
            elif isinstance(node, Array):
                found[parameter.name] = tuple([tensors[item.slot] for item in node.items if isinstance(item, Name)])
            else:
                value = literal_value(slots[node.slot]) if isinstance(node, Literal) else parameter.default
                if value is not None and parameter.type.kind != "tensor" and position in coercer_at:
                    coerced = coercer_at[position](value)
                    value = value if is_open(coerced) else coerced
                found[parameter.name] = cast("Nested[Leaf] | None", value)  # A literal holds no tensor.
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
