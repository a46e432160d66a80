"""Turns an integer into the scalar that its place needs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.arguments import written_arguments
from nnef_lsp._ide.cursor import document_of, innermost_call, nodes_at
from nnef_lsp._ide.edits import Edit, node_span
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._syntax.tree import Array, Call, Literal

_INTEGER = re.compile(r"(?<![\w.])(?<![eE][-+])\d++(?![\w.])")


def write_as_scalar(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    document, index = document_of(draft.analysis, diagnostic.in_quant), draft.index_of(diagnostic)
    start, end = diagnostic.start, diagnostic.end
    if not _is_numbers(document.text[start:end]):
        if diagnostic.cause == "integer-for-scalar" and not diagnostic.in_quant:
            edits = [Edit(start, start, "scalar("), Edit(end, end, ")")]
            yield Proposal("Convert with `scalar(...)`", edits)
        return
    # Only the first integer of an array is reported, and the array has one type only once all have changed.
    around = nodes_at(document.statements[index], start - document.start(index))
    for node in around:
        first, last = node_span(document, index, node)
        if (
            isinstance(node, Array | Literal)
            and first <= start
            and end <= last
            and _is_numbers(document.text[first:last])
        ):
            start, end = first, last
            break
    written = document.text[start:end]
    text = _INTEGER.sub(r"\g<0>.0", written)
    if text != written:
        title = f"Change to `{text}`" if len(text) <= 40 and "\n" not in text else "Write the integers as scalars"
        call = innermost_call(around)
        is_refused = diagnostic.code.name == "type-mismatch" and diagnostic.severity == "error"
        safe = is_refused and not (call and _deduces_type(draft, call))
        yield Proposal(title, [Edit(start, end, text, diagnostic.in_quant)], safe)


def write_operands_as_scalars(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Writes all integer operands of a call as scalars.

    The diagnostic is on only one operand of `clamp(x, 0, 6)`, and for a fragment it is on no argument at all.
    """
    analysis, document, index = draft.analysis, draft.document, draft.index_of(diagnostic)
    around = nodes_at(document.statements[index], diagnostic.start - document.start(index))
    call = innermost_call(around)
    if call is None:
        return
    callee, written = analysis.definitions.callee(call.name.text), written_arguments(analysis, call)
    parameters = callee.signature.parameters if callee else ()
    operands = [each.name for each in parameters if each.type.kind in ("scalar", "tensor") and each.name in written]
    spans = [node_span(document, index, written[name]) for name in operands]
    edits = [Edit(end, end, ".0") for start, end in spans if document.text[start:end].lstrip("-").isdigit()]
    yield Proposal("Write the integers as scalars", edits)


def _deduces_type(draft: Draft, call: Call) -> bool:
    """Whether a call deduces its type from arguments. In `constant(value = [1])`, the `<integer>` may be missing."""
    callee = None if call.generic else draft.analysis.definitions.callee(call.name.text)
    return callee is not None and callee.signature.generic


def _is_numbers(text: str) -> bool:
    """Whether it is signed numbers in brackets, with no arithmetic between them."""
    return not re.search(r"[^][(),\s\d.eE+-]|(?<![\d.])[eE]|[\d.)\]]\s*+[-+(\[]", text)
