"""Casts operands to an element type that their operation takes."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import add_extensions
from nnef_lsp._ops.names import CAST
from nnef_lsp._ops.registry import lookup
from nnef_lsp._wording import shortened

_LONGEST_NAME = 30


def add_cast(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Such a fix is never safe: a cast can round, and the wrong type may be a slip further up."""
    analysis, text = draft.analysis, draft.document.text
    cast = lookup(CAST, analysis.dialect.name)
    is_missing = cast is not None and cast.registry not in analysis.definitions.registries
    registry = [add_extensions(analysis, [f"tract_registry {cast.registry}"])] if cast and is_missing else []
    for to, spans in diagnostic.casts:
        edits = [Edit(start, end, f"{CAST}({text[start:end]}, to = '{to}')") for start, end in spans]
        names = dict.fromkeys(shortened(" ".join(text[start:end].split()), _LONGEST_NAME) for start, end in spans)
        is_elsewhere = draft.document.index_at(spans[0][0]) != draft.index_of(diagnostic)
        title = f"Cast {' and '.join(f'`{name}`' for name in names)} to `{to}`"
        yield Proposal(title + (" in the fragment" if is_elsewhere else ""), [*registry, *edits])
