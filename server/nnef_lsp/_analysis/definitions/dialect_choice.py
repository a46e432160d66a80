"""Tells which dialect a file is written in."""

from __future__ import annotations

from nnef_lsp._analysis.outline import Outline
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME, KHRONOS, TRACT, Dialect
from nnef_lsp._ops.names import PROPERTIES
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.tree import Header


def choose_dialect(setting: str, document: Document, outline: Outline) -> Dialect:
    if setting != "auto":
        return DIALECTS_BY_NAME[setting]
    return TRACT if outline.is_library or _is_marked(document, outline) or _has_unbound_inf(document) else KHRONOS


def may_be_meant_for_tract(setting: str, chosen: Dialect) -> bool:
    """Whether a file is read as standard NNEF only because nothing in it marks it as tract's."""
    return setting == "auto" and chosen is KHRONOS


def _is_marked(document: Document, outline: Outline) -> bool:
    """Whether the file has an extension, a call or a spelling that only tract knows."""
    statements = document.statements
    names = [statements[index].slots[0] for index in outline.extensions if statements[index].slots]
    names += [block.name for block in outline.fragments if block.name == PROPERTIES]
    if any(name.startswith("tract_") for name in names):
        return True
    # A standard file may define a fragment of any name.
    own = {block.name for block in outline.fragments}
    forms = document.census.forms
    return any(form.extended or any(name.startswith("tract_") for name in form.calls - own) for form in forms)


def _has_unbound_inf(document: Document) -> bool:
    """Whether the file reads `inf` without assigning it, which only tract allows."""
    if not document.may_have_inf or "inf" not in document.text:
        return False
    users = [statement for statement in document.statements if "inf" in statement.slots]
    # A half-typed `infer` or `info` must not switch the dialect.
    is_read = any("inf" in user.read_names for user in users if user.form.tree)
    is_bound = any(isinstance(user.form.tree, Header) or "inf" in user.assigned_names for user in users)
    return is_read and not is_bound
