"""Tells which attributes depend on a symbol. It reads the text, since a symbol that `--set` binds is just a number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Assignment, Call, Name, Node, children


class SizeTracker:
    """Follows symbols into the parameters of fragments, while a replay is under way."""

    def __init__(self, definitions: Definitions) -> None:
        # A standard model gets its sizes before it is loaded, so to a runtime they are plain numbers.
        self._symbols = frozenset(definitions.symbols if definitions.dialect.has_symbols_in_code else ())
        self.parameters: frozenset[str] = frozenset()
        """The parameters of the fragment under way whose arguments depend on a symbol."""
        self.statement_reads_symbol = False

    @contextmanager
    def in_statement(self, assignment: Assignment, frame: Frame) -> Iterator[None]:
        outer = self.statement_reads_symbol
        self.statement_reads_symbol = self._reads_symbol(assignment.value, frame, through_calls=True)
        try:
            yield
        finally:
            self.statement_reads_symbol = outer

    @contextmanager
    def in_call(self, site: CallSite, arguments: Sequence[Value], frame: Frame) -> Iterator[None]:
        outer, self.parameters = self.parameters, self.parameters_reading_symbols(site, arguments, frame)
        try:
            yield
        finally:
            self.parameters = outer

    def parameters_reading_symbols(
        self, site: CallSite, arguments: Sequence[Value | None], frame: Frame
    ) -> frozenset[str]:
        """The parameters of a call whose argument is no tensor, and depends on a symbol."""
        if not self.statement_reads_symbol:
            return frozenset()
        given = zip(site.signature.parameters, site.arguments, arguments, strict=True)
        return frozenset(
            parameter.name
            for parameter, node, value in given
            if node and not isinstance(value, Tensor) and self._reads_symbol(node, frame, through_calls=False)
        )

    def _reads_symbol(self, root: Node, frame: Frame, *, through_calls: bool) -> bool:
        pending = [root] if self._symbols else []
        while pending:
            node = pending.pop()
            if isinstance(node, Name):
                name = frame.statement.slots[node.slot]
                if (name in self._symbols or name in self.parameters) and not isinstance(frame.names.get(name), Tensor):
                    return True
            elif through_calls or not isinstance(node, Call):
                pending += children(node)
        return False
