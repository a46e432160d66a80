"""Reads archives in threads, with progress, and remembers the last few: a pass over a large one takes minutes."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

from pygls.lsp.server import LanguageServer

from nnef_lsp._container import ModelError, ModelFiles, open_model
from nnef_lsp._container.model import Cancelled, Progress
from nnef_lsp._lsp.progress import ProgressBar
from nnef_lsp._lsp.stamps import file_stamp

_MOST_REMEMBERED = 4

Result = TypeVar("Result")


class Archives:
    """The archives that were opened last. Its methods raise `ModelError`, or `ScanCancelled` if the user cancels."""

    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._opened: dict[Path, tuple[Hashable, ModelFiles]] = {}

    async def opened(self, path: Path) -> ModelFiles:
        stamp = file_stamp(path)
        known = self._opened.pop(path, None)
        if known and known[0] == stamp:
            model = known[1]
        else:
            model = await self._in_thread(f"Opening {path.name}", lambda *watch: open_model(path, *watch))
        if not model.is_archive:
            raise ModelError(f"`{path}` is not a tar or gzipped tar archive")
        self._opened[path] = stamp, model
        if len(self._opened) > _MOST_REMEMBERED:
            del self._opened[next(iter(self._opened))]
        return model

    async def scanned(self, path: Path) -> ModelFiles:
        model = await self.opened(path)
        if not model.is_scanned:
            await self._in_thread(f"Checking {path.name}", model.scan)
        return model

    async def _in_thread(self, title: str, work: Callable[[Progress, Cancelled], Result]) -> Result:
        stop = threading.Event()
        try:
            with ProgressBar(self._server, title, stop.set) as bar:
                return await asyncio.to_thread(work, bar.report, stop.is_set)
        finally:
            stop.set()
