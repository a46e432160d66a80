"""Runs a graph in a child process, so that typing never waits and a crash costs only that run."""

from __future__ import annotations

import asyncio
import json
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from nnef_lsp._analysis import Analysis
from nnef_lsp._lsp.children import child_process
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.open_model import OpenModel

WORKER = (sys.executable, "-P", "-m", "nnef_lsp._api.run_worker")
"""`-P` keeps the model's folder off the module path: opening a model never runs code from it."""


def failure(summary: str) -> Json:
    return {"ok": False, "summary": summary, "diagnostics": [], "tensors": {}}


def buffer_job(model: OpenModel, analysis: Analysis) -> Json:
    """What a worker needs to analyse the open text as the server did."""
    return {
        "text": analysis.document.text,
        "path": str(model.path) if model.path else None,
        "quant": analysis.quant.text if analysis.quant else None,
        "dialect": analysis.settings.dialect,
        "sizes": dict(analysis.settings.sizes),
        "shapes": dict(analysis.settings.shapes),
        "levels": dict(analysis.settings.levels),
    }


async def run_in_child(job: Json, progress: Callable[[int, int], None], worker: Sequence[str] = ()) -> Json:
    """The worker's report, or one in its form that says how the worker ended. Cancelling this ends the child."""
    try:
        async with child_process(worker or WORKER) as child:
            return await _talk(child, job, progress) or failure(_ending(await child.wait()))
    except OSError as error:
        return failure(f"The run could not start: {error}")


async def _talk(child: asyncio.subprocess.Process, job: Json, progress: Callable[[int, int], None]) -> Json | None:
    assert child.stdin is not None and child.stdout is not None
    with suppress(ConnectionError):
        child.stdin.write(json.dumps(job).encode() + b"\n")
        await child.stdin.drain()
    child.stdin.close()
    async for line in child.stdout:
        # A child that is killed can leave half a line.
        if line.endswith(b"\n"):
            message: Json = json.loads(line)
            if "progress" not in message:
                return message
            progress(*message["progress"])
    return None


def _ending(status: int) -> str:
    if status == -getattr(signal, "SIGKILL", 9):
        return "The run was killed, perhaps for lack of memory. Smaller sizes may help."
    cause = f"on signal {-status}" if status < 0 else f"with status {status}"
    return f"The run ended {cause} and gave no result. The server's log may say why."
