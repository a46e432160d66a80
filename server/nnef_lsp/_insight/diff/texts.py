"""What cannot be expanded is compared by its text: opaque statements, and the fragments that quantise."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._syntax.statement import Statement, code_tokens


def text_without_names(statements: Sequence[Statement]) -> tuple[str | int, ...]:
    """Their tokens, without comments. Tensors are numbered in the order in which they are first named."""
    names = {name for each in statements for name in (*each.read_names, *each.assigned_names)}
    numbers: dict[str, int] = {}
    tokens = [token.text for each in statements for token in code_tokens(each.text)]
    return tuple([numbers.setdefault(token, len(numbers)) if token in names else token for token in tokens])


def fragment_texts(graph: LoweredGraph, called: Iterable[str]) -> Hashable:
    """Of all the file's fragments that these calls reach."""
    if (definitions := graph.definitions) is None:
        return frozenset()
    reached = (definitions.fragments[name] for name in definitions.reached_from(called))
    return frozenset(text_without_names(fragment.statements) for fragment in reached)
