"""Reads the values of weights for hover, in a child process.

In a thread, importing NumPy and inflating an archive would hold up keystrokes, and a mapped file that an exporter
writes anew would crash the server.
"""

from __future__ import annotations

import asyncio
import json
import sys
import time
from asyncio.subprocess import Process
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nnef_lsp._analysis import Analysis, label_of
from nnef_lsp._lsp.children import child_process
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.stamps import file_stamp

WORKER = (sys.executable, "-P", "-m", "nnef_lsp._runtime.weight_worker")
SECONDS_OF_PATIENCE = 1.0
"""How long after a reading has begun a hover still waits for it."""
_SECONDS_OF_IDLING = 60.0
"""How long the child stays for the next hover, which is then spared its start."""

_Job: TypeAlias = dict[str, asyncio.Future[Json]]


class WeightReading(NamedTuple):
    """The values of one version of a tensor file, which may be still to come."""

    stamp: Hashable
    values: asyncio.Future[Json]
    deadline: float

    async def wait_briefly(self) -> None:
        await asyncio.wait([self.values], timeout=max(self.deadline - time.monotonic(), 0))


class WeightReader:
    """Has the weights of one model read, and remembers their values. Nothing is read unless `serve` is running."""

    def __init__(self, path: Path, *, is_archive: bool) -> None:
        self._path = path
        self._is_archive = is_archive
        self._readings: dict[str, WeightReading] = {}
        self._jobs: asyncio.Queue[_Job] = asyncio.Queue()

    def reading(self, analysis: Analysis, label: str) -> WeightReading:
        """The reading of a label's file as that is now. It is begun if there is none."""
        file = analysis.inventory.tensor(label) if analysis.inventory else None
        # The server looks for changed files only every few seconds, which is too late for a hover.
        stamp = file_stamp(file.path if file and file.path else self._path)
        if label not in self._readings or self._readings[label].stamp != stamp:
            # A compressed archive is inflated from its start for any tensor, so one pass takes them all.
            is_compressed = self._is_archive and self._path.suffix != ".tar"
            labels = [label, *_labels_of(analysis)] if is_compressed else [label]
            job: _Job = {each: asyncio.Future() for each in labels}
            deadline = time.monotonic() + SECONDS_OF_PATIENCE
            self._readings |= {each: WeightReading(stamp, values, deadline) for each, values in job.items()}
            self._jobs.put_nowait(job)
        return self._readings[label]

    async def serve(self) -> None:
        """Works off the readings until it is cancelled, which ends the child too."""
        while True:
            job = await self._jobs.get()
            with suppress(OSError, EOFError, TimeoutError):
                async with child_process(WORKER) as child:
                    while True:
                        await self._read(child, job)
                        job = await asyncio.wait_for(self._jobs.get(), _SECONDS_OF_IDLING)
            for values in job.values():
                if not values.done():
                    values.set_result({"problem": "the process that reads them ended, perhaps for lack of memory"})

    async def _read(self, child: Process, job: _Job) -> None:
        assert child.stdin is not None and child.stdout is not None
        order = {"path": str(self._path), "is_archive": self._is_archive, "labels": list(job)}
        child.stdin.write(json.dumps(order).encode() + b"\n")
        await child.stdin.drain()
        for _ in job:
            label, values = json.loads(await child.stdout.readuntil())
            job[label].set_result(values)


def _labels_of(analysis: Analysis) -> list[str]:
    statements = analysis.document.statements
    return [label_of(statements[index], each) for index in analysis.body for each in analysis.outcome(index).variables]
