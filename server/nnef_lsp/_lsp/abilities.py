"""What a client has said that it can take, and the forms of an answer that follow from that.

A capability that a client leaves out is one that it lacks, unless the protocol gives it another default.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from lsprotocol import types

from nnef_lsp._ide.markdown import as_plain_text
from nnef_lsp._lsp.explanations import explanation_links

_FIRST_COMPLETION_KINDS = range(types.CompletionItemKind.Text, types.CompletionItemKind.Reference + 1)
_FIRST_SYMBOL_KINDS = range(types.SymbolKind.File, types.SymbolKind.Array + 1)
"""A client that lists no kinds knows those of the protocol's first version."""


class TextFormat(NamedTuple):
    """The format in which a client wants one kind of documentation."""

    is_markdown: bool

    def content(self, markdown: str) -> dict[str, str]:
        if self.is_markdown:
            return {"kind": "markdown", "value": markdown}
        return {"kind": "plaintext", "value": as_plain_text(markdown)}

    def documentation(self, markdown: str) -> dict[str, str] | str:
        """For a field that may also be a bare string, which every client takes as plain text."""
        return self.content(markdown) if self.is_markdown else as_plain_text(markdown)


def _preferred_format(formats: Sequence[object] | None) -> TextFormat:
    known = (each for each in formats or () if isinstance(each, types.MarkupKind))
    return TextFormat(next(known, None) is types.MarkupKind.Markdown)


class ClientAbilities:
    """The capabilities of a client that decide the form of answers and diagnostics.

    Where the fields on folds and tokens are None, the client takes any number or kind.
    """

    def __init__(self, capabilities: types.ClientCapabilities) -> None:
        self._capabilities = capabilities
        declared = self.declared
        self.hover_format = _preferred_format(declared("text_document.hover.content_format"))

        item = "text_document.completion.completion_item"
        self.completion_format = _preferred_format(declared(f"{item}.documentation_format"))
        self.has_snippets = bool(declared(f"{item}.snippet_support"))
        self.has_label_details = bool(declared(f"{item}.label_details_support"))
        self.has_deprecated_flag = bool(declared(f"{item}.deprecated_support"))
        self.completion_tags: Collection[int] = declared(f"{item}.tag_support.value_set") or ()
        self.completion_kinds: Collection[int] = (
            declared("text_document.completion.completion_item_kind.value_set") or _FIRST_COMPLETION_KINDS
        )

        signature = "text_document.signature_help.signature_information"
        self.signature_format = _preferred_format(declared(f"{signature}.documentation_format"))
        self.has_label_offsets = bool(declared(f"{signature}.parameter_information.label_offset_support"))

        outline = "text_document.document_symbol"
        self.has_nested_symbols = bool(declared(f"{outline}.hierarchical_document_symbol_support"))
        self.document_symbol_kinds: Collection[int] = (
            declared(f"{outline}.symbol_kind.value_set") or _FIRST_SYMBOL_KINDS
        )
        self.workspace_symbol_kinds: Collection[int] = (
            declared("workspace.symbol.symbol_kind.value_set") or _FIRST_SYMBOL_KINDS
        )

        self.most_folds: int | None = declared("text_document.folding_range.range_limit")
        self.fold_kinds: Collection[str] | None = declared("text_document.folding_range.folding_range_kind.value_set")
        self.has_fold_titles = bool(declared("text_document.folding_range.folding_range.collapsed_text"))
        self.token_types: Collection[str] | None = declared("text_document.semantic_tokens.token_types")
        self.token_modifiers: Collection[str] | None = declared("text_document.semantic_tokens.token_modifiers")

        self.has_action_literals = declared("text_document.code_action.code_action_literal_support") is not None
        kinds = "text_document.code_action.code_action_literal_support.code_action_kind.value_set"
        self.action_kinds: Collection[str] = declared(kinds) or ()
        self.has_preferred_actions = bool(declared("text_document.code_action.is_preferred_support"))
        self.applies_edits = bool(declared("workspace.apply_edit"))

        diagnostics = "text_document.publish_diagnostics"
        self._has_related_places = bool(declared(f"{diagnostics}.related_information"))
        self._diagnostic_tags: Collection[int] = declared(f"{diagnostics}.tag_support.value_set") or ()
        self._explanation_links = explanation_links() if declared(f"{diagnostics}.code_description_support") else {}

    def declared(self, path: str) -> Any:
        """The capability at a dotted path, such as `workspace.configuration`, or None if it is left out."""
        try:
            return attrgetter(path)(self._capabilities)
        except AttributeError as error:
            # A group that the client left out is None. Any other failure is a misspelt path.
            if error.obj is not None:
                raise
            return None

    def fitted_diagnostic(self, diagnostic: dict[str, Any]) -> dict[str, Any]:
        """A diagnostic with just the optional parts that the client can take."""
        fitted = diagnostic.copy()
        if not self._has_related_places:
            fitted.pop("relatedInformation", None)
        if tags := [tag for tag in fitted.pop("tags", ()) if tag in self._diagnostic_tags]:
            fitted["tags"] = tags
        if link := self._explanation_links.get(fitted.get("code", "")):
            fitted["codeDescription"] = {"href": link}
        return fitted
