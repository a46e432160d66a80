"""Keeps the body of a graph analysed across edits.

After an edit, the changed statements are evaluated again, then those that read their results, and so on until the
values stay the same.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from copy import copy
from heapq import heappop, heappush

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator, label_of, without_shape
from nnef_lsp._analysis.outcomes import Assignments, GraphState, Judgement, Order, Outcome, visible
from nnef_lsp._analysis.sizes.samples import bind_samples, failing_sizes
from nnef_lsp._analysis.sizes.verdicts import Judge
from nnef_lsp._dims import Condition, postponable, postponements
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.statement import Statement

_SMALLEST_GAP = 2.0**-28
"""Orders stay below 2**24, so steps of this size are still exact."""


class IncrementalGraph:
    """The outcome of each statement of a graph, with the indexes that let an edit redo only what it changes."""

    def __init__(self, reader: StatementEvaluator, statements: list[Statement]) -> None:
        self.reader = reader
        self._build(statements)

    def _build(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.orders: list[Order] = list(range(len(statements)))
        dialect = self.reader.definitions.dialect
        self.last_wins, self._label_key = dialect.last_assignment_wins, dialect.label_key
        self.outcomes: dict[Order, Outcome] = {}
        self.assigned: dict[str, Assignments] = {}
        self.readers: dict[str, list[Order]] = {}
        self.labelled: dict[str, tuple[Order, ...]] = {}
        # The sets below list what the checks of the whole graph look at, so that none has to visit every statement.
        self.reassigned: set[str] = set()
        self.unread: set[str] = set()
        """The names that are assigned, and that no statement reads."""
        self.shared_labels: set[str] = set()
        self.flagged: set[Order] = set()
        """The statements that have findings."""
        self.needy: set[Order] = set()
        """The statements that make demands on symbols."""
        self.declaring: set[Order] = set()
        """The statements that define an input, or declare a shape with symbols in it."""
        self.updating: set[Order] = set()
        """The statements that call `update`."""
        self._impossible: set[Order] = set()
        """The statements with a demand that can never hold."""
        self._bundled: set[Order] = set()
        """The statements with a label that a `.safetensors` file holds."""
        self._uses_bundle = self.reader.uses_bundle
        self._is_judged = False
        self.first_unjudged: Order | None = None
        """The statement at whose demand the prover's allowance ran out in the last judgement, if it did."""
        self._owns_readers: set[str] | None = None
        """After a fork: the names whose lists of readers this graph has copied, and so may change."""
        for order, statement in enumerate(statements):
            self._link(order, statement)
            self._record(order, statement, self._evaluate(order, statement))
        self._follow_bundles()

    def _follow_bundles(self) -> None:
        """Evaluates the variables again when a `.safetensors` file gains its first use, or loses its last."""
        if self._uses_bundle != bool(self._bundled):
            self.reader.uses_bundle = self._uses_bundle = bool(self._bundled)
            self._propagate({order for orders in self.labelled.values() for order in orders})

    def fork(self) -> IncrementalGraph:
        """An independent copy. It shares only what an update replaces whole, such as the list of statements."""
        other = copy(self)
        other.reader = self.reader.fork()
        other.outcomes = self.outcomes.copy()
        other.assigned = self.assigned.copy()
        other.readers = self.readers.copy()
        other.labelled = self.labelled.copy()
        other.reassigned = self.reassigned.copy()
        other.unread = self.unread.copy()
        other.shared_labels = self.shared_labels.copy()
        other.flagged = self.flagged.copy()
        other.needy = self.needy.copy()
        other.declaring = self.declaring.copy()
        other.updating = self.updating.copy()
        other._impossible = self._impossible.copy()
        other._bundled = self._bundled.copy()
        # The lists of readers are shared until one side changes them.
        self._owns_readers, other._owns_readers = set(), set()
        return other

    def update(self, statements: list[Statement], is_stale: Callable[[Statement], bool] | None = None) -> None:
        """Takes the new body. `is_stale` picks the statements to evaluate again though their text is the same."""
        # The reader is a new one if a fragment has changed.
        self.reader.uses_bundle = self._uses_bundle
        old, orders = self.statements, self.orders
        start = _common_length(old, statements)
        kept = _common_length(old[start:][::-1], statements[start:][::-1])
        added, end = statements[start : len(statements) - kept], len(old) - kept
        low, high = orders[start - 1] if start else -1, orders[end] if kept else max(orders, default=0) + len(added) + 1
        step = (high - low) / (len(added) + 1)
        if step < _SMALLEST_GAP or high > 2**24 or len(added) > len(statements) // 2:
            self._build(statements)
            return
        fresh = orders[start:end] if end - start == len(added) else [low + step * at for at in range(1, len(added) + 1)]
        names = {name for each in (*old[start:end], *added) for name in each.assigned_names}
        for order, statement in zip(orders[start:end], old[start:end], strict=True):
            self._forget(order, statement)
            self._unlink(order, statement)
        for order, statement in zip(fresh, added, strict=True):
            self._link(order, statement)
        self.statements, self.orders = statements, [*orders[:start], *fresh, *orders[end:]]
        dirty = {*fresh, *(order for name in names for order in self.readers.get(name, ()))}
        if is_stale:
            dirty.update(order for order, each in zip(self.orders, statements, strict=True) if is_stale(each))
        self._propagate(dirty)
        self._follow_bundles()

    def forget_judgement(self) -> None:
        """Has the demands judged again. Their findings point to the statements of assumptions, which have changed."""
        self._is_judged = False

    def statement(self, order: Order) -> Statement:
        return self.statements[bisect_left(self.orders, order)]

    def snapshot(self, first: int, definitions: Definitions) -> GraphState:
        """The present state, which later updates leave as it is. The body starts at the index `first`."""
        declaring = sorted(self.declaring)
        if not self._is_judged:
            self._judge(declaring, definitions)
            # Every edit to an input clears `_is_judged`, so this list holds until the next judgement.
            self._inputs = tuple(order for order in declaring if self.reader.is_input(self.statement(order)))
        declared = (name for order in declaring for name in self.outcomes[order].symbols)
        read = (name for name in definitions.symbols if name in self.readers and name not in self.assigned)
        used = (name for name in read if name not in definitions.data_symbols)
        symbols = tuple(dict.fromkeys((*definitions.parameters, *declared, *used)))
        outcomes, assigned, inputs = self.outcomes.copy(), self.assigned.copy(), self._inputs
        return GraphState(
            first, self.orders, outcomes, assigned, self.last_wins, inputs, symbols, self._samples, self._judgement
        )

    def _link(self, order: Order, statement: Statement) -> None:
        # This and `_evaluate` run for every statement, so they index the slots and build no lists of names.
        form, slots = statement.form, statement.slots
        assigned, readers = self.assigned, self.readers
        for position, slot in enumerate(form.targets):
            name = slots[slot]
            if name in assigned:
                at = bisect_left(assigned[name], (order, position))
                assigned[name] = (*assigned[name][:at], (order, position), *assigned[name][at:])
                self.reassigned.add(name)
            else:
                assigned[name] = ((order, position),)
                if name not in readers:
                    self.unread.add(name)
        for slot in form.reads:
            if slots[slot] in readers:
                self._own_readers(slots[slot]).append(order)
            else:
                readers[slots[slot]] = [order]
                self.unread.discard(slots[slot])
        if (form.summary or summary_of(form)).updates:
            self.updating.add(order)

    def _unlink(self, order: Order, statement: Statement) -> None:
        for name in set(statement.assigned_names):
            self.assigned[name] = left = tuple(each for each in self.assigned[name] if each[0] != order)
            if len(left) < 2:
                self.reassigned.discard(name)
            if not left:
                del self.assigned[name]
                self.unread.discard(name)
        for name in statement.read_names:
            self._own_readers(name).remove(order)
            if not self.readers[name]:
                del self.readers[name]
                if name in self.assigned:
                    self.unread.add(name)
        self.updating.discard(order)

    def _own_readers(self, name: str) -> list[Order]:
        if self._owns_readers is not None and name not in self._owns_readers:
            self._owns_readers.add(name)
            self.readers[name] = self.readers[name].copy()
        return self.readers[name]

    def _evaluate(self, order: Order, statement: Statement) -> Outcome:
        values: list[Value | None] = []
        slots, is_resolved = statement.slots, True
        for slot in statement.form.reads:
            found = self.assigned.get(slots[slot])
            if found and found[0][0] < order:
                source, position = found[0] if len(found) == 1 else visible(found, order, self.last_wins) or found[0]
                values.append(self.outcomes[source].values[position])
            else:
                values.append(self.reader.globals.get(slots[slot]))
                is_resolved = is_resolved and values[-1] is not None
        return self.reader.outcome(statement, values, is_resolved)

    def _record(self, order: Order, statement: Statement, outcome: Outcome) -> None:
        self.outcomes[order] = outcome
        if outcome.findings:
            self.flagged.add(order)
        if outcome.needs:
            self.needy.add(order)
            self._is_judged = False
        for variable in outcome.variables:
            written = label_of(statement, variable)
            if self.reader.is_bundled(written):
                self._bundled.add(order)
            label = self._label_key(written)
            if label in self.labelled:
                self.shared_labels.add(label)
                self.labelled[label] += (order,)
            else:
                self.labelled[label] = (order,)
        if statement.form.summary.declares and (outcome.symbols or self.reader.is_input(statement)):
            self.declaring.add(order)
            self._is_judged = False

    def _forget(self, order: Order, statement: Statement) -> None:
        outcome = self.outcomes.pop(order, None)
        if outcome is None:
            return
        if order in self.needy or order in self.declaring:
            self._is_judged = False
            for each in (self.needy, self.declaring, self._impossible):
                each.discard(order)
        self.flagged.discard(order)
        self._bundled.discard(order)
        for variable in outcome.variables:
            label = self._label_key(label_of(statement, variable))
            left = tuple(each for each in self.labelled.pop(label, ()) if each != order)
            if left:
                self.labelled[label] = left
            if len(left) < 2:
                self.shared_labels.discard(label)

    def _propagate(self, dirty: Iterable[Order]) -> None:
        pending, last = sorted(dirty), None
        while pending:
            order = heappop(pending)
            if order == last:
                continue
            last, statement = order, self.statement(order)
            before, outcome = self.outcomes.get(order), self._evaluate(order, statement)
            # Most outcomes are in none of the sets, and so can simply be replaced.
            if before and (before.findings or before.needs or before.variables or order in self.declaring):
                self._forget(order, statement)
            self._record(order, statement, outcome)
            if before is None or before.values != outcome.values:
                # A new size of an input comes here for most statements, so this builds no list of the readers.
                for slot in statement.form.targets:
                    for reader in self.readers.get(statement.slots[slot], ()):
                        if reader > order:
                            heappush(pending, reader)

    def readers_after(self, order: Order, statement: Statement) -> list[Order]:
        readers, slots = self.readers, statement.slots
        return [reader for slot in statement.form.targets for reader in readers.get(slots[slot], ()) if reader > order]

    def _judge(self, declaring: list[Order], definitions: Definitions) -> None:
        """Judges all demands in order. The results of a statement whose demand can never hold become unknown."""
        self._propagate(self._impossible.copy())
        samples = [(order, sample) for order in declaring for sample in self.outcomes[order].samples]
        postponed = postponements()
        findings: list[tuple[Order, Finding]] = []
        self._samples: dict[str, int] = {}
        with postponable():
            self._samples, findings = bind_samples(samples, definitions)
        knows_samples = postponements() == postponed
        judge = Judge.of_graph(definitions, self._samples)
        demanded: list[tuple[Condition, Order]] = []
        stages = [(-math.inf, judge.facts)]
        pending, position = sorted(self.needy), 0
        # The samples guide the judge, so without them it might rule otherwise than it will in the end.
        judge.is_postponed = not knows_samples
        self.first_unjudged = min(pending, default=None) if judge.is_postponed else None
        while position < len(pending) and not judge.is_postponed:
            order = pending[position]
            position += 1
            if self._judge_statement(order, judge, findings, demanded):
                self._make_unknown(order)
                pending = sorted(self.needy)
                position = bisect_right(pending, order)
            if judge.facts is not stages[-1][1]:
                stages.append((order, judge.facts))
            if judge.is_postponed:
                self.first_unjudged = order
        concluded = tuple(judge.concluded(findings, "the graph"))
        failing: dict[str, int] = {}
        if postponements() == postponed:
            with postponable():
                failing = failing_sizes([sample for _, sample in samples], definitions.facts, judge.facts)
        self._judgement = Judgement(tuple(stages), concluded, tuple(demanded), failing)
        self._is_judged = postponements() == postponed

    def _judge_statement(
        self, order: Order, judge: Judge, findings: list[tuple[Order, Finding]], demanded: list[tuple[Condition, Order]]
    ) -> bool:
        """Returns whether one of its demands can never hold."""
        for need in self.outcomes[order].needs:
            ruling = judge.rule_on(need)
            if ruling.finding:
                findings.append((order, ruling.finding))
            if ruling.is_assumed:
                demanded.append((need.condition, order))
            if ruling.is_impossible:
                return True
        return False

    def _make_unknown(self, order: Order) -> None:
        outcome = self.outcomes[order]
        self.outcomes[order] = outcome._replace(values=tuple(map(without_shape, outcome.values)))
        self._impossible.add(order)
        self._propagate(self.readers_after(order, self.statement(order)))


def _common_length(first: list[Statement], second: list[Statement]) -> int:
    """How many statements both lists start with. Slices compare at C speed."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low
