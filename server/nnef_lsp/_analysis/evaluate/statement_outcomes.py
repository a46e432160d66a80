"""Works out the outcome of one statement of the graph from the values that it reads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from copy import copy
from functools import cache

from nnef_lsp._analysis.definitions.form_summary import FormSummary, summary_of
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.evaluate.assertions import assert_shapes, shape_comments
from nnef_lsp._analysis.evaluate.declared_shapes import ShapeDeclaration
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.flat_calls import FlatCall, flat_call
from nnef_lsp._analysis.evaluate.frames import Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.quantised_results import as_quantised
from nnef_lsp._analysis.evaluate.tensor_file_checks import check_variable, missing_file
from nnef_lsp._analysis.outcomes import Outcome, Variable
from nnef_lsp._analysis.static.fragment_checks import check_assignment
from nnef_lsp._analysis.static.name_check import Checked
from nnef_lsp._analysis.static.tract.files import label_gap
from nnef_lsp._analysis.static.tract.findings import gap_finding
from nnef_lsp._analysis.static.types import ANY, literal_type, type_of
from nnef_lsp._codes.files import LABEL_OUTSIDE_MODEL
from nnef_lsp._codes.language import UNDEFINED_NAME
from nnef_lsp._container import Inventory, escapes
from nnef_lsp._dims import UNKNOWN, Dim
from nnef_lsp._ops.element_types import ELEMENT_TYPES
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.formula_parser import parts_of
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import Assignment, Literal, unwrapped

_MOST_SHARED = 30_000
_LONGEST_KEY = 2_000
_MOST_FLOAT_ITEMS = 8
"""The items of a larger float variable are not followed: floats decide a shape only as scales or single attributes."""
_is_plain_label = re.compile(r"""['"]\w++(?>[-./]\w++)*+['"]""", re.ASCII).fullmatch


class StatementEvaluator:
    """Checks and evaluates statements of the graph. Those with equal forms and operands share one outcome."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.definitions = definitions = evaluator.definitions
        self.globals = {**evaluator.globals, **definitions.symbols}
        inventory = definitions.files.inventory
        self._inventory = inventory if inventory and inventory.has_tensors else None
        self.uses_bundle = False
        """Whether a `.safetensors` file holds a label of the graph. If none does, such files are unrelated to it."""
        self._follows_quant = bool(definitions.quantised) and definitions.dialect.quant_decides_types
        self._makes_input = cache(definitions.makes_input)
        self._outcomes: dict[tuple[object, ...], Outcome] = {}
        self._checks: dict[tuple[object, ...], Checked] = {}
        self._flat_calls: dict[Form, FlatCall | None] = {}

    def fork(self) -> StatementEvaluator:
        """A copy that shares the remembered outcomes, and can work beside this one on another thread."""
        other = copy(self)
        other.evaluator = Evaluator(self.definitions, self.evaluator.checks)
        other.evaluator.expansions = self.evaluator.expansions
        return other

    def is_input(self, statement: Statement) -> bool:
        return self._makes_input(summary_of(statement.form).operation)

    def is_bundled(self, label: str) -> bool:
        return self._inventory is not None and self._inventory.bundled.tensor(label) is not None

    def outcome(self, statement: Statement, values: Sequence[Value | None], is_resolved: bool) -> Outcome:
        """`values` are those of `form.reads`: None for a name that is not defined, and then `is_resolved` is false.

        tract may take such a name for a symbol, so there the outcome depends on the name, and is not shared.
        """
        outcome = self._outcome(statement, values, is_resolved)
        return as_quantised(statement, values, outcome, self.definitions) if self._follows_quant else outcome

    def _outcome(self, statement: Statement, values: Sequence[Value | None], is_resolved: bool) -> Outcome:
        form, slots = statement.form, statement.slots
        summary: FormSummary = form.summary or summary_of(form)
        text = statement.text
        is_own = "#:" in text or self._makes_input(summary.operation) or len(text) > _LONGEST_KEY
        if (
            is_own
            or not (summary.shareable and (is_resolved or not self.definitions.dialect.has_symbols_in_code))
            or (summary.label is not None and not _is_plain_label(slots[summary.label]))
        ):
            outcome = self._evaluate(statement, summary, values)
            return self._with_files(statement, outcome) if outcome.variables else outcome
        key = (form, *[slots[slot] for slot in summary.unlabelled], *values)
        if (shared := self._outcomes.get(key)) is None:
            shared = self._shared_outcome(statement, summary, values)
            if len(self._outcomes) >= _MOST_SHARED:
                self._outcomes.clear()
            self._outcomes[key] = shared
        if shared.variables and (self._inventory or summary.label is None):
            return self._with_files(statement, shared)
        return shared

    def check(self, statement: Statement, summary: FormSummary, values: Sequence[Value | None]) -> Checked:
        form, slots, has_types = statement.form, statement.slots, self.definitions.dialect.checks_statically
        types = [None if value is None else type_of(value) if has_types else ANY for value in values]
        literals = map(literal_type, map(slots.__getitem__, form.literals)) if has_types else ()
        key = (form, *literals, *types)
        if summary.shareable and (known := self._checks.get(key)):
            return known
        names = {name: found for name, found in zip(statement.read_names, types, strict=True) if found}
        checked = check_assignment(self.definitions, statement, names, None)
        # A failed check is not shared, since it may point at one item of a literal, which the key does not tell.
        if checked.is_sound and summary.shareable:
            if len(self._checks) >= _MOST_SHARED:
                self._checks.clear()
            self._checks[key] = checked
        return checked

    def run(
        self, statement: Statement, summary: FormSummary, frame: Frame
    ) -> tuple[tuple[Value, ...], ShapeDeclaration | None]:
        """Evaluates a statement that has passed its check."""
        tree = statement.form.tree
        assert isinstance(tree, Assignment)
        is_input, has_comment = self._makes_input(summary.operation), "#:" in statement.text
        if is_input or (has_comment and summary.declares and summary.operation not in self.definitions.fragments):
            frame.shape = declaration = ShapeDeclaration(self.definitions, statement, unwrapped(tree.value), is_input)
            return self.evaluator.run(tree, frame), declaration
        values = self.evaluator.run(tree, frame)
        if has_comment:
            named = list(zip(statement.assigned_names, values, strict=True))
            failed = assert_shapes(frame, dict(named), self._matcher(frame))
            values = tuple(without_shape(value) if name in failed else value for name, value in named)
        return values, None

    def _shared_outcome(self, statement: Statement, summary: FormSummary, values: Sequence[Value | None]) -> Outcome:
        form, checked = statement.form, self.check(statement, summary, values)
        if checked.is_sound and not checked.findings:
            if form not in self._flat_calls:
                if len(self._flat_calls) >= _MOST_SHARED:
                    self._flat_calls.clear()
                self._flat_calls[form] = flat_call(form, self.evaluator)
            if (call := self._flat_calls.get(form)) and (
                outcome := call.outcome(statement.slots, values, self.evaluator)
            ):
                return outcome
        outcome = self._evaluate(statement, summary, values)
        if summary.label is None:
            return outcome
        return outcome._replace(variables=tuple(each._replace(label=None) for each in outcome.variables))

    def _evaluate(self, statement: Statement, summary: FormSummary, values: Sequence[Value | None]) -> Outcome:
        checked = self.check(statement, summary, values)
        if not checked.is_sound:
            return Outcome((UNKNOWN,) * len(statement.form.targets), checked.findings, macs=UNKNOWN)
        read = zip(statement.read_names, values, strict=True)
        frame = Frame(statement, {name: value for name, value in read if value is not None})
        results, declaration = self.run(statement, summary, frame)
        findings = (*checked.findings, *frame.findings)
        outcome = Outcome(results, findings, tuple(frame.needs), frame.macs, tuple(frame.variables))
        if declaration:
            return outcome._replace(symbols=tuple(declaration.symbols), samples=tuple(declaration.samples))
        return outcome

    def _matcher(self, frame: Frame) -> Matcher:
        """The matcher for the shape comments after a statement, which can read symbols but introduce none."""
        bound: dict[str, Dim] = {}
        for comment, _ in shape_comments(frame.statement):
            for part in (part for formula in comment.extents for part in parts_of(formula) if part.op == "name"):
                name = str(part.value)
                is_known = self.definitions.has_symbol(name)
                bound[name] = self.definitions.extent(name) if is_known else UNKNOWN
                if not is_known:
                    message = f"no input or assumption has a symbol `{name}`, so this extent is not checked"
                    frame.findings.append(Finding(UNDEFINED_NAME, message, (part.start, part.end), severity="warning"))
        return Matcher(self.definitions.facts, bound)

    def _with_files(self, statement: Statement, outcome: Outcome) -> Outcome:
        for variable in outcome.variables:
            label = label_of(statement, variable)
            if escapes(label):
                finding = Finding(LABEL_OUTSIDE_MODEL, "this label points outside the model's folder", variable.at)
                outcome = outcome._replace(findings=(*outcome.findings, finding))
            elif self._inventory:
                outcome = self._with_file(statement, outcome, variable, self._inventory)
        return outcome

    def _with_file(self, statement: Statement, outcome: Outcome, variable: Variable, inventory: Inventory) -> Outcome:
        label, tensor, dialect = label_of(statement, variable), variable.tensor, self.definitions.dialect
        file = inventory.tensor(label)
        if file is None:
            finding = missing_file(inventory, variable.at, self.uses_bundle)
            return outcome._replace(findings=(*outcome.findings, finding)) if finding else outcome
        if not dialect.labels_ignore_case and (gap := label_gap(label, file)):
            outcome = outcome._replace(findings=(*outcome.findings, gap_finding(gap, variable.at)))
        is_quantised = not self.definitions.quantised.keys().isdisjoint(statement.assigned_names)
        if fault := check_variable(inventory, label, tensor, dialect, is_quantised):
            return outcome._replace(findings=(*outcome.findings, fault.finding(variable.at)))
        if not dialect.files_decide_types or file.header is None or outcome.values != (tensor,):
            return outcome
        # tract takes the type from the file, and reads small tensors back as attributes.
        header, items = file.header, file.items
        if items and header.type == "scalar" and len(items) > _MOST_FLOAT_ITEMS:
            items = None
        if is_quantised or header.quantised:
            return outcome._replace(values=(Tensor(tensor.type, tensor.shape, is_constant=True),))
        stored = Tensor(header.type, tensor.shape, ELEMENT_TYPES.get(header.dtype), items, is_constant=True)
        return outcome._replace(values=(stored,))


def without_shape(value: Value) -> Value:
    """What is still known of a result once its shape has turned out to be wrong."""
    return Tensor(value.type, None) if isinstance(value, Tensor) else UNKNOWN


def label_of(statement: Statement, variable: Variable) -> str:
    if variable.label is not None:
        return variable.label
    assert isinstance(variable.at.node, Literal)
    return statement.slots[variable.at.node.slot][1:-1]
