"""Which fixes are tried for which diagnostic, in the order in which they are offered."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.fixes.assumptions import assume
from nnef_lsp._ide.fixes.bodies import fault_in_body
from nnef_lsp._ide.fixes.casts import add_cast
from nnef_lsp._ide.fixes.extensions import add_missing_extension, add_version, mark_as_tract
from nnef_lsp._ide.fixes.ignoring import ignore
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.fixes.punctuation import insert_punctuation
from nnef_lsp._ide.fixes.scalars import write_as_scalar, write_operands_as_scalars
from nnef_lsp._ide.fixes.slices import count_from_start
from nnef_lsp._ide.fixes.spelling import respell, respell_result, respell_string, use_replacement
from nnef_lsp._ide.fixes.traced import follow_input
from nnef_lsp._ide.fixes.tract_inputs import rewrite_inputs
from nnef_lsp._ide.fixes.unbound import declare_symbols
from nnef_lsp._ide.fixes.vectors import realign
from nnef_lsp._ide.trials import Draft

Fix = Callable[[Draft, Diagnostic], Iterator[Proposal]]

FIXES: dict[str, tuple[Fix, ...]] = {
    "syntax-error": (insert_punctuation,),
    "invalid-document": (add_version,),
    "missing-extension": (add_missing_extension,),
    "missing-registry": (add_missing_extension,),
    "tract-dialect": (mark_as_tract,),
    "undefined-name": (declare_symbols, respell),
    "unknown-operation": (respell,),
    "unknown-argument": (respell,),
    "invalid-scan": (respell,),
    "invalid-quantization": (respell,),
    "invalid-comment": (respell,),
    "unused-ignore": (respell,),
    "unassigned-result": (respell_result,),
    "invalid-argument": (respell_string,),
    "refused-by-tract": (respell_string, add_missing_extension),
    "type-mismatch": (write_as_scalar,),
    "mixed-element-types": (write_as_scalar, write_operands_as_scalars, add_cast),
    "unsupported-element-type": (write_as_scalar, write_operands_as_scalars, add_cast),
    "needs-newer-tract": (add_cast, add_missing_extension),
    "traced-size": (follow_input,),
    "fragile-slice": (count_from_start,),
    "shape-mismatch": (realign, follow_input),
    "rank-mismatch": (realign,),
    "vector-on-batch-axis": (realign,),
    "reshape-count": (follow_input,),
    "reshape-remainder": (follow_input,),
    "conditional-shape": (follow_input, rewrite_inputs, assume),
    "unproved-shape": (assume,),
}
_IN_QUANT = (insert_punctuation, respell, write_as_scalar)
_IN_BODY = (respell_string, write_as_scalar, write_operands_as_scalars)
_SOMETIMES_SAFE = (insert_punctuation, add_missing_extension, write_as_scalar)


def proposals(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    fixes = [fix for fix in FIXES.get(diagnostic.code.name, ()) if fix in _IN_QUANT or not diagnostic.in_quant]
    attempts = [(fix, diagnostic) for fix in (use_replacement, *fixes)]
    if inner := fault_in_body(draft, diagnostic):
        attempts += [(fix, inner) for fix in (use_replacement, *(fix for fix in fixes if fix in _IN_BODY))]
    for fix, fault in (*attempts, (ignore, diagnostic)):
        yield from (each._replace(safe=each.safe and fault is diagnostic) for each in fix(draft, fault) if each.edits)


def safe_proposal(draft: Draft, diagnostic: Diagnostic) -> Proposal | None:
    """The first safe fix that is proposed for a diagnostic. No trial has confirmed it yet."""
    fixes = [fix for fix in FIXES.get(diagnostic.code.name, ()) if fix in _SOMETIMES_SAFE]
    return next((each for fix in (use_replacement, *fixes) for each in fix(draft, diagnostic) if each.safe), None)
