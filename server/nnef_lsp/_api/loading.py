"""Opens and analyses a model under its settings file and the caller's options."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypedDict

from nnef_lsp._analysis import (
    DIALECTS,
    FILE_NAME,
    TARGETS,
    Analysis,
    Analyzer,
    Diagnostic,
    Settings,
    analyse_model,
    reanalyse,
    settings_for,
)
from nnef_lsp._api.diagnostics import ModelDiagnostic, RelatedPlace, with_source
from nnef_lsp._api.errors import NnefError, OptionNames
from nnef_lsp._container import ModelFiles, open_model
from nnef_lsp._container.model import Progress
from nnef_lsp._container.paths import spellings
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target

__all__ = ["DIALECTS", "TARGETS", "LoadOptions", "LoadedModel", "open_analysed"]


class LoadedModel(NamedTuple):
    """The files of a model with their analysis."""

    files: ModelFiles
    analysis: Analysis
    graph_name: str
    """What diagnostics call the graph's file."""
    quant_name: str

    @property
    def has_graph(self) -> bool:
        return self.analysis.outline.graph is not None

    def claims(self, path: Path) -> bool:
        """Whether writing a file at this path would change the model, or a file of settings."""
        return self.files.claims(path) or any(spelt.name.lower() == FILE_NAME for spelt in spellings(path))

    def new_analyzer(self) -> Analyzer:
        """An analyzer that checks edited texts in the way that this model was checked."""
        return Analyzer(self.analysis.target_check)

    def under(self, settings: Settings) -> LoadedModel:
        """The same model, analysed again if these settings are not its own."""
        if settings == self.analysis.settings:
            return self
        return self._replace(analysis=reanalyse(self.analysis, settings))

    def worst_diagnostics(self, limit: int | None) -> tuple[tuple[ModelDiagnostic, ...], int]:
        """The `limit` gravest diagnostics, in the order of the text, and how many others there are."""
        worst, left_out = self.analysis.worst_diagnostics(limit)
        return self.located(worst), left_out

    def checked(self, limit: int | None) -> tuple[tuple[ModelDiagnostic, ...], int]:
        """The same, with what the setting `stream` adds to a check."""
        worst, left_out = self.analysis.worst_diagnostics(limit)
        if self.analysis.settings.stream is None:
            return self.located(worst), left_out
        from nnef_lsp._api.stream_checks import with_stream_diagnostics

        found, others = with_stream_diagnostics(self.analysis, worst, limit)
        return self.located(found), left_out + others

    def located(self, diagnostics: Iterable[Diagnostic]) -> tuple[ModelDiagnostic, ...]:
        return tuple(map(self._located, diagnostics))

    def _as_named(self, file: str) -> str:
        """The name of another of the model's files, shortened as that of the graph is."""
        return file.removeprefix(self.files.graph_name.removesuffix(self.graph_name))

    def _located(self, found: Diagnostic) -> ModelDiagnostic:
        graph = (self.graph_name, self.analysis.document)
        quant = (self.quant_name, self.analysis.quant or self.analysis.document)
        related = []
        for other in found.related:
            file = (self._as_named(other.file.name), other.file.document) if other.file else graph
            place, source = _place(*file, other.start, other.end)
            related.append(with_source(RelatedPlace(**place, message=other.message), source))
        place, source = _place(*(quant if found.in_quant else graph), found.start, found.end)
        diagnostic = ModelDiagnostic(
            **place,
            message=found.message,
            code=found.code.name,
            severity=found.severity,
            help=found.help or None,
            related=tuple(related),
        )
        return with_source(diagnostic, source)


class _PlaceFields(TypedDict):
    file: str
    line: int
    column: int
    end_line: int
    end_column: int


def _place(file: str, document: Document, start: int, end: int) -> tuple[_PlaceFields, str]:
    """Where some text is, and the whole of its first line."""
    (line, column), (end_line, end_column) = document.position(start), document.position(end)
    fields = _PlaceFields(file=file, line=line + 1, column=column + 1, end_line=end_line + 1, end_column=end_column + 1)
    return fields, document.line(line)


class LoadOptions(NamedTuple):
    """The settings that a caller gives, which win over those of `nnef-lsp.toml`. They are not yet checked."""

    sizes: Mapping[str, object]
    shapes: Mapping[str, object]
    dialect: str | None
    target: str | None
    names: OptionNames

    def settings_for(self, path: Path, warn: Callable[[str], None]) -> Settings:
        """A bad setting in the file is passed to `warn` and keeps its default. A bad option raises `NnefError`."""
        settings, in_file = settings_for(path)
        for problem in in_file:
            warn(problem)
        given = {"dialect": self.dialect, "target": self.target, "sizes": self.sizes, "shapes": self.shapes}
        settings, problems = settings.overlaid(given)
        if problems:
            key, entry, complaint = problems[0]
            option = self.names.settings[key]
            raise NnefError(f"`{option if entry is None else self.names.entry(option, entry)}` {complaint}")
        return settings

    def check_names(self, symbols: Collection[str], inputs: Collection[str]) -> None:
        """Refuses a misspelt name, which would leave the model as it is and so look like success."""
        for key, given, noun, known in (
            ("sizes", self.sizes, "symbol", symbols),
            ("shapes", self.shapes, "input", inputs),
        ):
            if unknown := [name for name in given if name not in known]:
                others = f"the {noun}s are {', '.join(known)}" if known else f"there are no {noun}s"
                raise NnefError(f"{self.names.settings[key]} names `{unknown[0]}`, which is no {noun}: {others}")

    def check_names_in(self, *loaded: LoadedModel) -> None:
        """Each name has to be in one of the models. Nothing is refused if an error may be what hides a name."""
        analyses = [each.analysis for each in loaded]
        if (self.sizes or self.shapes) and not any(analysis.has_errors for analysis in analyses):
            symbols = dict.fromkeys(name for analysis in analyses for name in analysis.all_symbols)
            self.check_names(symbols, dict.fromkeys(name for analysis in analyses for name in analysis.inputs))


def open_analysed(path: Path, settings: Settings, progress: Progress | None = None) -> LoadedModel:
    """Raises `ModelError`, which is a `TextError` if a file is not UTF-8."""
    files = open_model(path, progress)
    analysis = analyse_model(files, settings, progress, target_check=check_target)
    return LoadedModel(files, analysis, files.graph_name, files.quant_name)
