"""Findings that come from analysing the same text another way: at its sample sizes, at any size, or as tract's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.definitions.dialect_choice import may_be_meant_for_tract
from nnef_lsp._analysis.definitions.given_shapes import as_sizes
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.settings import Settings
from nnef_lsp._analysis.sizes.samples import nearest_sizes
from nnef_lsp._codes import language
from nnef_lsp._codes.shapes import INVALID_LABEL
from nnef_lsp._codes.symbols import BROKEN_CONTRACT, CONDITIONAL_SHAPE, CONTRADICTION, SAMPLE_MISMATCH, SHAPE_ASSERTION
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._ops.dialect import TRACT

Findings: TypeAlias = list[tuple[int, Finding]]
Ask: TypeAlias = Callable[[str, Settings], Analysis]

_SMALL_FILE = 2_000
"""In a file with more statements, only errors that are typical of tract's files are worth a second analysis."""
_ENOUGH_TYPICAL = 3
"""Fewer statements with such errors are likely being typed, and a keystroke must not wait for a second analysis."""
_TYPICAL_OF_TRACT = (language.MISSING_EXTENSION, language.INVALID_ASSIGNMENT, INVALID_LABEL)
_NO_MATTER_OF_DIALECT = (LIMIT_EXCEEDED, BROKEN_CONTRACT, CONTRADICTION, SAMPLE_MISMATCH, SHAPE_ASSERTION)


def second_opinions(analysis: Analysis, ask: Ask) -> Findings:
    """The findings of an analysis, with what further analyses add. `ask` makes one for a purpose and settings."""
    findings, settings = analysis.findings, analysis.settings
    errors = [(index, finding) for index, finding in findings if finding.level == "error"]
    if errors and may_be_meant_for_tract(settings.dialect, analysis.dialect):
        findings = [*findings, *_as_tract(analysis, errors, ask)]
    if settings.sizes or settings.shapes:
        return _at_given_sizes(analysis, findings, ask) if errors else findings
    if analysis.graph.judgement.failing_samples:
        return _at_samples(analysis, findings, {index for index, _ in errors}, ask)
    return findings


def _at_given_sizes(analysis: Analysis, findings: Findings, ask: Ask) -> Findings:
    """Adds the nearest sizes that fit to each error that comes only from the sizes in the settings."""
    settings, definitions = analysis.settings, analysis.definitions
    shapes, sizes = as_sizes(definitions.given_shapes, definitions.stand_ins)
    sizes |= {name: size for name, size in settings.sizes.items() if name in analysis.all_symbols}
    if not sizes:
        return findings
    symbolic = ask("any size", settings._replace(sizes={}, shapes={**settings.shapes, **shapes}))
    at_any_size = {
        index
        for index, finding in symbolic.findings
        if finding.level == "error" and finding.code is not CONDITIONAL_SHAPE
    }
    return _with_nearest(findings, at_any_size, symbolic, sizes)


def _at_samples(analysis: Analysis, findings: Findings, faulty: set[int], ask: Ask) -> Findings:
    """Adds the errors at the sample sizes. Other tools read only the written numbers, and so meet those errors."""
    sizes = analysis.graph.judgement.failing_samples
    plain = ask("samples", analysis.settings._replace(sizes=sizes, dialect=analysis.dialect.name))
    errors = [
        (index, finding._replace(prefix="at the written sizes, "))
        for index, finding in plain.findings
        if finding.level == "error" and index not in faulty
    ]
    failing = {index for index, _ in errors}
    kept = [(index, each) for index, each in findings if index not in failing or each.code is not CONDITIONAL_SHAPE]
    return kept + _with_nearest(errors, set(), analysis, analysis.samples)


def _with_nearest(findings: Findings, unrelated: set[int], symbolic: Analysis, sizes: Mapping[str, int]) -> Findings:
    advice = nearest_sizes(symbolic.accepted, sizes)
    return [
        (index, each._replace(help=advice) if advice and each.level == "error" and index not in unrelated else each)
        for index, each in findings
    ]


def _as_tract(analysis: Analysis, errors: Findings, ask: Ask) -> Findings:
    """A note on the first error of a standard file, if the file would pass in tract's dialect."""
    statements = analysis.document.statements
    if analysis.document.census.broken or analysis.outline.graph is None:
        return []
    if 0 in analysis.settings.sizes.values() or any(finding.code in _NO_MATTER_OF_DIALECT for _, finding in errors):
        return []
    # Few element types are checked in tract's dialect, so a type mismatch that passes there says nothing of the file.
    if all(finding.code is language.TYPE_MISMATCH for _, finding in errors):
        return []
    typical = {index for index, finding in errors if finding.code in _TYPICAL_OF_TRACT}
    if len(statements) > _SMALL_FILE and len(typical) < _ENOUGH_TYPICAL:
        return []
    other = ask("tract", analysis.settings._replace(dialect=TRACT.name, target=None))
    if any(finding.level in ("error", "warning") for _, finding in other.findings):
        return []
    index, first = min(errors, key=lambda error: error[0])
    message = "this is not standard NNEF, but the file would pass as tract's"
    advice = "if it is meant for tract, use `--dialect tract` or the `dialect` setting"
    return [(index, Finding(language.TRACT_DIALECT, message, first.at, help=advice))]
