"""A short cut past the evaluator for what exports are made of: one operation, called on names and literals.

Without it, the analysis of a large graph takes a third longer.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Spot
from nnef_lsp._analysis.evaluate.coercion import coercers
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._analysis.evaluate.operators import Invalid
from nnef_lsp._analysis.outcomes import Outcome, Variable
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.types import TYPE_NAMES
from nnef_lsp._ops.attribute_forms import attribute_faults, has_attributes_to_check
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.registry import Operation, apply
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Form
from nnef_lsp._syntax.tree import Array, Assignment, Call, Expression, Literal, Name


class SoleCall(NamedTuple):
    """The call of a statement that assigns one name the one tensor that a shipped operation gives."""

    node: Call
    operation: Operation
    generic: str | None
    given: Sequence[Expression | None]
    """By parameter."""


def sole_call(form: Form, definitions: Definitions) -> SoleCall | None:
    """None for any other statement, and for an operation that runs a body."""
    tree = form.tree
    if not (isinstance(tree, Assignment) and isinstance(tree.target, Name) and isinstance(tree.value, Call)):
        return None
    node, operation = tree.value, definitions.callee(tree.value.name.text)
    if not isinstance(operation, Operation) or operation.traits.has_body:
        return None
    if [result.type.kind for result in operation.signature.results] != ["tensor"]:
        return None
    generic = node.generic.text if node.generic else operation.signature.default_type
    given = bind(node, operation, definitions.dialect).values
    return SoleCall(node, operation, generic if generic in TYPE_NAMES else None, given)


class FlatCall:
    """Applies the operation of one form straight to a statement's operands, without walking its tree."""

    def __init__(self, form: Form, sole: SoleCall, dialect: Dialect) -> None:
        call, operation, self.generic, given = sole
        self.operation = operation
        self.names = [(at, form.reads.index(node.slot)) for at, node in enumerate(given) if isinstance(node, Name)]
        self.literals = [(at, node.slot) for at, node in enumerate(given) if isinstance(node, Literal)]
        self.need = lru_cache(maxsize=256)(CallSite(call, operation.signature, given).need)
        self.label = Spot(given[1]) if operation.traits.is_variable and given[1] else None
        self.constants: list[Value | None] = [
            () if node else each.default for each, node in zip(operation.signature.parameters, given, strict=True)
        ]
        self.checks_attributes = has_attributes_to_check(operation)
        self.coercers = []
        for at, coerce in coercers(operation, dialect):
            if isinstance(given[at], Name | Literal):
                self.coercers.append((at, coerce))
            elif (constant := self.constants[at]) is not None:
                self.constants[at] = coerce(constant)

    def outcome(self, slots: tuple[str, ...], values: Sequence[Value | None], evaluator: Evaluator) -> Outcome | None:
        """The outcome of one statement, or None if it has anything to report and so needs the evaluator."""
        arguments = self.constants.copy()
        for position, read in self.names:
            arguments[position] = values[read]
        for position, slot in self.literals:
            arguments[position] = literal_value(slots[slot])
        if self.checks_attributes and attribute_faults(self.operation, arguments, evaluator):
            return None
        try:
            for position, coerce in self.coercers:
                if (value := arguments[position]) is not None:
                    arguments[position] = coerce(value)
        except Invalid:
            return None
        effect = apply(self.operation, tuple(arguments), self.generic, evaluator)
        if effect.faults or type(effect.result) is not Tensor:
            return None
        variables = (Variable(None, self.label, effect.result),) if self.label else ()
        return Outcome((effect.result,), (), tuple(map(self.need, effect.demands)), effect.macs, variables)


def flat_call(form: Form, evaluator: Evaluator) -> FlatCall | None:
    """The short cut for a form whose statement has passed its check, or None if the form is not that simple."""
    sole = sole_call(form, evaluator.definitions)
    if sole is None or (sole.operation.traits.is_variable and form.summary.label is None):
        return None
    is_flat = all(
        node is None or isinstance(node, Name | Literal) or (isinstance(node, Array) and not node.items)
        for node in sole.given
    )
    return FlatCall(form, sole, evaluator.dialect) if is_flat else None
