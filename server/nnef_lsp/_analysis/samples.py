"""Sample sizes: the values that a file's written extents give its symbols. And the sizes nearest to ones that fail."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis.definitions import Definitions
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.formulas import condition_at
from nnef_lsp._analysis.state import Order, Outcome
from nnef_lsp._codes.symbols import SAMPLE_MISMATCH
from nnef_lsp._dims import Dim, Facts, bind, show, symbols_of


def bind_samples(
    declarations: list[tuple[Order, Outcome]], definitions: Definitions
) -> tuple[dict[str, int], list[tuple[Order, Finding]]]:
    equations = [equation for _, outcome in declarations for equation in outcome.samples]
    samples = bind(equations, definitions.facts) if equations else {}
    # Sizes from outside replace the samples, which then need not fit.
    if samples is not None or definitions.settings.sizes or definitions.settings.shapes:
        return samples or {}, []
    earlier: list[tuple[Dim, int]] = []
    for order, outcome in declarations:
        for equation in outcome.samples:
            if bind([*earlier, equation], definitions.facts) is None:
                return {}, [(order, _mismatch(earlier, equation, definitions))]
            earlier.append(equation)
    return {}, []


def _mismatch(earlier: list[tuple[Dim, int]], equation: tuple[Dim, int], definitions: Definitions) -> Finding:
    formula, number = equation
    unassumed = Facts(definitions.dialect.least_size)
    sizes = bind([*earlier, equation], unassumed)
    if sizes is None:
        known = {name: size for name, size in (bind(earlier, unassumed) or {}).items() if name in symbols_of(formula)}
        reason = f", as earlier extents make {_listed(known)}" if known else ""
        return Finding(SAMPLE_MISMATCH, f"the written extent {number} cannot be {show(formula)}{reason}")
    named = {name: sizes[name] for name in sorted(symbols_of(formula)) if name in sizes}
    broken = [
        each for each in definitions.assumptions if not symbols_of(each.condition).isdisjoint(symbols_of(formula))
    ]
    conditions = " and ".join(show(each.condition) for each in broken[:4])
    given = _listed(named) or f"{show(formula)} = {number}"
    return Finding(
        SAMPLE_MISMATCH,
        f"the written shape has {given}, but it is assumed that {conditions}",
        help=nearest_sizes(definitions.facts, sizes),
        related=tuple(each.place for each in broken[:4]),
    )


def _listed(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {size}" for name, size in sizes.items())


def nearest_sizes(accepted: Facts, sizes: Mapping[str, int]) -> str:
    """For each symbol whose size does not fit, the nearest that do."""
    unassumed = Facts(accepted.least)
    failing = [
        each for each in accepted.conditions if unassumed.assume(condition_at(each, sizes)).consistent() is False
    ]
    advice = []
    for name in (name for name in sizes if any(name in symbols_of(each) for each in failing)):
        others = {other: size for other, size in sizes.items() if other != name}
        found = [str(size) for size in accepted.nearest(name, sizes[name], others) if size not in (None, sizes[name])]
        if found:
            which = "sizes that fit are" if len(found) == 2 else "size that fits is"
            advice.append(f"for {name} = {sizes[name]}, the nearest {which} {' and '.join(found)}")
    return "; ".join(advice[:4])
