"""The command that gives an editor the text of `nnef-lsp summary`."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from nnef_lsp._dims import ProofAbandoned
from nnef_lsp._insight.summary import summary_text
from nnef_lsp._lsp.connection import Json, refusal
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.server import Server

SUMMARY = "nnef.server.summary"

routes = Routes()


@routes.command(SUMMARY)
async def summary(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> Json:
    """It holds no positions, so after a change to the model it starts again, and does not fail."""
    depth = argument.get("depth")
    if depth is not None and not (type(depth) is int and depth >= 1):
        raise JsonRpcInvalidParams("`depth` is a whole number from 1 up")
    # The bytes of an archive's weights are known only once it has been read.
    if scan := server.tasks.get(("scan", model)):
        await asyncio.wait([scan])
    while model.buffers and model.analysis().outline.graph is not None:
        with suppress(ProofAbandoned):
            analysis = model.analysis()
            if analysis.is_provisional:
                _, analysis = await server.with_prover(model, model.finisher())
            return {"text": await server.with_prover(model, partial(summary_text, analysis, depth))}
    raise refusal(types.LSPErrorCodes.RequestFailed, "there is no graph to summarise")
