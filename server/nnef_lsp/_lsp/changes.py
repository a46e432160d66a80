"""Requests that are answered with edits: rename, code actions and formatting."""

from __future__ import annotations

import threading
from collections.abc import Iterable

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams, JsonRpcRequestCancelled

from nnef_lsp._dims import ProofAbandoned
from nnef_lsp._ide.actions import Action, code_actions, is_among
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.rename import RenameError, prepare_rename, rename
from nnef_lsp._lsp.abilities import ClientAbilities
from nnef_lsp._lsp.connection import Json, plain_converter, refusal
from nnef_lsp._lsp.diagnostics import SOURCE, translate
from nnef_lsp._lsp.extraction import EXTRACT_KIND, extract_actions
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.routes import Routes, current_view
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import MOST_STATEMENTS, View, outdated
from nnef_lsp._syntax.formatter import format_document

APPLY = "nnef.server.apply"
_ACTION_KINDS = ["quickfix", "refactor.rewrite", "refactor.inline", EXTRACT_KIND, "source.fixAll"]

routes = Routes()


def _workspace_edit(view: View, edits: Iterable[Edit]) -> Json:
    places = {in_quant: view.place(in_quant) for in_quant in (False, True)}
    changes: dict[str, list[Json]] = {}
    for edit in edits:
        uri, columns = places[edit.in_quant]
        changes.setdefault(uri, []).append(columns.edit(edit.start, edit.end, edit.text))
    return {"changes": changes}


def _refused(reason: object) -> Exception:
    return refusal(types.LSPErrorCodes.RequestFailed, str(reason))


@routes.in_background(types.TEXT_DOCUMENT_PREPARE_RENAME)
def on_prepare_rename(server: Server, view: View, params: types.PrepareRenameParams) -> Json:
    try:
        found = prepare_rename(view.analysis, view.columns.offset(params.position), view.in_quant)
    except RenameError as error:
        raise _refused(error) from None
    return {"range": view.columns.range(found.start, found.end), "placeholder": found.name}


@routes.in_background(types.TEXT_DOCUMENT_RENAME)
def on_rename(server: Server, view: View, params: types.RenameParams) -> Json:
    if view.model.archive:
        raise _refused("an archive cannot be edited; unpack it first")
    try:
        edits = rename(view.analysis, view.columns.offset(params.position), params.new_name, view.in_quant)
    except RenameError as error:
        raise _refused(error) from None
    return _workspace_edit(view, edits)


@routes.on(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=_ACTION_KINDS))
async def on_code_action(server: Server, params: types.CodeActionParams) -> list[Json]:
    client = server.protocol.abilities
    is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    view = await current_view(server, params.text_document.uri, in_a_pause=is_automatic)
    if view is None:
        return []
    analyzer, span = view.model.analyzer.fork(), view.columns.span(params.range)
    named = [view.columns.span(each.range) for each in params.context.diagnostics if each.source == SOURCE]
    only = params.context.only and [getattr(kind, "value", kind) for kind in params.context.only]
    # These actions have a command and no edit, which only a client that knows their kind expects.
    wants_extracts = client.has_action_literals and (
        is_among(EXTRACT_KIND, only) if only else EXTRACT_KIND in client.action_kinds
    )

    is_unwanted = threading.Event()

    def check_is_wanted() -> None:
        if is_unwanted.is_set():
            raise JsonRpcRequestCancelled
        view.check_is_newest()

    def offer() -> list[Json]:
        check_is_wanted()
        analysis = view.analysis.interrupted_by(check_is_wanted)
        extracts = extract_actions(view, *span, is_automatic=is_automatic) if wants_extracts else []
        if view.model.archive:
            return extracts
        found = code_actions(analyzer, analysis, *span, view.in_quant, only or None, named, check_is_wanted)
        return [*(_code_action(view, action, client) for action in found), *extracts]

    try:
        actions = await server.with_prover(view.model, offer)
    except ProofAbandoned:
        raise outdated() from None
    finally:
        # Cancelling the request ends only this wait, and the thread has to be told.
        is_unwanted.set()
    # Edits for an older text would land in the wrong places.
    view.check_is_newest()
    # A client that declares neither cannot be sent a command's edit, but a script can still read a literal.
    if client.has_action_literals or not client.applies_edits:
        return actions
    origin = {"uri": view.uri, "versions": _versions(view.model)}
    return [
        {"title": action["title"], "command": APPLY, "arguments": [origin | {"edit": action["edit"]}]}
        for action in actions
    ]


def _code_action(view: View, action: Action, client: ClientAbilities) -> Json:
    sent: Json = {"title": action.title, "kind": action.kind, "edit": _workspace_edit(view, action.edits)}
    if action.preferred and client.has_preferred_actions:
        sent["isPreferred"] = True
    if action.diagnostic:
        mended = translate(action.diagnostic, view.columns, *view.place(in_quant=False))
        sent["diagnostics"] = [client.fitted_diagnostic(mended)]
    return sent


def _versions(model: OpenModel) -> list[int]:
    return [buffer.version for buffer in model.buffers]


@routes.command(APPLY)
async def apply(server: Server, model: OpenModel, argument: Json, token: types.ProgressToken | None) -> None:
    """Has the client make the edit of a code action. That is for a client that takes actions only as commands."""
    if "edit" not in argument or not server.protocol.abilities.applies_edits:
        raise JsonRpcInvalidParams("this command needs an `edit`, and a client that applies edits")
    if argument.get("versions") != _versions(model):
        raise outdated()
    edit = plain_converter().structure(argument["edit"], types.WorkspaceEdit)
    await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))


def _formatted(view: View, first: int, last: int) -> list[Json]:
    if last - first > MOST_STATEMENTS:
        raise _refused(
            f"the editor formats up to {MOST_STATEMENTS:,} statements; select fewer, or run `nnef-lsp format`"
        )
    return [view.columns.edit(*edit) for edit in format_document(view.columns.document, first, last)]


@routes.in_background(types.TEXT_DOCUMENT_FORMATTING)
def on_formatting(server: Server, view: View, params: types.DocumentFormattingParams) -> list[Json]:
    return _formatted(view, 0, len(view.columns.document.statements))


@routes.in_background(types.TEXT_DOCUMENT_RANGE_FORMATTING)
def on_range_formatting(server: Server, view: View, params: types.DocumentRangeFormattingParams) -> list[Json]:
    document = view.columns.document
    start, end = view.columns.span(params.range)
    # A selection of whole lines ends at the start of the next, which is no part of it.
    return _formatted(view, document.index_at(start), document.index_at(max(start, end - 1)) + 1)
