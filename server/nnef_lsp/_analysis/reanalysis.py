"""Findings that come from analysing the same text another way: at its sample sizes, at any size, or as tract's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol, TypeAlias

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.definitions.dialect_choice import may_be_meant_for_tract
from nnef_lsp._analysis.definitions.given_shapes import as_sizes
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.hidden_demands import judge_with_hidden
from nnef_lsp._analysis.outcomes import GraphState
from nnef_lsp._analysis.settings import Settings
from nnef_lsp._analysis.sizes.samples import nearest_sizes
from nnef_lsp._analysis.unasserted_sizes import unasserted_sizes
from nnef_lsp._codes import language
from nnef_lsp._codes.shapes import INVALID_LABEL
from nnef_lsp._codes.symbols import (
    BROKEN_CONTRACT,
    CONDITIONAL_SHAPE,
    CONTRADICTION,
    SAMPLE_MISMATCH,
    SHAPE_ASSERTION,
    UNPROVED_SHAPE,
)
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._ops.dialect import TRACT, Dialect

Findings: TypeAlias = list[tuple[int, Finding]]

_SMALL_FILE = 2_000
"""In a file with more statements, only errors that are typical of tract's files are worth a second analysis."""
_ENOUGH_TYPICAL = 3
"""Fewer statements with such errors are likely being typed, and a keystroke must not wait for a second analysis."""
_TYPICAL_OF_TRACT = (language.MISSING_EXTENSION, language.INVALID_ASSIGNMENT, INVALID_LABEL)
_NO_MATTER_OF_DIALECT = (LIMIT_EXCEEDED, BROKEN_CONTRACT, CONTRADICTION, SAMPLE_MISMATCH, SHAPE_ASSERTION)


class Ask(Protocol):
    """Analyses the same text again. One purpose always has the same `dialect`."""

    def __call__(self, purpose: str, changed: Settings, dialect: Dialect | None = None) -> Analysis: ...


def second_opinions(analysis: Analysis, ask: Ask) -> tuple[Findings, GraphState]:
    """The findings and the graph of an analysis, with what further analyses add.

    `ask` makes such an analysis for a purpose and settings.
    """
    findings, settings, graph = analysis.findings, analysis.settings, analysis.graph
    errors = [(index, finding) for index, finding in findings if finding.level == "error"]
    if errors and may_be_meant_for_tract(settings.dialect, analysis.dialect):
        findings = [*findings, *_as_tract(analysis, errors, ask)]
    if not errors and analysis.dialect.proves_shapes_on_load:
        unasserted = unasserted_sizes(analysis, lambda dialect: ask(dialect.clamps_in_extents, settings, dialect))
        findings = [*findings, *unasserted]
    if settings.sizes or settings.shapes:
        if errors:
            findings, graph = _at_given_sizes(analysis, findings, ask)
    elif graph.judgement.failing_samples:
        findings = _at_samples(analysis, findings, {index for index, _ in errors}, ask)
    if graph.judgement.findings and not graph.judgement.sees_past_errors and analysis.may_need_more:
        findings = [(index, _as_partial(each) if index in analysis.body else each) for index, each in findings]
    return findings, graph


def _as_partial(finding: Finding) -> Finding:
    """Replaces the advice to assume a condition that may be only a part of what the graph needs."""
    if finding.code is not CONDITIONAL_SHAPE or finding.level != "warning":
        return finding
    return finding._replace(
        help="fix the errors first: they leave shapes unknown, so the graph may need more than this"
    )


def _at_given_sizes(analysis: Analysis, findings: Findings, ask: Ask) -> tuple[Findings, GraphState]:
    """Adds the nearest sizes that fit to each error that comes only from the given sizes, and the demands it hides."""
    settings, definitions = analysis.settings, analysis.definitions
    shapes, sizes = as_sizes(definitions.given_shapes, definitions.stand_ins)
    sizes |= {name: size for name, size in settings.sizes.items() if name in analysis.all_symbols}
    if not sizes:
        return findings, analysis.graph
    symbolic = ask("any size", settings._replace(sizes={}, shapes={**settings.shapes, **shapes}))
    at_any_size = {
        index
        for index, finding in symbolic.findings
        if finding.level == "error" and finding.code is not CONDITIONAL_SHAPE
    }
    findings, graph = _with_nearest(findings, at_any_size, symbolic, sizes), analysis.graph
    from_sizes = {index for index, each in findings if each.level == "error" and index not in at_any_size}
    # A size that no symbol can have is refused at the input, and nothing is said of the graph behind it.
    are_sizes = min(sizes.values()) >= analysis.dialect.least_size
    if not (from_sizes and are_sizes and analysis.symbols and analysis.may_need_more):
        return findings, graph
    judgement = judge_with_hidden(analysis, symbolic, sizes, min(from_sizes))
    kept = [(index, each) for index, each in findings if index not in analysis.body or not _is_assumed(each)]
    judged = [(graph.index_of(order), each) for order, each in judgement.findings]
    return kept + judged, graph._replace(judgement=judgement)


def _is_assumed(finding: Finding) -> bool:
    """Whether a finding reports a demand that the analysis assumes from there on."""
    return finding.code in (CONDITIONAL_SHAPE, UNPROVED_SHAPE) and finding.condition is not None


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
    # tract's dialect enforces no declared type, so a type mismatch that passes there says nothing of the file.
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
