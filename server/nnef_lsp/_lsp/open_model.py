"""A model of which the client has the graph open, or `graph.quant`, or both."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import NamedTuple
from weakref import WeakSet

from nnef_lsp._analysis import Analysis, Analyzer, Diagnostic, Files, Settings, settings_for, submodels_of
from nnef_lsp._container import ModelError, ModelFiles
from nnef_lsp._container.folder import FolderModel
from nnef_lsp._dims import Allowance
from nnef_lsp._lsp import uris
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.stamps import Stamps, stamps_of
from nnef_lsp._lsp.weights import WeightReader
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target

STEPS_OF_A_KEYSTROKE = 1000
"""What the prover may do before the event loop has to go on. It decides when an answer comes, and never which."""
STEPS_OF_A_MOMENT = 40 * STEPS_OF_A_KEYSTROKE
"""The same where no key is waiting: when a model is opened, and for a request in the background."""
_STATEMENTS_OF_A_LARGE_FILE = 1000

logger = logging.getLogger(__name__)


class Buffer(NamedTuple):
    """One version of a file that the client has open."""

    uri: str
    version: int
    document: Document


def _files_of(model: ModelFiles) -> Files:
    """The files around a graph, without the `.nnef` files beside it, which only a library needs."""
    inventory = model.scan()
    return Files(inventory, submodel=submodels_of(inventory))


class OpenModel:
    """The open files of one model, with its settings, the files around it and its newest analysis.

    Only the thread of the event loop may use it. The `Analysis` that it gives can go to any thread.
    """

    def __init__(self, uri: str, *, is_lone_quant: bool = False) -> None:
        """A lone quantisation file is not called `graph.quant`, so it belongs to no graph and to no folder."""
        self._is_lone_quant = is_lone_quant
        self.uri = uri
        """The URI of the graph, whether that is open or not."""
        self.archive = None if is_lone_quant else uris.archive_of(uri)
        self.path = None if is_lone_quant else self.archive or uris.path_of(uri)
        self.graph: Buffer | None = None
        self.quant: Buffer | None = None
        self.overrides: dict[str, object] = {}
        """The settings from the command `nnef.server.configure`."""
        self.settings = Settings()
        self.bad_settings: list[str] = []
        self.status: Json | None = None
        """The last status that the client was sent."""
        self.analyzer = Analyzer(check_target)
        self.kept_until_a_pause: Analysis | None = None
        """The last analysis whose blocks were sought. Freeing its lowered graph is too slow for a keystroke."""
        self.stream_diagnostics: Sequence[Diagnostic] = ()
        """Those of the setting `stream` that were last published. They are found only in a pause."""
        self.stamps = Stamps()
        self.weights = WeightReader(self.path, is_archive=self.archive is not None) if self.path else None
        self.unreadable: ModelError | None = None
        """Why the archive, or the `graph.quant` on disk, is left out."""
        self._last_run: tuple[object, Json] | None = None
        self._client_settings: Mapping[str, object] = {}
        self._files = Files()
        self._libraries: Mapping[str, str] | None = None
        self._is_library = False
        self._saved_graph: Document | None = None
        self._saved_quant: Document | None = None
        self._analysis: Analysis | None = None
        self._steps = STEPS_OF_A_MOMENT
        self._allowances: WeakSet[Allowance] = WeakSet()
        self._allowances_lock = Lock()

    def cancel_on_change(self, allowance: Allowance) -> None:
        """Has the next change to the model stop the prover's work under an allowance. Any thread may call this."""
        with self._allowances_lock:
            self._allowances.add(allowance)

    def _drop_analysis(self) -> None:
        self._analysis = None
        with self._allowances_lock:
            # Another thread may let go of one at any moment, which only iteration over a `WeakSet` allows for.
            for allowance in self._allowances:
                allowance.cancel()
            self._allowances.clear()

    def is_quant(self, uri: str) -> bool:
        return self._is_lone_quant or uris.is_quant(uri)

    def put(self, uri: str, buffer: Buffer | None) -> None:
        if self.is_quant(uri):
            self.quant = buffer
        else:
            self.graph, self._saved_graph = buffer, None
        self._drop_analysis()
        if buffer is None and self.graph is None:
            self.status = None

    def buffer(self, uri: str) -> Buffer | None:
        return self.quant if self.is_quant(uri) else self.graph

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for buffer in (self.graph, self.quant) if buffer]

    @property
    def is_large(self) -> bool:
        """Whether work on the whole graph takes long enough to be felt."""
        return self.graph is not None and len(self.graph.document.statements) > _STATEMENTS_OF_A_LARGE_FILE

    @property
    def quant_uri(self) -> str | None:
        """The URI of `graph.quant`; None if the client could not open it, as in an archive."""
        if self.quant:
            return self.quant.uri
        return None if self.archive else uris.quant_uri(self.uri)

    def run_inputs(self) -> object:
        """A value that changes with anything that a run reads: the two texts, the settings and the tensor files."""
        quant = self.quant.document if self.quant else self._saved_quant
        return self.graph and self.graph.document, quant and quant.text, self.settings, self.stamps.data

    @property
    def run_report(self) -> Json:
        """The report of the last run; empty once anything that it read has changed."""
        if self._last_run and not (self.graph and self._last_run[0] == self.run_inputs()):
            self._last_run = None
        return self._last_run[1] if self._last_run else {}

    def keep_run(self, inputs: object, report: Json) -> bool:
        """Stores the report of a run that began at these `run_inputs`. Returns False if they have changed since."""
        self._last_run = inputs, report
        return bool(self.run_report)

    def configure(self, client: Mapping[str, object]) -> None:
        self._client_settings = client
        settings, in_file = settings_for(self.path) if self.path else (Settings(), [])
        settings, in_client = settings.overlaid(client)
        settings, _ = settings.overlaid(self.overrides)
        if settings != self.settings:
            self.settings = settings
            self._drop_analysis()
        self.bad_settings = [*in_file, *(f"The setting {problem}" for problem in in_client)]

    def look(self) -> Stamps:
        """The present stamps of the model's files. Any thread may call this."""
        return stamps_of(self.path, is_archive=self.archive is not None) if self.path else Stamps()

    def follow(self, stamps: Stamps) -> bool:
        """Forgets or rereads the files whose stamps changed. Returns whether the analysis has to be done again."""
        old, self.stamps = self.stamps, stamps
        if self.path is None or self.archive:
            return False
        matters = False
        if stamps.data != old.data:
            self._files, matters = _files_of(FolderModel(self.path)), True
        if stamps.libraries != old.libraries:
            self._libraries, matters = None, matters or self._is_library
        if stamps.graph != old.graph:
            self._saved_graph, matters = None, matters or self.graph is None
        if stamps.quant != old.quant:
            self._read_quant(FolderModel(self.path))
            matters = matters or self.quant is None
        if matters:
            self._drop_analysis()
        return matters

    def take_archive(self, scanned: ModelFiles | ModelError) -> None:
        self._drop_analysis()
        if isinstance(scanned, ModelError):
            self._files, self._saved_quant, self.unreadable = Files(), None, scanned
        else:
            self._files = _files_of(scanned)
            self._read_quant(scanned)

    def _read_quant(self, model: ModelFiles) -> None:
        try:
            text, self.unreadable = model.quant_text(), None
        except ModelError as error:
            text, self.unreadable = None, error
        self._saved_quant = None if text is None else Document.parse(text, quant=True)

    def analysis(self) -> Analysis:
        """The analysis of the newest text. It is provisional if the prover needs longer than a keystroke may take."""
        if self._analysis is None:
            analysis = self._analyse()
            if analysis.outline.is_library != self._is_library:
                self._is_library = analysis.outline.is_library
                analysis = self._analyse()
            if self._unbind_lost_symbols(analysis):
                analysis = self._analyse()
            self._analysis, self._steps = analysis, STEPS_OF_A_KEYSTROKE
        return self._analysis

    def _unbind_lost_symbols(self, analysis: Analysis) -> bool:
        """Drops the sizes that `overrides` has for symbols that are gone. Returns whether there were any.

        A text with errors drops none, since a slip in typing hides a symbol only for a moment.
        """
        sizes = self.overrides.get("sizes")
        if not isinstance(sizes, Mapping):
            return False
        kept = {name: size for name, size in sizes.items() if name in analysis.all_symbols}
        if len(kept) == len(sizes) or analysis.has_errors:
            return False
        self.overrides["sizes"] = kept
        self.configure(self._client_settings)
        return True

    def finisher(self) -> Callable[[], tuple[Analyzer, Analysis]]:
        """The work that a provisional analysis has left, for another thread. Its result is for `take_finished`."""
        begun, analyzer = self.analysis(), self.analyzer.fork()

        def finish() -> tuple[Analyzer, Analysis]:
            analysis = analyzer.analyse(begun.document, begun.settings, begun.quant, begun.definitions.files)
            return analyzer, analysis.with_target_checked()

        return finish

    def take_finished(self, analyzer: Analyzer, analysis: Analysis) -> None:
        self.analyzer, self._analysis = analyzer, analysis

    def _analyse(self) -> Analysis:
        document = self.graph.document if self.graph else self._graph_on_disk()
        quant = self.quant.document if self.quant else self._saved_quant
        files = self._files._replace(libraries=self._siblings()) if self._is_library else self._files
        with Allowance(self._steps):
            try:
                analysis = self.analyzer.analyse(document, self.settings, quant, files)
            except Exception:
                logger.exception("cannot update the analysis of %s; starting afresh", self.uri)
                self.analyzer = Analyzer(check_target)
                analysis = self.analyzer.analyse(document, self.settings, quant, files)
            try:
                return analysis.with_target_checked()
            except Exception:
                # Requests need no findings. Publishing them meets this failure again, and reports it.
                return analysis

    def _graph_on_disk(self) -> Document:
        if self._saved_graph is None:
            text = ""
            with suppress(ModelError, OSError):
                text = FolderModel(self.path).graph_text() if self.path and self.path.is_file() else ""
            self._saved_graph = Document.parse(text)
        return self._saved_graph

    def _siblings(self) -> Mapping[str, str]:
        if self._libraries is None:
            self._libraries = FolderModel(self.path).libraries() if self.path and not self.archive else {}
        return self._libraries
