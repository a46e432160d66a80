"""The code actions and the command that write a part of a model as a model of its own."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from nnef_lsp._ide.extractable import blocks_to_extract, selection_to_extract, statements_in
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import Json, plain_converter
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.progress import ProgressBar
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.runner import buffer_job, run_in_child
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import View, outdated

EXTRACT = "nnef.server.extract"
EXTRACT_KIND = "refactor.extract"
_WORKER = (sys.executable, "-P", "-m", "nnef_lsp._api.extract_worker")

routes = Routes()


def extract_actions(view: View, start: int, end: int, *, is_automatic: bool) -> list[Json]:
    """Blocks are offered only on request, or every line of a graph would show a light bulb."""
    graph = view.model.graph
    if view.in_quant or graph is None or view.model.path is None:
        return []
    parts = selection_to_extract(view.analysis, start, end)
    if not is_automatic:
        parts += blocks_to_extract(view.analysis, start)
    actions = []
    for title, name, spans in parts:
        ranges = [view.columns.range(*span) for span in spans]
        argument = {"uri": view.uri, "ranges": ranges, "name": name, "version": graph.version}
        command = {"title": title, "command": EXTRACT, "arguments": [argument]}
        actions.append({"title": title, "kind": EXTRACT_KIND, "command": command})
    return actions


@routes.command(EXTRACT)
async def extract(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> Json:
    view = server.view(model.uri)
    if view is None or model.graph is None or model.path is None:
        raise JsonRpcInvalidParams("this command needs an open graph that has a file")
    if argument.get("version", model.graph.version) != model.graph.version:
        raise outdated()
    name, folder = argument.get("name", "part"), argument.get("folder")
    if not isinstance(name, str) or not (folder is None or (isinstance(folder, str) and os.path.isabs(folder))):
        raise JsonRpcInvalidParams("`name` must be a string, and `folder` an absolute path")
    statements = statements_in(view.analysis, _spans(view.columns, argument))
    job = buffer_job(model, view.analysis) | {"statements": statements, "name": name, "folder": folder}
    report = await server.until_cancelled("extract", model, _extract(server, job, token))
    if report is None:
        return {"ok": False, "summary": "The extraction was cancelled."}
    server.tell(types.MessageType.Info if report["ok"] else types.MessageType.Error, report["summary"])
    if not report["ok"]:
        return {"ok": False, "summary": report["summary"]}
    uri = Path(report["graph"]).as_uri()
    if server.protocol.abilities.declared("window.show_document.support"):
        server.window_show_document(types.ShowDocumentParams(uri, take_focus=True))
    return {"ok": True, "summary": report["summary"], "uri": uri}


def _spans(columns: Columns, argument: Json) -> list[tuple[int, int]]:
    try:
        ranges = plain_converter().structure(argument["ranges"], list[types.Range])
    except Exception:  # The converter raises groups of errors of many types.
        raise JsonRpcInvalidParams("`ranges` must be a list of ranges") from None
    return [columns.span(each) for each in ranges]


async def _extract(server: Server, job: Json, token: types.ProgressToken | None) -> Json:
    task = asyncio.current_task()
    assert task is not None
    with ProgressBar(server, "Extracting", task.cancel, token) as bar:
        return await run_in_child(job, bar.report, _WORKER)
