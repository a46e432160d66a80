"""Casts operands to an element type that their operation takes."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.edits import Edit, node_span
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import add_extensions
from nnef_lsp._ops.element_types import F32, I64, TDIM, ElementType
from nnef_lsp._ops.names import CAST
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.taking import MASKED_SCORE
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Assignment, Call
from nnef_lsp._wording import shortened

_LONGEST_NAME = 30


def add_cast(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Such a fix is never safe: a cast can round, and the wrong type may be a slip further up."""
    analysis, text = draft.analysis, draft.document.text
    cast = lookup(CAST, analysis.dialect.name)
    is_missing = cast is not None and cast.registry not in analysis.definitions.registries
    registry = [add_extensions(analysis, [f"tract_registry {cast.registry}"])] if cast and is_missing else []
    index = draft.index_of(diagnostic)
    for to, spans, is_mask in diagnostic.casts:
        write = _as_added_mask if is_mask else _cast
        edits = [*registry, *(Edit(start, end, write(text[start:end], to)) for start, end in spans)]
        names = dict.fromkeys(shortened(" ".join(text[start:end].split()), _LONGEST_NAME) for start, end in spans)
        listed = " and ".join(f"`{name}`" for name in names)
        title = f"Make {listed} a mask of 0 and {MASKED_SCORE}" if is_mask else f"Cast {listed} to `{to}`"
        is_elsewhere = draft.document.index_at(spans[0][0]) != index
        yield Proposal(title + (" in the fragment" if is_elsewhere else ""), edits)
        if to == I64 and not is_elsewhere and (value := _value_of_tdim(draft, index)):
            # Nothing is lost on the way, and the statements below keep the type that they were written for.
            start, end = value
            back = [Edit(start, start, f"{CAST}("), Edit(end, end, f", to = '{TDIM}')")]
            yield Proposal(f"{title}, and the result back to `{TDIM}`", [*edits, *back])


def _cast(operand: str, to: ElementType) -> str:
    return f"{CAST}({operand}, to = '{to}')"


def _as_added_mask(flags: str, to: ElementType) -> str:
    mask = f"select({flags}, 0.0, {MASKED_SCORE})"
    return mask if to == F32 else _cast(mask, to)


def _value_of_tdim(draft: Draft, index: int) -> tuple[int, int] | None:
    """The span of a statement's call, if its only result is a `tdim`."""
    tree = draft.document.statements[index].form.tree
    if index not in draft.analysis.body or not isinstance(tree, Assignment) or not isinstance(tree.value, Call):
        return None
    dtypes = [value.dtype if isinstance(value, Tensor) else None for value in draft.analysis.outcome(index).values]
    return node_span(draft.document, index, tree.value) if dtypes == [TDIM] else None
