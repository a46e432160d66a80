"""Works out the sample sizes that a file's written extents give its symbols, and the valid sizes nearest to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from nnef_lsp._analysis.definitions.comment_values import condition_at
from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.outcomes import Order, Sample
from nnef_lsp._codes.symbols import SAMPLE_MISMATCH
from nnef_lsp._dims import Facts, all_of, bind, equal, postponable, show, symbols_of
from nnef_lsp._wording import listed_sizes

_MOST_LISTED = 4


def bind_samples(
    samples: Sequence[tuple[Order, Sample]], definitions: Definitions
) -> tuple[dict[str, int], list[tuple[Order, Finding]]]:
    """The size of each symbol that gives the written extents, or else a finding for the first that does not fit."""
    written = [sample for _, sample in samples]
    sizes = _bound(written, definitions.facts) if written else {}
    # Sizes from outside replace the samples, which then need not fit.
    if sizes is not None or definitions.settings.sizes or definitions.settings.shapes:
        return sizes or {}, []
    count = next(at for at in range(len(written)) if _bound(written[: at + 1], definitions.facts) is None)
    return {}, [(samples[count][0], _mismatch(written[:count], written[count], definitions))]


def failing_sizes(samples: Sequence[Sample], assumed: Facts, accepted: Facts) -> dict[str, int]:
    """Sizes that give the written extents, if the graph accepts no such sizes. Otherwise it is empty.

    An extent like `a + b` leaves a choice of sizes, and it is enough that the graph accepts one of them.
    """
    if not samples or accepted is assumed:
        return {}
    written = all_of([equal(sample.extent, sample.number) for sample in samples])
    if accepted.assume(written).consistent() is not False:
        return {}
    return assumed.assume(written).example({name for each in samples for name in symbols_of(each.extent)}) or {}


def _bound(samples: Sequence[Sample], facts: Facts) -> dict[str, int] | None:
    return bind([(sample.extent, sample.number) for sample in samples], facts)


def _mismatch(earlier: list[Sample], sample: Sample, definitions: Definitions) -> Finding:
    names, unassumed = symbols_of(sample.extent), Facts(definitions.dialect.least_size)
    sizes = _bound([*earlier, sample], unassumed)
    if sizes is None:
        message = f"the written extent {sample.number} cannot be {show(sample.extent)}"
        return Finding(SAMPLE_MISMATCH, f"{message}, {_obstacle(earlier, sample, unassumed)}", sample.span)
    broken = definitions.assumptions_about(names)[:_MOST_LISTED]
    given = listed_sizes(sizes, sorted(names)) or f"{show(sample.extent)} = {sample.number}"
    conditions = " and ".join(show(each.condition) for each in broken)
    return Finding(
        SAMPLE_MISMATCH,
        f"the written shape has {given}, but it is assumed that {conditions}",
        sample.span,
        help=nearest_sizes(definitions.facts, sizes),
        related=tuple(each.place for each in broken),
    )


def _obstacle(earlier: list[Sample], sample: Sample, facts: Facts) -> str:
    if _bound([sample], facts) is None:
        return f"as a symbol is a whole number from {facts.least} up"
    known = listed_sizes(_bound(earlier, facts) or {}, sorted(symbols_of(sample.extent)))
    return f"as earlier extents make {known}" if known else "given the extents written before it"


def nearest_sizes(accepted: Facts, sizes: Mapping[str, int]) -> str:
    """Advice that names, for each symbol whose size does not fit, the nearest sizes that do."""
    with postponable():
        return _advice_on_sizes(accepted, sizes)
    return ""


def _advice_on_sizes(accepted: Facts, sizes: Mapping[str, int]) -> str:
    unassumed = Facts(accepted.least)
    failing = {name for name, size in sizes.items() if size < accepted.least}
    for condition in accepted.conditions:
        if unassumed.assume(condition_at(condition, sizes)).consistent() is False:
            failing |= symbols_of(condition)
    advice = []
    for name in [name for name in sizes if name in failing][:_MOST_LISTED]:
        others = {other: size for other, size in sizes.items() if other != name}
        found = [str(size) for size in accepted.nearest(name, sizes[name], others) if size is not None]
        if found:
            which = "sizes that fit are" if len(found) == 2 else "size that fits is"
            advice.append(f"for {name} = {sizes[name]}, the nearest {which} {' and '.join(found)}")
    return "; ".join(advice)
