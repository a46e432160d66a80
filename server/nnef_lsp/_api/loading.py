"""Opens and analyses a model under its settings file and the caller's options."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._analysis import (
    DIALECTS,
    TARGETS,
    Analysis,
    Analyzer,
    Diagnostic,
    Settings,
    analyse_model,
    reanalyse,
    settings_for,
)
from nnef_lsp._api.diagnostics import ModelDiagnostic, RelatedPlace
from nnef_lsp._api.errors import NnefError, OptionNames
from nnef_lsp._container import ModelFiles, open_model
from nnef_lsp._container.model import Progress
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

    def located(self, diagnostics: Iterable[Diagnostic]) -> tuple[ModelDiagnostic, ...]:
        graph = (self.graph_name, self.analysis.document)
        quant = (self.quant_name, self.analysis.quant or self.analysis.document)
        return tuple(
            ModelDiagnostic(
                *_place(*(quant if each.in_quant else graph), each.start, each.end),
                each.message,
                each.code.name,
                each.severity,
                each.help or None,
                tuple(RelatedPlace(*_place(*graph, other.start, other.end), other.message) for other in each.related),
            )
            for each in diagnostics
        )


def _place(file: str, document: Document, start: int, end: int) -> tuple[str, int, int, int, int, str]:
    (line, column), (end_line, end_column) = document.position(start), document.position(end)
    return file, line + 1, column + 1, end_line + 1, end_column + 1, document.line(line)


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

    def check_names_in(self, loaded: LoadedModel) -> None:
        """A model with errors is passed over, since an error may be what hides a name."""
        analysis = loaded.analysis
        if (self.sizes or self.shapes) and not analysis.has_errors:
            self.check_names(analysis.all_symbols, analysis.inputs)


def open_analysed(path: Path, settings: Settings, progress: Progress | None = None) -> LoadedModel:
    """Raises `ModelError`, which is a `TextError` if a file is not UTF-8."""
    files = open_model(path, progress)
    analysis = analyse_model(files, settings, progress, target_check=check_target)
    return LoadedModel(files, analysis, files.graph_name, files.quant_name)
