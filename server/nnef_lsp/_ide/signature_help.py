"""The signature of the call being typed, and which parameter the cursor is at."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._ide.glossary import documented
from nnef_lsp._ide.site import site_at
from nnef_lsp._ide.wording import signature_parts


class ParameterHelp(NamedTuple):
    """The place of one parameter in the text of a signature, and its documentation."""

    start: int
    end: int
    """Offsets in the label."""
    documentation: str


class SignatureHelp(NamedTuple):
    """The signature of the call at the cursor. `active` is the position of the parameter being typed."""

    label: str
    documentation: str
    parameters: list[ParameterHelp]
    active: int | None


def signature_help(analysis: Analysis, offset: int, in_quant: bool = False) -> SignatureHelp | None:
    site = site_at(document_of(analysis, in_quant), offset)
    callee = analysis.definitions.callee(site.call.name) if site.call else None
    if site.call is None or callee is None:
        return None
    signature = callee.signature
    # An entry of `graph.quant` leaves out the tensor itself.
    active = site.call.parameter(signature, implied=int(in_quant))
    if site.token and site.token.kind == "name" and not site.call.takes_positional() and site.previous == ",":
        begun = (each for each in site.call.not_given(signature) if each.name.startswith(site.token.text))
        active = next(begun, active)
    head, texts, tail = signature_parts(signature)
    starts = accumulate((len(text) + len(", ") for text in texts), initial=len(head))
    parameters = [
        ParameterHelp(start, start + len(text), documented(callee, parameter.doc))
        for start, text, parameter in zip(starts, texts, signature.parameters, strict=False)
    ]
    summary = documented(callee, signature.doc.partition("\n\n")[0])
    position = None if active is None else signature.parameters.index(active)
    return SignatureHelp(head + ", ".join(texts) + tail, summary, parameters, position)
