"""The facts about an assignment that follow from its form alone. They are worked out once, and kept on the form."""

from __future__ import annotations

from functools import cached_property

from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.traits import Traits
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


class FormSummary:
    """What all assignments of one form have in common, whatever their names and literals are."""

    def __init__(self, form: Form) -> None:
        assignment = form.tree if isinstance(form.tree, Assignment) else None
        value = unwrapped(assignment.value) if assignment else None
        nodes = list(walk(value)) if value else []
        self._calls = [node for node in nodes if isinstance(node, Call)]
        self.targets = tuple(node for node in walk(assignment.target) if isinstance(node, Name)) if assignment else ()
        self.operation = value.name.text if isinstance(value, Call) else ""
        """The name in the outermost call, if the right side is a call."""
        traits = _traits_in_any_dialect(self.operation)
        self.declares = traits.is_input or traits.is_variable
        """Whether it defines an input or a variable, so that a shape comment after it declares rather than asserts."""
        self.shareable = bool(nodes) and not any(isinstance(node, Comprehension | Subscript) for node in nodes)
        """Whether statements with equal literals and operands can share an outcome: not with a loop or a subscript."""
        label = _named(self._calls[0], "label") if traits.is_variable and len(self._calls) == 1 else None
        self.label = label.slot if isinstance(label, Literal) else None
        """The slot of a `variable`'s label, if that is a literal."""
        self.unlabelled = tuple(slot for slot in form.literals if slot != self.label)
        """The slots of the other literals."""
        self.updates = tuple(call for call in self._calls if _traits_in_any_dialect(call.name.text).updates_variable)

    @cached_property
    def symbols(self) -> tuple[int, ...]:
        """The slots that introduce a symbol in tract's dialect, unless they are bound."""
        return (*self.counts, *(slot for call in self._calls for slot in _symbol_slots(call)))

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The slots of the strings that name a symbol for an extent that the data decide."""
        named = (_named(call, "count_symbol") for call in self._calls if call.name.text == "tract_onnx_non_zero")
        return tuple(each.slot for each in named if isinstance(each, Literal))


def summary_of(form: Form) -> FormSummary:
    if form.summary is None:
        form.summary = FormSummary(form)
    summary: FormSummary = form.summary
    return summary


def target_nodes(statement: Statement) -> tuple[Name, ...]:
    """The names on the left side; none for a broken statement."""
    return summary_of(statement.form).targets


def _traits_in_any_dialect(name: str) -> Traits:
    """A form does not know its file. The standard is asked first, so that its files load none of tract's rules."""
    operation = lookup(name, KHRONOS.name) or (lookup(name, TRACT.name) if name else None)
    return operation.traits if operation else Traits()


def _named(call: Call, name: str) -> Expression | None:
    return next((given.value for given in call.arguments if given.name and given.name.text == name), None)


def _symbol_slots(call: Call) -> list[int]:
    operation = lookup(call.name.text, TRACT.name)
    # An undefined name in a `slice` is more likely a slip than a symbol, so other statements do not get to read it.
    if operation is None or operation.name == "slice":
        return []
    values = [_named(call, parameter) for parameter in sorted(operation.traits.symbol_parameters)]
    if operation.traits.is_input:
        values += [given.value for given in call.arguments if not given.name]
    return [node.slot for value in values if value for node in walk(value) if isinstance(node, Name)]
