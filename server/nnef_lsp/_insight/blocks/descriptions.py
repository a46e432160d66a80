"""Says in a few words what some computations do, for a block whose name the file does not show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nnef_lsp._insight.blocks.flow import Computation

_MOST_WORDS = 3


def described(members: Sequence[Computation]) -> str:
    """Such as `conv, relu`, `3×conv` or `attention`. Of many operations it names the layers, or else the first few."""
    essential = [each for each in members if not each.is_layout] or members
    layers = [each for each in essential if each.is_layer]
    if _has_attention(essential):
        return "attention"
    if len(layers) in (2, 3) and all(each.weights and each.family == "product" for each in layers):
        return "mlp"
    words = Counter(map(_word, essential))
    if not layers and len(words) > _MOST_WORDS and _is_norm(essential):
        return "norm"
    if layers and (len(layers) > 1 or len(words) > _MOST_WORDS):
        words = Counter(_word(each) for each in essential if each.is_layer or each.family in ("pool", "resampling"))
    parts = [word if count == 1 or not layers else f"{count}×{word}" for word, count in words.items()]
    return ", ".join(parts if len(parts) <= _MOST_WORDS else [*parts[:_MOST_WORDS], "…"])


def _word(computation: Computation) -> str:
    if computation.is_layer and computation.family == "indexing":
        return "embedding"
    return computation.operation.removeprefix("tract_core_").strip("<>") or "unknown"


def _is_norm(members: Sequence[Computation]) -> bool:
    """Whether they only divide by the root of a mean, with arithmetic around that, as a layer norm written out does."""
    families = {each.family for each in members}
    return families == {"reduction", "elementwise"} and any(each.operation.endswith("sqrt") for each in members)


def _has_attention(members: Sequence[Computation]) -> bool:
    """Whether one of them is attention, or two products of computed tensors have a softmax between them."""
    products, is_normalised = 0, False
    for each in members:
        if each.family == "attention":
            return True
        if each.family == "product" and len(each.sources) == 2 and not each.weights:
            if is_normalised:
                return True
            products += 1
        is_normalised = is_normalised or (products > 0 and "softmax" in each.operation)
    return False
