"""The facts about an assignment that follow from its form alone. They are worked out once, and kept on the form."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import (
    Assignment,
    Call,
    Comprehension,
    Expression,
    Literal,
    Name,
    Subscript,
    unwrapped,
    walk,
)

_DECLARING = TRACT.input_operations | {"variable"}


class FormSummary(NamedTuple):
    """What all assignments of one form have in common, whatever their names and literals are."""

    targets: tuple[Name, ...] = ()
    operation: str = ""
    """The name in the outermost call, if the right side is a call."""
    declares: bool = False
    """Whether it defines an input or a variable, so that a shape comment after it declares rather than asserts."""
    shareable: bool = False
    """Whether statements with equal literals and operands can share an outcome. Iterators and subscripts forbid it."""
    label: int | None = None
    """The slot of a `variable`'s label, if that is a literal."""
    unlabelled: tuple[int, ...] = ()
    """The slots of the other literals."""
    updates: tuple[Call, ...] = ()
    symbols: tuple[int, ...] = ()
    """The slots that introduce a symbol in tract's dialect, unless they are bound."""


def summary_of(form: Form) -> FormSummary:
    if form.summary is None:
        form.summary = _summarise(form, form.tree) if isinstance(form.tree, Assignment) else FormSummary()
    summary: FormSummary = form.summary
    return summary


def target_nodes(statement: Statement) -> tuple[Name, ...]:
    """The names on the left side; none for a broken statement."""
    return summary_of(statement.form).targets


def _summarise(form: Form, assignment: Assignment) -> FormSummary:
    value = unwrapped(assignment.value)
    nodes = list(walk(value))
    calls = [node for node in nodes if isinstance(node, Call)]
    operation = value.name.text if isinstance(value, Call) else ""
    label = _named(calls[0], "label") if operation == "variable" and len(calls) == 1 else None
    label_slot = label.slot if isinstance(label, Literal) else None
    return FormSummary(
        tuple(node for node in walk(assignment.target) if isinstance(node, Name)),
        operation,
        operation in _DECLARING,
        not any(isinstance(node, Comprehension | Subscript) for node in nodes),
        label_slot,
        tuple(slot for slot in form.literals if slot != label_slot),
        tuple(call for call in calls if call.name.text == "update"),
        tuple(slot for call in calls for slot in _symbol_slots(call)),
    )


def _named(call: Call, name: str) -> Expression | None:
    return next((given.value for given in call.arguments if given.name and given.name.text == name), None)


def _symbol_slots(call: Call) -> list[int]:
    if call.name.text == "tract_onnx_non_zero":
        count = _named(call, "count_symbol")
        return [count.slot] if isinstance(count, Literal) else []
    # An undefined name in a `slice` is more likely a slip than a symbol, so other statements do not get to read it.
    parameters = () if call.name.text == "slice" else TRACT.implicit_symbols.get(call.name.text, ())
    values = [_named(call, parameter) for parameter in sorted(parameters)]
    if call.name.text in TRACT.input_operations:
        values += [given.value for given in call.arguments if not given.name]
    return [node.slot for value in values if value for node in walk(value) if isinstance(node, Name)]
