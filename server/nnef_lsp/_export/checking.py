"""Checks the files of an export as `check --target` would, before they are put in place."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate
from pathlib import Path

from nnef_lsp._analysis import Analysis, Analyzer, Diagnostic, Settings, files_of
from nnef_lsp._codes import Severity
from nnef_lsp._codes.files import MISSING_TENSOR_FILE
from nnef_lsp._codes.language import UNKNOWN_OPERATION
from nnef_lsp._codes.portability import TARGET_REJECTS
from nnef_lsp._container import open_model
from nnef_lsp._container.model import QUANT
from nnef_lsp._export.refusal import Untranslatable
from nnef_lsp._export.target import ExportTarget
from nnef_lsp._export.text import as_remark
from nnef_lsp._syntax.comments import directives
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target
from nnef_lsp._targets.obstacles import PROFILES


class ExportCheck:
    """Finds what the target would refuse in an export, and blames the statements of the source that it came from."""

    def __init__(self, source: Analysis, texts: Sequence[str], target: ExportTarget, release: str | None) -> None:
        """`texts` has what the export wrote for each statement of the source."""
        assert source.outline.graph is not None
        self._header = source.outline.graph.header
        self._ends = list(accumulate(map(len, texts)))
        self._reader = f"{target.name} {release}" if release else PROFILES[target.name].reader
        # Only a check for one release makes errors of what the other releases take.
        release = release or target.newest_release
        self._settings = Settings(target.dialect.name, f"{target.name}@{release}" if release else target.name)

    def __call__(self, folder: Path) -> None:
        """Raises `Untranslatable` if the target would refuse the model in the folder."""
        if reasons := list(self._reasons(folder)):
            raise Untranslatable(reasons)

    def _reasons(self, folder: Path) -> Iterator[tuple[int, str]]:
        for found in self._refusals(folder):
            if found.in_quant:
                yield self._header, f"{self._reader} would refuse the export's `{QUANT}`: {found.message}"
            else:
                index = min(bisect_right(self._ends, found.start), len(self._ends) - 1)
                yield index, f"{self._reader} would refuse the export of this: {found.message}"

    def _refusals(self, folder: Path) -> list[Diagnostic]:
        model = open_model(folder)
        document, quant = _as_the_target_reads(model.graph_text()), model.quant_text()
        entries = None if quant is None else Document.parse(quant, quant=True)
        analysis = Analyzer(check_target).analyse(document, self._settings, entries, files_of(model, document))
        return analysis.chosen_diagnostics(partial(_is_refusal, analysis))


def _is_refusal(analysis: Analysis, in_quant: bool, index: int, code: str, severity: Severity) -> bool:
    if code == UNKNOWN_OPERATION.name and severity != "error":
        # A later tract may have it, but the target does not. It looks at no fragment that nothing calls.
        return in_quant or index not in analysis.idle_statements
    return severity == "error" or code in (TARGET_REJECTS.name, MISSING_TENSOR_FILE.name)


def _as_the_target_reads(text: str) -> Document:
    """No target reads `#:` comments, so an `ignore` must hide nothing. No offset moves."""
    document = Document.parse(text)
    if "#:" not in text:
        return document
    return Document.parse("".join(reduce(as_remark, directives(each), each.text) for each in document.statements))
