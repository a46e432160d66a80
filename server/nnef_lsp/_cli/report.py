"""Prints diagnostics: with excerpts, one to a line, as JSON, or as GitHub's annotations."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from nnef_lsp._api.diagnostics import ModelDiagnostic, RelatedPlace, on_one_line, with_excerpts
from nnef_lsp._cli.terminal import paint
from nnef_lsp._codes import SEVERITIES
from nnef_lsp._wording import counted

OUTPUT_FORMATS = ("text", "concise", "json", "github")
MOST_DIAGNOSTICS = 1000
_GITHUB_LEVELS = {"error": "error", "warning": "warning"}


def diagnostics_json(diagnostics: Iterable[ModelDiagnostic]) -> list[dict[str, object]]:
    return [
        {
            **_place_json(each),
            "severity": each.severity,
            "code": each.code,
            "message": each.message,
            "help": each.help,
            "related": [{**_place_json(other), "message": other.message} for other in each.related],
        }
        for each in diagnostics
    ]


def _place_json(place: ModelDiagnostic | RelatedPlace) -> dict[str, object]:
    return {name: getattr(place, name) for name in ("file", "line", "column", "end_line", "end_column")}


def print_diagnostics(diagnostics: Sequence[ModelDiagnostic], output_format: str, left_out: int = 0) -> None:
    if output_format == "json":
        print_json({"diagnostics": diagnostics_json(diagnostics), **({"left_out": left_out} if left_out else {})})
        return
    show = {"text": _text, "concise": _concise, "github": _github}[output_format]
    for each in diagnostics:
        print(show(each))
    if left_out:
        print(f"{counted(left_out, 'more diagnostic')} left out: a model gets at most {MOST_DIAGNOSTICS}")


def print_json(value: object) -> None:
    import json

    print(json.dumps(value))


def tally(entries: Iterable[ModelDiagnostic]) -> str:
    counts = Counter(entry.severity for entry in entries)
    nouns = {"information": "note"}
    return ", ".join(counted(counts[each], nouns.get(each, each)) for each in SEVERITIES if counts[each]) or "no faults"


def _text(entry: ModelDiagnostic) -> str:
    return with_excerpts(entry, paint) + "\n"


def _concise(entry: ModelDiagnostic) -> str:
    return on_one_line(entry, paint)


def _github(entry: ModelDiagnostic) -> str:
    def escaped(text: str, special: str) -> str:
        return text.translate({ord(character): f"%{ord(character):02X}" for character in special})

    # GitHub finds a file by its path in the repository, which has slashes on Windows too.
    file = entry.file.replace(os.sep, "/")
    fields = {"file": file, "line": entry.line, "endLine": entry.end_line, "title": entry.code}
    if entry.line == entry.end_line:
        fields |= {"col": entry.column, "endColumn": entry.end_column}
    properties = ",".join(f"{name}=" + escaped(str(value), "%\r\n:,") for name, value in fields.items())
    message = entry.message + (f"\nhelp: {entry.help}" if entry.help else "")
    return f"::{_GITHUB_LEVELS.get(entry.severity, 'notice')} {properties}::" + escaped(message, "%\r\n")
