"""Diagnostics with their lines and columns, which no longer need a document, and how they are shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias, TypeVar

from nnef_lsp._api.publishing import public
from nnef_lsp._codes.files import NOT_UTF8
from nnef_lsp._container import TextError
from nnef_lsp._wording import printable

_WIDEST_EXCERPT = 140

Paint: TypeAlias = Callable[[str, str], str]
"""Colours a text in a style, which is a severity, `frame` or `bold`."""


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class _Label:
    """The fields that a diagnostic shares with its related places."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    _source: ClassVar[str | None] = None
    """The text of the first line, if it has one. It is no field, so that `dataclasses.asdict` leaves it out."""


_Labelled = TypeVar("_Labelled", bound=_Label)


def with_source(label: _Labelled, line: str) -> _Labelled:
    """Gives a label that was just made the text of its line."""
    object.__setattr__(label, "_source", line)
    return label


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class RelatedPlace(_Label):
    """Another place that bears on a diagnostic, such as the statement that an extent comes from.

    It has a `message`, and `file`, `line`, `column`, `end_line` and `end_column` as a `ModelDiagnostic` has.
    """

    def __repr__(self) -> str:
        return f"<nnef_lsp.RelatedPlace {_position(self)}: {printable(self.message)}>"


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class ModelDiagnostic(_Label):
    """A fault of a model, or a finding of a run. `str()` shows it with its source lines, as `nnef-lsp check` does.

    Attributes:
        code: Its kind, such as "shape-mismatch". `nnef-lsp explain` describes each.
        severity: "error", "warning", "information" or "hint".
        message: What is wrong. The wording may change in any release.
        file, line, column, end_line, end_column: Its place. Lines and columns count from 1, and the end is exclusive.
        help: What to do about it, or None.
        related: Other places that bear on it.
    """

    code: str
    severity: str
    help: str | None = None
    related: tuple[RelatedPlace, ...] = ()

    def __str__(self) -> str:
        return with_excerpts(self)

    def __repr__(self) -> str:
        # pytest cuts the middle out of a long repr, so the code comes first and the line last.
        return f"<nnef_lsp.ModelDiagnostic {_title(self, _plain)} {printable(self.message)} ({_position(self)})>"


def undecodable(error: TextError) -> ModelDiagnostic:
    line, column = error.line + 1, error.column + 1
    return ModelDiagnostic(
        file=error.file,
        line=line,
        column=column,
        end_line=line,
        end_column=column + 1,
        message=error.reason,
        code=NOT_UTF8.name,
        severity="error",
    )


def errors_among(diagnostics: Iterable[ModelDiagnostic]) -> tuple[ModelDiagnostic, ...]:
    return tuple(each for each in diagnostics if each.severity == "error")


def _plain(text: str, style: str) -> str:
    return text


def _title(diagnostic: ModelDiagnostic, paint: Paint) -> str:
    return paint(f"{diagnostic.severity}[{diagnostic.code}]", diagnostic.severity)


def _position(label: _Label) -> str:
    return f"{printable(label.file)}:{label.line}:{label.column}"


def on_one_line(diagnostic: ModelDiagnostic, paint: Paint = _plain) -> str:
    return f"{_position(diagnostic)}: {_title(diagnostic, paint)} {printable(diagnostic.message)}"


def with_excerpts(diagnostic: ModelDiagnostic, paint: Paint = _plain) -> str:
    labels: list[_Label] = [*diagnostic.related, diagnostic]
    width = max(len(str(label.line)) for label in labels)
    lines = [f"{_title(diagnostic, paint)}: {paint(printable(diagnostic.message), 'bold')}"]
    lines.append(f"{' ' * width}{paint('-->', 'frame')} {_position(diagnostic)}")
    for label in sorted(labels, key=lambda label: (label.file, label.line)):
        if label.file != diagnostic.file:
            lines.append(f"{' ' * width}{paint(':::', 'frame')} {_position(label)}")
        if label._source is None:
            continue
        text, indent, length = _excerpt(label, label._source)
        if label is diagnostic:
            underline = paint("^" * length, diagnostic.severity)
        else:
            underline = paint(f"{'-' * length} {printable(label.message)}".rstrip(), "frame")
        numbered = f"{paint(f'{label.line:>{width}} |', 'frame')} {text}"
        if numbered not in lines:  # Labels on one line share its text.
            lines.append(numbered)
        lines.append(f"{paint(' ' * width + ' |', 'frame')} {' ' * indent}{underline}")
    if diagnostic.help:
        lines.append(f"{paint('help', 'information')}: {printable(diagnostic.help)}")
    return "\n".join(lines)


def _excerpt(label: _Label, source: str) -> tuple[str, int, int]:
    """The part of a line that is shown, with the start and the length of what is underlined in it."""
    start = label.column - 1
    end = label.end_column - 1 if label.end_line == label.line else len(source)
    first = 0 if end <= _WIDEST_EXCERPT else max(0, start - _WIDEST_EXCERPT // 4)
    last = first + _WIDEST_EXCERPT
    parts = ("..." * (first > 0) + source[first:start], source[start : min(end, last)], source[end:last])
    before, marked, after = (printable(part).replace("\t", "    ") for part in parts)
    return f"{before}{marked}{after}{'...' * (len(source) > last)}", len(before), max(len(marked), 1)
