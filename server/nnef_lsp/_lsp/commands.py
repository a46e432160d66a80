"""What the server offers beyond the standard requests: running, configuring, status and archives."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from tempfile import TemporaryDirectory

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams, JsonRpcRequestCancelled

from nnef_lsp._analysis import Analysis, Settings
from nnef_lsp._container import ModelError, ScanCancelled
from nnef_lsp._dims import ProofAbandoned
from nnef_lsp._ide.code_lens import accepted_sizes
from nnef_lsp._lsp import uris
from nnef_lsp._lsp.connection import Json, refusal
from nnef_lsp._lsp.documents import apply_settings, follow_files
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.progress import ProgressBar
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.run_options import run_options, title_of
from nnef_lsp._lsp.runner import buffer_job, run_in_child
from nnef_lsp._lsp.server import Server

RUN = "nnef.server.run"
CONFIGURE = "nnef.server.configure"

routes = Routes()


def uri_in(argument: object) -> str:
    uri = argument.get("uri") if isinstance(argument, Mapping) else None
    if not isinstance(uri, str):
        raise JsonRpcInvalidParams("expected one object with a `uri`")
    return uri


@routes.on(types.WORKSPACE_EXECUTE_COMMAND)
async def execute_command(server: Server, params: types.ExecuteCommandParams) -> object:
    command = server.protocol.fm.commands.get(params.command)
    if command is None:
        raise JsonRpcInvalidParams(f"there is no command `{params.command}`")
    argument = next(iter(params.arguments or ()), None)
    model = server.model_of(uri_in(argument))
    if model is None:
        raise JsonRpcInvalidParams(f"`{uri_in(argument)}` is not open")
    return await command(model, argument, params.work_done_token)


@routes.command(CONFIGURE)
async def configure(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> None:
    given: Json = {key: {} if argument[key] == [] else argument[key] for key in ("sizes", "dialect") if key in argument}
    _, problems = Settings().overlaid(given)
    if problems:
        raise JsonRpcInvalidParams("; ".join(map(str, problems)))
    model.overrides |= given
    apply_settings(server, model)


@routes.command(RUN)
async def run(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> Json:
    """A second run of a model takes the place of the first."""
    options = run_options(argument, server.client_settings)
    result = await server.until_cancelled("run", model, _run(server, model, options, token))
    return result or {"ok": False, "summary": "The run was cancelled."}


async def _run(server: Server, model: OpenModel, options: Json, token: types.ProgressToken | None) -> Json:
    # The run reads the files as they are now. A change that was noticed only later would seem to outdate its report.
    follow_files(server, model, await asyncio.to_thread(model.look))
    analysis, inputs, task = model.analysis(), model.run_inputs(), asyncio.current_task()
    assert task is not None
    name = analysis.outline.graph.name if analysis.outline.graph else uris.name_of(model.uri)
    # A child that is cancelled cannot clear away the parts that it wrote for another runtime, so the folder is ours.
    scratch = (
        TemporaryDirectory(prefix="nnef-lsp-", ignore_cleanup_errors=True) if "against" in options else nullcontext()
    )
    with scratch as folder, ProgressBar(server, title_of(name, options), task.cancel, token) as bar:
        report = await run_in_child(buffer_job(model, analysis) | options | {"scratch": folder}, bar.report)
    if model.keep_run(inputs, report):
        server.changed(model, by_client=True)
        server.publish()
    server.tell(types.MessageType.Info if report["ok"] else types.MessageType.Error, report["summary"])
    return {"ok": report["ok"], "summary": report["summary"]}


@routes.on("nnef/archiveText")
async def archive_text(server: Server, params: object) -> Json:
    path = uris.path_of(uri_in(params))
    if path is None:
        raise JsonRpcInvalidParams("expected the `file:` URI of an archive")
    try:
        return {"text": (await server.archives.opened(path)).graph_text()}
    except ModelError as error:
        raise refusal(types.LSPErrorCodes.RequestFailed, str(error)) from None
    except ScanCancelled:
        raise JsonRpcRequestCancelled from None


def announce_status(server: Server, model: OpenModel) -> None:
    if server.client_settings.wants_status and model.graph:
        server.start("status", model, _send_status(server, model))


async def _send_status(server: Server, model: OpenModel) -> None:
    if model.status is not None:
        await server.pause_in_typing(model)
    if model.graph is None:
        return
    uri, analysis = model.graph.uri, model.analysis()
    if analysis.is_provisional:
        return
    try:
        status = await server.with_prover(model, lambda: _status(uri, analysis))
    except ProofAbandoned:
        return
    if status != model.status:
        model.status = status
        server.protocol.notify_plainly("nnef/status", status)


def _status(uri: str, analysis: Analysis) -> Json:
    symbols = analysis.graph.symbols
    return {
        "uri": uri,
        "dialect": analysis.dialect.name,
        "symbols": list(symbols),
        "sizes": {name: size for name, size in analysis.settings.sizes.items() if name in symbols},
        "requires": accepted_sizes(analysis),
    }
