"""The command that lists what changed from an older model to an open one."""

from __future__ import annotations

import asyncio
import os
import sys

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from nnef_lsp._lsp.connection import Json, refusal
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.progress import ProgressBar
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.runner import buffer_job, run_in_child
from nnef_lsp._lsp.server import Server

DIFF = "nnef.server.diff"
_WORKER = (sys.executable, "-P", "-m", "nnef_lsp._api.diff_worker")

routes = Routes()


@routes.command(DIFF)
async def diff(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> Json:
    old = argument.get("old")
    if not isinstance(old, str) or not os.path.isabs(old) or "\0" in old:
        raise JsonRpcInvalidParams("`old` must be the absolute path of a model")
    job = buffer_job(model, model.analysis()) | {"old": old}
    report = await server.until_cancelled("diff", model, _compare(server, job, token))
    if report is None or not report.pop("ok"):
        raise refusal(
            types.LSPErrorCodes.RequestFailed, report["summary"] if report else "The comparison was cancelled."
        )
    return report


async def _compare(server: Server, job: Json, token: types.ProgressToken | None) -> Json:
    task = asyncio.current_task()
    assert task is not None
    with ProgressBar(server, "Comparing", task.cancel, token) as bar:
        return await run_in_child(job, bar.report, _WORKER)
