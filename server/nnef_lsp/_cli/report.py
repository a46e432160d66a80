"""Prints diagnostics: with excerpts, one to a line, as JSON, or as GitHub's annotations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._cli.terminal import paint, printable
from nnef_lsp._codes import SEVERITIES
from nnef_lsp._codes.files import NOT_UTF8
from nnef_lsp._container import ModelFiles, TextError
from nnef_lsp._syntax.document import Document
from nnef_lsp._wording import counted

OUTPUT_FORMATS = ("text", "concise", "json", "github")
MOST_DIAGNOSTICS = 1000
_WIDEST_EXCERPT = 140
_GITHUB_LEVELS = {"error": "error", "warning": "warning"}


class Report(NamedTuple):
    model: ModelFiles
    analysis: Analysis
    diagnostics: list[Diagnostic]
    left_out: int = 0


class Located(NamedTuple):
    """A span with its lines and columns, which count from 1, and the text of its first line."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    source: str | None


class LocatedDiagnostic(NamedTuple):
    """A diagnostic that no longer needs its document."""

    place: Located
    severity: str
    code: str
    message: str
    help: str = ""
    related: tuple[tuple[Located, str], ...] = ()


def report_of(model: ModelFiles, analysis: Analysis) -> Report:
    return Report(model, analysis, *analysis.worst_diagnostics(MOST_DIAGNOSTICS))


def entries_of(report: Report) -> list[LocatedDiagnostic]:
    graph = (report.model.graph_name, report.analysis.document)
    quant = (report.model.quant_name, report.analysis.quant or report.analysis.document)
    return [
        LocatedDiagnostic(
            _locate(*(quant if each.in_quant else graph), each.start, each.end),
            each.severity,
            each.code.name,
            each.message,
            each.help,
            tuple((_locate(*graph, other.start, other.end), other.message) for other in each.related),
        )
        for each in report.diagnostics
    ]


def entry_of_undecodable(error: TextError) -> LocatedDiagnostic:
    line, column = error.line + 1, error.column + 1
    return LocatedDiagnostic(
        Located(str(error.file), line, column, line, column + 1, None), "error", NOT_UTF8.name, error.reason
    )


def _locate(file: str, document: Document, start: int, end: int) -> Located:
    (line, column), (end_line, end_column) = document.position(start), document.position(end)
    return Located(file, line + 1, column + 1, end_line + 1, end_column + 1, document.line(line))


def diagnostics_json(report: Report) -> list[dict[str, Any]]:
    return [entry_json(entry) for entry in entries_of(report)]


def entry_json(entry: LocatedDiagnostic) -> dict[str, Any]:
    found = {**_place_json(entry.place), "severity": entry.severity, "code": entry.code, "message": entry.message}
    related = [{**_place_json(place), "message": message} for place, message in entry.related]
    return found | {"help": entry.help or None, "related": related}


def _place_json(place: Located) -> dict[str, Any]:
    return {name: value for name, value in place._asdict().items() if name != "source"}


def print_diagnostics(reports: Iterable[Report], output_format: str) -> None:
    reports = list(reports)
    entries = [entry for report in reports for entry in entries_of(report)]
    print_entries(entries, output_format, sum(report.left_out for report in reports))


def print_entries(entries: list[LocatedDiagnostic], output_format: str, left_out: int = 0) -> None:
    if output_format == "json":
        print_json({"diagnostics": list(map(entry_json, entries)), **({"left_out": left_out} if left_out else {})})
        return
    show = {"text": _with_excerpts, "concise": _concise, "github": _github}[output_format]
    for entry in entries:
        print(show(entry))
    if left_out:
        print(f"{counted(left_out, 'more diagnostic')} left out: a model gets at most {MOST_DIAGNOSTICS}")


def print_json(value: object) -> None:
    import json

    print(json.dumps(value))


def tally(entries: Iterable[LocatedDiagnostic]) -> str:
    counts = Counter(entry.severity for entry in entries)
    nouns = {"information": "note"}
    return ", ".join(counted(counts[each], nouns.get(each, each)) for each in SEVERITIES if counts[each]) or "no faults"


def _title(entry: LocatedDiagnostic) -> str:
    return paint(f"{entry.severity}[{entry.code}]", entry.severity)


def _position(place: Located) -> str:
    return f"{printable(place.file)}:{place.line}:{place.column}"


def _concise(entry: LocatedDiagnostic) -> str:
    return f"{_position(entry.place)}: {_title(entry)} {printable(entry.message)}"


def _github(entry: LocatedDiagnostic) -> str:
    def escaped(text: str, special: str) -> str:
        return text.translate({ord(character): f"%{ord(character):02X}" for character in special})

    place = entry.place
    fields = {"file": place.file, "line": place.line, "endLine": place.end_line, "title": entry.code}
    if place.line == place.end_line:
        fields |= {"col": place.column, "endColumn": place.end_column}
    properties = ",".join(f"{name}=" + escaped(str(value), "%\r\n:,") for name, value in fields.items())
    message = entry.message + (f"\nhelp: {entry.help}" if entry.help else "")
    return f"::{_GITHUB_LEVELS.get(entry.severity, 'notice')} {properties}::" + escaped(message, "%\r\n")


def _with_excerpts(entry: LocatedDiagnostic) -> str:
    labels = [(place, message, False) for place, message in entry.related] + [(entry.place, "", True)]
    width = max(len(str(place.line)) for place, _, _ in labels)
    lines = [f"{_title(entry)}: {paint(printable(entry.message), 'bold')}"]
    lines.append(f"{' ' * width}{paint('-->', 'frame')} {_position(entry.place)}")
    for place, message, is_primary in sorted(labels, key=lambda label: (label[0].file, label[0].line)):
        if place.file != entry.place.file:
            lines.append(f"{' ' * width}{paint(':::', 'frame')} {_position(place)}")
        rows = _excerpt(place, width, "^" if is_primary else "-", message, entry.severity if is_primary else "frame")
        # Labels on one line share its text.
        lines += [row for position, row in enumerate(rows) if position or row not in lines]
    if entry.help:
        lines.append(f"{paint('help', 'information')}: {printable(entry.help)}")
    return "\n".join(lines) + "\n"


def _excerpt(place: Located, width: int, mark: str, message: str, style: str) -> Iterator[str]:
    if place.source is None:
        return
    start = place.column - 1
    end = place.end_column - 1 if place.end_line == place.line else len(place.source)
    first = 0 if end <= _WIDEST_EXCERPT else max(0, start - _WIDEST_EXCERPT // 4)
    last = first + _WIDEST_EXCERPT
    parts = (
        "..." * (first > 0) + place.source[first:start],
        place.source[start : min(end, last)],
        place.source[end:last],
    )
    before, marked, after = (printable(part).replace("\t", "    ") for part in parts)
    yield f"{paint(f'{place.line:>{width}} |', 'frame')} {before}{marked}{after}{'...' * (len(place.source) > last)}"
    underline = paint(f"{mark * max(len(marked), 1)} {printable(message)}".rstrip(), style)
    yield f"{paint(' ' * width + ' |', 'frame')} {' ' * len(before)}{underline}"
