"""Goes down the body of a graph once, while its statements are being rewritten.

An analysis after each rewrite would cost time for the whole file. Here a rewrite costs one evaluation, and its values
reach the statements below. No demand on symbols is judged, so only a whole analysis can confirm the result.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.outcomes import Order, Outcome
from nnef_lsp._analysis.outline import Outline, Section
from nnef_lsp._analysis.report.suppression import Suppression
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement

_ONE_STATEMENT = Outline(None, (), (), Section("", 0, range(1), None), ())


class BodySweep:
    """Finds the errors of some codes in each statement, as they are once the statements above are rewritten."""

    def __init__(self, analysis: Analysis, codes: Collection[str]) -> None:
        self._analysis = analysis
        self._codes = codes
        self._reader = StatementEvaluator(Evaluator(analysis.definitions, analysis.checks))
        self._suppression = Suppression(analysis)
        self._changed: dict[Order, Outcome] = {}

    def faulty_statements(self) -> Iterator[int]:
        """The statements that have such errors. Call `rewrite` for one before asking for the next."""
        analysis = self._analysis
        for index in analysis.body:
            statement, outcome = analysis.document.statements[index], analysis.outcome(index)
            if self._changed and not self.agrees_with(analysis, index):
                outcome = self._changed[self._order(index)] = self._evaluate(index, statement)
            if not statement.problem and self._errors(index, outcome):
                yield index

    def alone(self, index: int, document: Document) -> Analysis:
        """An analysis of a document that holds just one statement, as if that stood at `index` in the graph."""
        whole, outcome = self._analysis, self._evaluate(index, document.statements[0])
        state = whole.graph._replace(first=0, orders=[0], outcomes={0: outcome}, assigned={}, input_orders=())
        findings = [(0, finding) for finding in self._errors(index, outcome)]
        part = Analysis(document, None, _ONE_STATEMENT, whole.definitions, whole.checks, state, findings, [])
        # A target judges only whole models.
        part.target_check = lambda analysis, target: ()
        return part

    def rewrite(self, index: int, part: Analysis) -> None:
        """Puts a statement that `alone` has analysed in place of the one at `index`."""
        self._changed[self._order(index)] = part.outcome(0)

    def agrees_with(self, other: Analysis, index: int) -> bool:
        """Whether a statement reads the same values in this sweep as in an analysis with as many statements."""
        names = self._analysis.document.statements[index].read_names
        return all(self._value(name, index) == other.graph.value(name, index) for name in names)

    def _order(self, index: int) -> Order:
        return self._analysis.graph.orders[index - self._analysis.graph.first]

    def _value(self, name: str, reader: int) -> Value | None:
        graph = self._analysis.graph
        found = graph.find(name, reader)
        if found is None:
            return None
        order, position = found
        return self._changed.get(order, graph.outcomes[order]).values[position]

    def _evaluate(self, index: int, statement: Statement) -> Outcome:
        values = []
        for name in statement.read_names:
            value = self._value(name, index)
            values.append(self._reader.globals.get(name) if value is None else value)
        with deep_recursion():
            return self._reader.outcome(statement, values, all(value is not None for value in values))

    def _errors(self, index: int, outcome: Outcome) -> list[Finding]:
        return [
            finding
            for finding in outcome.findings
            if finding.code.name in self._codes
            and self._suppression.level(finding.code, finding.level, index) == "error"
        ]
