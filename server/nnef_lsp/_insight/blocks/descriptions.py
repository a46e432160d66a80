"""Says in a few words what some computations do, for a block whose name the file does not show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nnef_lsp._insight.blocks.flow import Computation

SQUEEZE_EXCITE = "squeeze-excite"
_MOST_WORDS = 3


def described(members: Sequence[Computation]) -> str:
    """Such as `conv, relu`, `3×conv` or `attention`. Of many operations it names the layers, or else the first few."""
    if len(members) == 1 and members[0].is_layer and members[0].family != "attention":
        return _word(members[0])
    essential = [each for each in members if not each.is_layout] or members
    layers = [each for each in essential if each.is_layer]
    if attention(members):
        return "attention"
    if not layers and not any(each.on_data for each in members) and (tables := _tables(members)):
        return tables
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
    return (
        computation.operation.removeprefix("tract_core_").removeprefix("tract_transformers_").strip("<>") or "unknown"
    )


def _tables(members: Sequence[Computation]) -> str:
    """What some computations beside the model's data are for, if that is plain."""
    has_waves = len({each.operation for each in members if each.landmark == "wave"}) > 1
    has_flags = any(result.inferred.type == "logical" for each in members for result in each.results)
    return ", ".join(["sin, cos"] * has_waves + ["mask"] * has_flags)


def _is_norm(members: Sequence[Computation]) -> bool:
    """Whether they only divide by the root of a mean, with arithmetic around that, as a layer norm written out does."""
    families = {each.family for each in members}
    return families == {"reduction", "elementwise"} and any(each.landmark == "root" for each in members)


def attention(members: Sequence[Computation]) -> list[Computation]:
    """The first that is attention, or the first path from a product of computed tensors, by a softmax, to another."""
    paths: dict[Computation, list[Computation]] = {}
    for each in members:
        if each.family == "attention" and each.is_layer:
            return [each]
        path = next((paths[source] for source in each.sources if source in paths), None)
        if each.family == "product" and len(each.sources) == 2 and not each.weights:
            if path and any(step.traits.landmark == "softmax" for earlier in path for step in earlier.steps):
                return [*path, each]
            paths[each] = [each]
        elif path and not each.is_layer:
            path.append(each)
            paths[each] = path
    return []
