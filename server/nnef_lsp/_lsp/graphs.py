"""The two requests for a graph to draw."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from pygls.exceptions import JsonRpcInvalidParams

from nnef_lsp._dims import ProofAbandoned
from nnef_lsp._insight.block_graph import LastRun, block_graph
from nnef_lsp._insight.graph_view import graph_view
from nnef_lsp._insight.shown_sizes import shown_sizes
from nnef_lsp._lsp.commands import uri_in
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.diagnostics import run_findings
from nnef_lsp._lsp.routes import Routes, answer_later
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import MOST_STATEMENTS, View

routes = Routes()


@routes.on("nnef/graph")
async def on_graph(server: Server, params: Json) -> object:
    uri, line, limit = uri_in(params), params.get("line"), params.get("limit")
    if not all(number is None or (type(number) is int and number >= 0) for number in (line, limit)):
        raise JsonRpcInvalidParams("`line` and `limit` are whole numbers")
    view = server.view(uri)
    if view is None:
        raise JsonRpcInvalidParams(f"`{uri}` is not open")
    most = MOST_STATEMENTS if limit is None else min(limit, MOST_STATEMENTS)
    return await server.in_background(lambda: graph_view(view.analysis, None if view.in_quant else line, most))


@routes.on("nnef/blockGraph")
async def on_block_graph(server: Server, params: Json) -> object:
    uri = uri_in(params)
    if (model := server.model_of(uri)) and not (analysis := model.analysis()).is_provisional:
        # Unlike lenses, a picture is asked for again only after new diagnostics, so it has to wait for its sizes.
        with suppress(ProofAbandoned):
            await server.with_prover(model, partial(shown_sizes, analysis))
    model = server.model_of(uri)
    if model is None:
        raise JsonRpcInvalidParams(f"`{uri}` is not open")
    text, tensors = model.graph.document if model.graph else None, model.run_report.get("tensors", {})
    run = LastRun(run_findings(model), {name: float(it["error"]) for name, it in tensors.items() if "error" in it})

    def build(view: View) -> Json:
        return block_graph(view.analysis, MOST_STATEMENTS, run if view.analysis.document is text else None)

    return await answer_later(server, uri, build, in_a_pause=True, needs_blocks=True)
