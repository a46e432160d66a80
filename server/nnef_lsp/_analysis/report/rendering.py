"""Turns findings into diagnostics: drops those that are ignored or repeated, and fills in names and places."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from nnef_lsp._analysis.diagnostics import (
    Cast,
    Diagnostic,
    Finding,
    NamedExtent,
    Placed,
    Related,
    Spot,
    Where,
    repeats_remark,
)
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.report.graph_origins import origins_in_graph
from nnef_lsp._analysis.report.suppression import Suppression
from nnef_lsp._codes import SEVERITIES, Severity
from nnef_lsp._codes.files import MISSING_TENSOR_FILE
from nnef_lsp._codes.language import MISSING_EXTENSION, MISSING_REGISTRY, UNDEFINED_NAME, UNUSED_TENSOR
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT
from nnef_lsp._codes.shapes import DEPRECATED
from nnef_lsp._codes.symbols import CONDITIONAL_SHAPE, NONSTANDARD_SYMBOL
from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import symbols_of
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Binary, Header, Name, Node
from nnef_lsp._wording import did_you_mean

_PLACEHOLDER = re.compile(r"\{(\d)\}")
_LONGEST_SUBJECT = 80
_MOST_TRACED = 20
"""Origins and suggestions take a search, so only so many diagnostics get them."""
_NAMES_NEARBY = 30
_SAID_ONCE = {code.name for code in (MISSING_EXTENSION, MISSING_REGISTRY, MISSING_TENSOR_FILE, NONSTANDARD_SYMBOL)}
_MOST_REPEATS = 3
_MOST_UNUSED = 20
_MOST_POINTED_TO = 8


class GradedFinding(NamedTuple):
    """A finding with its statement, and with the severity that it has after settings and comments."""

    in_quant: bool
    number: int
    """The index of its statement."""
    finding: Finding
    severity: Severity
    repeats: int = 0
    """How many more findings like it are left out."""
    also_in: tuple[int, ...] = ()
    """For a condition on sizes: the other statements whose errors come from it."""


class Gathered(NamedTuple):
    """Everything that is to be reported, before the costly work of wording it."""

    worded: list[Diagnostic]
    """The diagnostics that come with their wording: those of a refused file, and those of the target."""
    findings: list[GradedFinding]
    """The findings that are still to be worded, the gravest first."""


Choice: TypeAlias = Callable[[bool, int, str, Severity], bool]
"""Chooses a diagnostic by whether it is in `graph.quant`, by its statement, by its code and by its severity."""


def gather(analysis: Inference, check_target: Callable[[], Iterable[Diagnostic]] | None) -> Gathered:
    """Applies levels and `ignore` comments. The target is checked only in a model without errors."""
    suppression, release = Suppression(analysis), analysis.settings.release
    minds_older = analysis.settings.minds_older_releases
    entries = [
        GradedFinding(in_quant, index, finding, severity)
        for in_quant, index, finding in _findings(analysis)
        if (level := finding.level_for(release)) and (minds_older or finding.code is not NEEDS_NEWER_TRACT)
        if (severity := suppression.level(finding.code, level, None if in_quant else index))
    ]
    worded = list(_refused_files(analysis))
    # An error that only the target's release makes of a warning leaves the model sound.
    is_sound = not any(entry.severity == "error" and not (release and entry.finding.refused_by) for entry in entries)
    if check_target and not analysis.document.refusal and is_sound:
        worded += check_target()
    ready = [
        found._replace(severity=severity)
        for found in worded
        if (severity := suppression.level(found.code, found.severity, _index_of(analysis, found)))
    ]
    entries += [
        GradedFinding(False, index, finding, severity)
        for index, finding in suppression.unused()
        if (severity := suppression.level(finding.code, finding.level, None))
    ]
    entries = _without_repeats(analysis, entries)
    entries.sort(key=lambda entry: (SEVERITIES.index(entry.severity), entry.in_quant, entry.number))
    return Gathered(ready, entries)


def render_diagnostics(
    analysis: Inference, gathered: Gathered, limit: int | None, keep: Choice | None = None
) -> tuple[list[Diagnostic], int]:
    """At most `limit` diagnostics of those that `keep` chooses, and how many the limit left out."""
    ready, entries = gathered
    if keep:
        ready = [each for each in ready if keep(*place_of(analysis, each), each.code.name, each.severity)]
        entries = [each for each in entries if keep(each.in_quant, each.number, each.finding.code.name, each.severity)]
    else:
        entries = _with_few_unused(entries)
    found = ready + [
        _render(analysis, entry, position < _MOST_TRACED) for position, entry in enumerate(entries[:limit])
    ]
    found.sort(key=lambda each: SEVERITIES.index(each.severity))
    chosen = sorted(found[:limit], key=lambda each: (each.in_quant, each.start, each.end, each.message))
    return chosen, len(ready) + len(entries) - len(chosen)


def _with_few_unused(entries: list[GradedFinding]) -> list[GradedFinding]:
    """Keeps the first few hints about unused tensors, of which an export can have hundreds, and counts the rest."""
    unused = [at for at, each in enumerate(entries) if each.finding.code is UNUSED_TENSOR and each.severity == "hint"]
    if len(unused) <= _MOST_UNUSED:
        return entries
    last, dropped = unused[_MOST_UNUSED - 1], set(unused[_MOST_UNUSED:])
    kept = [each for at, each in enumerate(entries) if at not in dropped]
    kept[last] = kept[last]._replace(repeats=len(dropped))
    return kept


def _findings(analysis: Inference) -> Iterator[tuple[bool, int, Finding]]:
    for in_quant, document, findings in (
        (False, analysis.document, analysis.findings),
        (True, analysis.quant, analysis.quant_findings),
    ):
        statements = document.statements if document else []
        indices = document.census.broken if document else []
        broken = {index: problem for index in indices if (problem := statements[index].problem)}
        for index, (code, message, start, end, _) in broken.items():
            yield in_quant, index, Finding(code, "{0}", (start, end), (message,))
        refused = {statements[index].text[problem.start : problem.end] for index, problem in broken.items()}
        for index, finding in findings:
            # An invalid name like `tower/pixels` is reported where it is assigned. Where it is read, it parses as a
            # division, which must not draw a second error.
            at = finding.at if finding.code is MISSING_EXTENSION else None
            if refused and isinstance(at, Binary) and _text(statements[index], at) in refused:
                continue
            # A statement that does not parse is unfinished, and what else is wrong with it may not last.
            if index not in broken:
                yield in_quant, index, finding


def _refused_files(analysis: Inference) -> Iterator[Diagnostic]:
    for in_quant, document in ((False, analysis.document), (True, analysis.quant)):
        if document and (refusal := document.refusal):
            code = refusal.code
            yield Diagnostic(code, code.severity, refusal.message, refusal.start, refusal.end, in_quant=in_quant)


def place_of(analysis: Inference, found: Diagnostic) -> tuple[bool, int]:
    """Whether a diagnostic is in `graph.quant`, and the index of its statement in its file."""
    document = analysis.quant if found.in_quant and analysis.quant else analysis.document
    return found.in_quant, document.index_at(found.start)


def _index_of(analysis: Inference, found: Diagnostic) -> int | None:
    return None if found.in_quant or not analysis.document.statements else analysis.document.index_at(found.start)


def _without_repeats(analysis: Inference, entries: list[GradedFinding]) -> list[GradedFinding]:
    """Keeps one finding for each cause, at its first place, and counts the others as its repeats."""
    entries.sort(key=lambda entry: (entry.in_quant, entry.number))
    statements = analysis.document.statements
    in_fragments = {
        (statements[entry.number], entry.finding.at, entry.severity)
        for entry in entries
        if not entry.in_quant and entry.number < min(analysis.body.start, len(statements))
    }
    causes = [_repeat_key(entry) for entry in entries]
    counts, seen = Counter(causes), set()
    kept = []
    for entry, cause in zip(entries, causes, strict=True):
        inner = entry.finding.inner
        is_shown_in_body = inner and (inner.statement, inner.finding.at, entry.severity) in in_fragments
        if is_shown_in_body and entry.number in analysis.body:
            continue
        is_folded = cause is not None and (not _is_said_a_few_times(entry.finding) or counts[cause] > _MOST_REPEATS)
        if is_folded and cause in seen:
            continue
        if is_folded and counts[cause] > 1:
            seen.add(cause)
            entry = entry._replace(repeats=counts[cause] - 1)
            if entry.finding.code is CONDITIONAL_SHAPE and entry.finding.condition is not None:
                others = {each.number for each, other in zip(entries, causes, strict=True) if other == cause}
                entry = entry._replace(also_in=tuple(sorted(others - {entry.number})[:_MOST_POINTED_TO]))
        kept.append(entry)
    return kept


def _is_said_a_few_times(finding: Finding) -> bool:
    """Whether it is about a habit of the file's writer, and so is folded only if it has many repeats."""
    is_gap = finding.code is REFUSED_BY_TRACT and bool(finding.refused_by) and finding.inner is None
    return is_gap or finding.code is DEPRECATED


def _repeat_key(entry: GradedFinding) -> object:
    """Equal for findings that repeat one another. None for a finding that is always reported by itself."""
    finding = entry.finding
    if finding.code.name in _SAID_ONCE:
        return finding.code.name, finding.extension, entry.severity
    if finding.code is CONDITIONAL_SHAPE and finding.level == "error" and finding.condition is not None:
        return finding.code.name, finding.condition
    if finding.inner and entry.severity != "error" and finding.condition is None:
        return finding.inner.statement, finding.inner.finding.at
    if finding.code is NEEDS_NEWER_TRACT and finding.inner is None:
        return finding.message
    if _is_said_a_few_times(finding):
        return finding.code.name, finding.message, finding.subjects, entry.in_quant
    return None


def _render(analysis: Inference, entry: GradedFinding, is_traced: bool) -> Diagnostic:
    document = analysis.quant if entry.in_quant and analysis.quant else analysis.document
    finding = entry.finding
    if not document.statements:
        return Diagnostic(finding.code, entry.severity, finding.message, 0, 0)
    statement, offset = document.statements[entry.number], document.start(entry.number)
    start, end = _span(statement, finding.at)
    message, advice, related = _message(Placed(statement, finding)), finding.help, list(finding.related)
    if finding.inner:
        message, advice = f"{message}, {_message(finding.inner)}", advice or finding.inner.finding.help
        related += [
            Placed(finding.inner.statement, finding.inner.finding._replace(message="it arises here")),
            *finding.inner.finding.related,
        ]
    places = [place for placed in related for place in _related(analysis.document, placed)]
    places += (finding.inner.finding if finding.inner else finding).in_submodel
    places += [_whole_statement(document, index, "this fails for the same reason") for index in entry.also_in]
    sides = tuple(NamedExtent(_text(statement, side.tensor), side.axis, side.extent) for side in finding.sides)
    found = Diagnostic(
        finding.code,
        entry.severity,
        finding.prefix + message + finding.suffix + repeats_remark(entry.repeats),
        offset + start,
        offset + end,
        help=advice,
        related=tuple(places),
        replacement=finding.replacement,
        condition=finding.condition,
        sides=sides,
        in_quant=entry.in_quant,
        cause=(finding.inner.finding if finding.inner else finding).cause,
        extension=finding.extension,
        repeats=entry.repeats,
        casts=_casts(document, Placed(statement, finding)),
    )
    if entry.in_quant or not is_traced:
        return found
    if finding.code is UNDEFINED_NAME and isinstance(finding.at, Name):
        return _with_suggestion(analysis, entry.number, statement.slots[finding.at.slot], found)
    if entry.number not in analysis.body:
        return found
    return found._replace(related=(*places, *_origins(analysis, entry)))


def _casts(document: Document, placed: Placed) -> tuple[Cast, ...]:
    """Those in the statement itself come first, since one in the body of a fragment changes all of its calls."""
    statement, finding = placed
    found = []
    if finding.casts and statement in document.statements:
        offset = document.start(document.statements.index(statement))
        for to, operands, is_mask in finding.casts:
            spans = [spot.span(statement) for spot in operands]
            found.append(Cast(to, tuple((offset + start, offset + end) for start, end in spans), is_mask))
    return (*found, *(_casts(document, finding.inner) if finding.inner else ()))


def _span(statement: Statement, at: Where) -> tuple[int, int]:
    if isinstance(at, Node):
        return statement.span(at)
    return at.span(statement) if isinstance(at, Spot) else at or statement.code_span()


def _text(statement: Statement, subject: Node | Spot | str) -> str:
    if isinstance(subject, str):
        return subject
    start, end = _span(statement, subject)
    text = " ".join(statement.text[start : min(end, start + 4 * _LONGEST_SUBJECT)].split())
    return text if len(text) <= _LONGEST_SUBJECT else text[: _LONGEST_SUBJECT - 3] + "..."


def _message(placed: Placed) -> str:
    subjects = [_text(placed.statement, subject) for subject in placed.finding.subjects]
    return _PLACEHOLDER.sub(
        lambda found: subjects[int(found[1])] if int(found[1]) < len(subjects) else found[0], placed.finding.message
    )


def _related(document: Document, placed: Placed) -> Iterator[Related]:
    """The place in the document, or nothing if the statement is in another file."""
    if placed.statement in document.statements:
        offset = document.start(document.statements.index(placed.statement))
        start, end = _span(placed.statement, placed.finding.at)
        yield Related(offset + start, offset + end, _message(placed))


def _origins(analysis: Inference, entry: GradedFinding) -> Iterator[Related]:
    """Where the extents were last changed, and for an error the assumptions that may have ruled them out."""
    places = list(origins_in_graph(analysis, entry.number, entry.finding))
    if entry.severity == "error":
        names = {name for side in entry.finding.sides for name in symbols_of(side.extent)}
        places += [each.place for each in analysis.definitions.assumptions_about(names)[:_MOST_REPEATS]]
    return (related for placed in places for related in _related(analysis.document, placed))


def _whole_statement(document: Document, index: int, message: str) -> Related:
    return Related(*document.code_span(index), message)


def _with_suggestion(analysis: Inference, index: int, name: str, found: Diagnostic) -> Diagnostic:
    """Adds the likeliest explanation to the diagnostic of an undefined name."""
    statements, block = analysis.document.statements, analysis.outline.block_at(index)
    if block is None:
        return found
    if index in analysis.body:
        later = list(analysis.assignments(name))
    else:
        later = [at for at in range(index, block.body.stop) if name in statements[at].assigned_names]
    if later:
        place = _whole_statement(analysis.document, later[0], "it is assigned here")
        return found._replace(message=f"`{name}` is read before it is assigned", related=(place,))
    calls = statements[index].form.calls
    if any(map(analysis.definitions.makes_input, calls)):
        return found._replace(help="for a size that varies, write a sample size, and name it in a comment: `#: [N, 3]`")
    above = statements[max(block.body.start, index - _NAMES_NEARBY) : index]
    nearby = [each for statement in above for each in statement.assigned_names]
    if isinstance(header := statements[block.header].form.tree, Header):
        nearby += [statements[block.header].slots[each.name.slot] for each in header.parameters]
    meant = _meant_literal(analysis, name, calls) or did_you_mean(name, [each for each in nearby if each != name])
    if meant:
        return found._replace(help=f"did you mean `{meant}`?", replacement=meant)
    if index not in analysis.body and analysis.assignments(name):
        return found._replace(help="a fragment cannot see the tensors of the graph: pass it as an argument")
    return found


def _meant_literal(analysis: Inference, name: str, calls: frozenset[str]) -> str | None:
    """The literal that an undefined name may be a slip for: Python's `True`, or a string without its quotes."""
    if name.lower() in ("true", "false"):
        return name.lower()
    callees = filter(None, map(analysis.definitions.callee, calls))
    is_choice = any(name in each.choices for callee in callees for each in callee.signature.parameters)
    return f"'{name}'" if is_choice else None
