"""The sizes to run at: those that are set, then those of the arrays, then the samples, then small ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from nnef_lsp._analysis import Analysis, reanalyse
from nnef_lsp._codes.run import FAILED_OPERATION
from nnef_lsp._dims import Dim, Facts, bind, equal, evaluate, show_shape, symbol
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import OtherShape, Refusal, Remedy, RunFault
from nnef_lsp._wording import listed_sizes, quoted_names

_LEAST_CHOSEN = 2
"""An extent of 1 broadcasts, and so would hide a mismatch."""


def bound_by(analysis: Analysis, arrays: Mapping[str, Array]) -> dict[str, int]:
    """The sizes that the shapes of some input arrays give the symbols."""
    equations: list[tuple[Dim, int]] = []
    sizes: dict[str, int] = {}
    for name, array in arrays.items():
        tensor = analysis.assigned(analysis.inputs[name])[name]
        if tensor.shape is None:
            continue
        own = list(zip(tensor.shape, array.shape, strict=False))
        equations += own
        found = _solution(analysis, equations) if len(tensor.shape) == array.ndim else None
        if found is None:
            reason = f"the array for `{name}` is {list(array.shape)}, but the graph takes {show_shape(tensor.shape)}"
            if len(tensor.shape) == array.ndim and _solution(analysis, own) is not None:
                raise Refusal(f"{reason}, and the arrays before it give {listed_sizes(sizes)}")
            if analysis.settings.sizes:
                raise Refusal(f"{reason} with {listed_sizes(analysis.settings.sizes)}")
            if Counter(array.shape) == Counter(tensor.shape):
                raise Refusal(f"{reason}; it has those extents in another order, so it may need a transpose")
            is_fixed = len(tensor.shape) == array.ndim and all(isinstance(extent, int) for extent in tensor.shape)
            raise Refusal(reason, OtherShape(name, array.shape) if is_fixed else None)
        sizes = found
    return sizes


def _solution(analysis: Analysis, equations: list[tuple[Dim, int]]) -> dict[str, int] | None:
    if all(isinstance(extent, int) for extent, _ in equations):
        return {} if all(extent == number for extent, number in equations) else None
    # Sizes that break an assumption are bound all the same: the analysis then says which, on its line.
    return bind(equations, Facts(analysis.dialect.least_size))


def choices(analysis: Analysis, bound: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """Yields different sizes for all the free symbols, until no more are found that the graph accepts."""
    free = [name for name in analysis.symbols if name not in bound]
    if not free or analysis.has_errors:  # An invalid graph is not run, and its errors are best told in symbols.
        yield dict(bound)
        return
    facts = analysis.accepted
    for name, size in bound.items():
        facts = facts.assume(equal(symbol(name), size))
    # If each symbol has a different size, a graph that confuses two axes fails instead of passing by luck.
    preferred = {name: _LEAST_CHOSEN + position for position, name in enumerate(free)} | analysis.samples
    earlier: list[dict[str, int]] = []
    while (found := facts.example(free, preferred, _LEAST_CHOSEN, earlier)) is not None:
        yield {**bound, **found}
        earlier.append(found)
        preferred = {name: _next_size(facts, name, found) for name in free}
    if not earlier:
        given = f" beside {listed_sizes(bound)}" if bound else ""
        raise Refusal(f"no sizes that the graph accepts were found for {quoted_names(free)}{given}", Remedy.GIVE_SIZES)


def _next_size(facts: Facts, name: str, sizes: Mapping[str, int]) -> int:
    smaller, larger = facts.nearest(name, sizes[name], {})
    return larger if larger is not None else sizes[name] if smaller is None else smaller


def at_sizes(analysis: Analysis, sizes: Mapping[str, int]) -> Analysis:
    settings = analysis.settings
    return reanalyse(analysis, settings._replace(sizes={**settings.sizes, **sizes})) if sizes else analysis


def wrong_formulas(analysis: Analysis, sizes: Mapping[str, int], real: Mapping[str, tuple[int, ...]]) -> list[RunFault]:
    """The first tensor whose formula does not give its real shape. Formulas hold only at sizes that are accepted."""
    if analysis.has_errors or not all(evaluate(condition, sizes) for condition in analysis.accepted.conditions):
        return []
    for name, tensor in analysis.tensors():
        statement, shape = analysis.definition(name), real.get(name)
        if tensor.shape is None or statement is None or shape is None:
            continue
        values = [evaluate(extent, sizes) for extent in tensor.shape]
        if len(values) != len(shape) or any(value not in (None, it) for value, it in zip(values, shape, strict=True)):
            inferred = f"{show_shape(tensor.shape)} was inferred"
            message = f"`{name}` came out as {list(shape)} with {listed_sizes(sizes)}, but {inferred}"
            return [RunFault(FAILED_OPERATION, statement, message)]
    return []
