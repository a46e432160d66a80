"""Analyses a text as it would be after some edits, and compares the faults before and after."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import starmap

from nnef_lsp._analysis import Analysis, Analyzer, BodySweep, Diagnostic
from nnef_lsp._codes.tract import MIXED_ELEMENT_TYPES, UNSUPPORTED_ELEMENT_TYPE
from nnef_lsp._dims import UNKNOWN, Always
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._ide.edits import Edit, Shift, applied
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.document import Document

_MOST_SEPARATE_EDITS = 16
_STOPS_EVALUATION = frozenset(
    {
        "syntax-error",
        "unknown-operation",
        "undefined-name",
        "unknown-argument",
        "type-mismatch",
        "invalid-axis",
        "invalid-argument",
        "invalid-scan",
        "invalid-quantization",
    }
)
"""The codes of the faults that can hide other faults of their own statement."""
_ABOUT_TYPES = (MIXED_ELEMENT_TYPES, UNSUPPORTED_ELEMENT_TYPE)

Key = tuple[str, bool, int]
"""A code, whether it is in `graph.quant`, and a statement."""
_Place = tuple[object, ...]
"""A code, and the statement itself, which an edit elsewhere leaves the same object. A refused file has none."""


class Draft:
    """An analysis, with the analyzer that made it. Trying an edit changes neither."""

    def __init__(
        self, analyzer: Analyzer, analysis: Analysis, check_is_wanted: Callable[[], None] = lambda: None
    ) -> None:
        """`check_is_wanted` runs before each edit of this draft and of those made from it. It may raise."""
        self.check_is_wanted = check_is_wanted
        self.analyzer = analyzer
        self.analysis = analysis
        self.document = analysis.document

    def edited(self, edits: Sequence[Edit]) -> Draft:
        self.check_is_wanted()
        analysis, analyzer = self.analysis, self.analyzer.fork()
        document = _edited(analysis.document, [edit for edit in edits if not edit.in_quant])
        quant = analysis.quant and _edited(analysis.quant, [edit for edit in edits if edit.in_quant])
        after = analyzer.analyse(document, analysis.settings, quant, analysis.definitions.files)
        return Draft(analyzer, after, self.check_is_wanted)

    def finished(self) -> Draft:
        """The draft with all its proofs done. Against a provisional one, a fault that a proof finds seems an edit's."""
        return self.edited([]) if self.analysis.is_provisional else self

    def index_of(self, diagnostic: Diagnostic) -> int:
        return document_of(self.analysis, diagnostic.in_quant).index_at(diagnostic.start)

    def key(self, diagnostic: Diagnostic) -> Key:
        return diagnostic.code.name, diagnostic.in_quant, self.index_of(diagnostic)

    @cached_property
    def counts(self) -> Counter[Key]:
        ready, entries = self.analysis.gathered
        return Counter(
            [*map(self.key, ready), *((each.finding.code.name, each.in_quant, each.number) for each in entries)]
        )

    def with_codes(self, codes: Collection[str]) -> list[Diagnostic]:
        """The diagnostics that have one of some codes. Wording all of a file's hints would cost more than a trial."""
        return self.analysis.chosen_diagnostics(lambda in_quant, index, code, severity: code in codes)

    def _place(self, in_quant: bool, index: int, code: str) -> _Place:
        return code, *document_of(self.analysis, in_quant).statements[index : index + 1]

    @cached_property
    def _error_places(self) -> Counter[_Place]:
        ready, entries = self.analysis.gathered
        found = [(each.in_quant, self.index_of(each), each.code.name) for each in ready if each.severity == "error"]
        found += [(each.in_quant, each.number, each.finding.code.name) for each in entries if each.severity == "error"]
        return Counter(starmap(self._place, found))

    def errors_unlike(self, other: Draft) -> list[Diagnostic]:
        """This draft's errors, apart from those that an unchanged statement has in the other draft too."""

        def differs(in_quant: bool, index: int, code: str, severity: str) -> bool:
            place = self._place(in_quant, index, code)
            return severity == "error" and self._error_places[place] != other._error_places[place]

        return self.analysis.chosen_diagnostics(differs)


class StatementDraft(Draft):
    """A draft of one statement of a sweep, by itself. Trying an edit costs nothing for the rest of the file."""

    def __init__(self, whole: Draft, sweep: BodySweep, index: int, document: Document) -> None:
        super().__init__(whole.analyzer, sweep.alone(index, document), whole.check_is_wanted)
        self._sweep = sweep
        self._index = index

    def edited(self, edits: Sequence[Edit]) -> Draft:
        self.check_is_wanted()
        return StatementDraft(self, self._sweep, self._index, _edited(self.document, list(edits)))


class EditTrial:
    """Compares the faults of a text before and after some edits."""

    def __init__(self, before: Draft, edits: Sequence[Edit], after: Draft | None = None) -> None:
        self.before = before
        self._shifts = {in_quant: Shift(edits, in_quant) for in_quant in (False, True)}
        self.after = after or before.edited(edits)

    def mends(self, diagnostic: Diagnostic) -> bool:
        """Whether the fault is gone, and each new error is one that it had hidden."""
        return self.removes(diagnostic) and self.only_uncovers([diagnostic])

    def only_uncovers(self, faults: Sequence[Diagnostic]) -> bool:
        """Whether each new error is one that these faults had hidden."""
        if not self.new_errors:
            return True
        beside = {self._key_after(fault)[1:]: fault for fault in faults}
        places = [self.before.index_of(fault) for fault in faults if not fault.in_quant]
        analysis = self.before.analysis
        hides_all = any(
            not _is_in_body(analysis, place) and analysis.document.statements[place].problem for place in places
        )
        hides_quant = any(fault.code.name in _STOPS_EVALUATION for fault in faults)
        for error in self.new_errors:
            fault = beside.get(self.after.key(error)[1:])
            if fault:
                was_hidden = fault.code.name in _STOPS_EVALUATION
            elif error.in_quant:
                was_hidden = hides_quant
            else:
                was_hidden = hides_all or self._was_hidden(error, places)
            if not was_hidden:
                return False
        return True

    def removes(self, diagnostic: Diagnostic) -> bool:
        before = self.before.counts[self.before.key(diagnostic)]
        return self.after.counts[self._key_after(diagnostic)] < before

    def leaves_clean(self, diagnostic: Diagnostic) -> bool:
        """Whether the statement of a fault has no new error."""
        return all(self.after.key(error)[1:] != self._key_after(diagnostic)[1:] for error in self.new_errors)

    @cached_property
    def new_errors(self) -> list[Diagnostic]:
        known = Counter(map(self._key_after, self.before.errors_unlike(self.after)))
        found = []
        for error in self.after.errors_unlike(self.before):
            known[key := self.after.key(error)] -= 1
            if known[key] < 0:
                found.append(error)
        return found

    def _key_after(self, diagnostic: Diagnostic) -> Key:
        # The last character stays in its statement even where lines are put in at the first.
        offset = self._shifts[diagnostic.in_quant].forth(max(diagnostic.end - 1, diagnostic.start))
        index = document_of(self.after.analysis, diagnostic.in_quant).index_at(offset)
        return diagnostic.code.name, diagnostic.in_quant, index

    def _was_hidden(self, error: Diagnostic, places: Sequence[int]) -> bool:
        """Whether faults in the statements `places` had hidden a new error that is in another statement."""
        analysis = self.before.analysis
        index = analysis.document.index_at(self._shifts[False].back(error.start))
        if index not in analysis.body:
            block = analysis.outline.block_at(index)
            return block is not None and any(block.header <= place < index for place in places)
        if not all(map(_is_known, analysis.outcome(index).values)):
            return True
        statement = analysis.document.statements[index]
        reads = [analysis.tensor(name, index) for name in statement.read_names]
        # A wrong element type is reported once. Further down it is unknown, or its faults count as repeats.
        if error.casts and any(tensor and tensor.dtype is None for tensor in reads):
            return True
        if any(finding.awaits_need for finding in analysis.outcome(index).findings) and error.code in _ABOUT_TYPES:
            return True
        if not all(_is_known(tensor) for tensor in reads if tensor):
            return True
        # What a statement demands is assumed from there on, and silences the same demand further down.
        return error.condition is not None and isinstance(analysis.accepted.judge(error.condition), Always)


def _is_known(value: Value) -> bool:
    return isinstance(value, Tensor) and value.shape is not None and UNKNOWN not in value.shape


def _is_in_body(analysis: Analysis, index: int) -> bool:
    block = analysis.outline.block_at(index)
    return block is not None and index in block.body


def _edited(document: Document, edits: list[Edit]) -> Document:
    edits = sorted(edits, key=lambda edit: (edit.start, edit.end))
    if len(edits) > _MOST_SEPARATE_EDITS:
        start, end = edits[0].start, edits[-1].end
        text = applied(document.text[:end], edits, document.quant)[start:]
        return document.edit(start, end, text)
    for edit in reversed(edits):
        document = document.edit(edit.start, edit.end, edit.text)
    return document
