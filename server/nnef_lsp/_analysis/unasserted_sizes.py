"""Finds the least sizes that a file has to assert before tract loads it.

To us, `x[:, :1]` has the extent 1, and `S >= 1` joins the accepted sizes. tract knows only the file's assertions, so
its extent is `min(S, 1)`. That harms nothing until a call such as `squeeze` makes tract prove something of it. To find
these calls, the text is analysed again with the clamps left in. tract cannot prove what fails at some size there.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding, Need
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.outcomes import Order
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT
from nnef_lsp._codes.shapes import INVALID_SLICE
from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import (
    Always,
    Condition,
    Facts,
    Sometimes,
    TooComplex,
    all_of,
    at_least,
    equal,
    evaluate,
    postponable,
    symbol,
    symbols_of,
)
from nnef_lsp._ops.dialect import AS_OLDER_TRACT_LOADS, AS_TRACT_LOADS, Dialect
from nnef_lsp._ops.releases import RELEASES, Releases, before, since, tract_named

_NEWER, _OLDER = since("0.23"), before("0.23")


class _Lack(NamedTuple):
    """The least size that has to be asserted of a symbol, and the first demand that needs so much."""

    size: int
    statement: int
    need: Need


def unasserted_sizes(analysis: Inference, read_as: Callable[[Dialect], Inference]) -> list[tuple[int, Finding]]:
    """One finding for each assertion that the file lacks. `read_as` analyses the same text in another dialect."""
    found = []
    with postponable(), suppress(TooComplex):
        if not (least := least_sizes_of_slices(analysis)):
            return []
        newer = _lacks(analysis, read_as(AS_TRACT_LOADS), least) if _drops_a_clamp(analysis) else {}
        asks_older = newer or analysis.settings.minds_older_releases
        older = _lacks(analysis, read_as(AS_OLDER_TRACT_LOADS), least) if asks_older else {}
        for name, lack in newer.items():
            is_common = name in older and older[name].size == lack.size
            found.append(_finding(name, lack, RELEASES if is_common else _NEWER))
            if is_common:
                del older[name]
        found += [_finding(name, lack, _OLDER) for name, lack in older.items()]
    return found


def least_sizes_of_slices(analysis: Inference) -> dict[str, int]:
    """The least accepted size of each symbol that a slice depends on, where the assertions let it be smaller.

    Most files have none, and are spared the second analysis.
    """
    definitions = analysis.definitions
    # tract also takes an extent that is the same in each scenario, and the analysis does not follow scenarios.
    if any(assertion.scenario for assertion in definitions.preamble.assertions):
        return {}
    least = {name: _least(analysis.accepted, name) for name in definitions.symbols}
    unasserted = [name for name, size in least.items() if size > _least(definitions.rule_facts, name)]
    if not unasserted:
        return {}
    of_slices = {need.condition for _, need in _needs(analysis) if need.finding.code is INVALID_SLICE}
    sliced = frozenset[str]().union(*map(symbols_of, of_slices))
    return {name: least[name] for name in unasserted if name in sliced}


def _least(facts: Facts, name: str) -> int:
    return facts.bounds(symbol(name))[0] or 0


def _needs(analysis: Inference) -> Iterator[tuple[Order, Need]]:
    """Python sees only the statements that demand anything."""
    outcomes = analysis.graph.outcomes
    needy = compress(outcomes, map(attrgetter("needs"), outcomes.values()))
    return ((order, need) for order in sorted(needy) for need in outcomes[order].needs)


def _drops_a_clamp(analysis: Inference) -> bool:
    findings = (need.finding for _, need in _needs(analysis))
    return any((each.inner.finding if each.inner else each).cause == "dropped-clamp" for each in findings)


def _lacks(analysis: Inference, as_loaded: Inference, least: Mapping[str, int]) -> dict[str, _Lack]:
    found: dict[str, _Lack] = {}
    # What the plain extents demand too does not come from a clamp.
    seen = {need.condition for _, need in _needs(analysis) if need.kind == "proof"}
    for order, need in _needs(as_loaded):
        if need.kind == "proof" and need.condition not in seen:
            seen.add(need.condition)
            for name, size in _cure(need.condition, analysis.definitions.rule_facts, least).items():
                if name not in found or size > found[name].size:
                    found[name] = _Lack(size, as_loaded.graph.index_of(order), need)
    return found


def _cure(condition: Condition, asserted: Facts, least: Mapping[str, int]) -> dict[str, int]:
    """The smallest sizes, up to `least`, from which on a condition holds. It is empty unless the condition fails."""

    def holds_from(sizes: Mapping[str, int]) -> bool | None:
        return _holds(condition, asserted.assume(all_of([at_least(symbol(name), sizes[name]) for name in sizes])))

    def smallest(name: str) -> int:
        return bisect_left(range(cure[name]), True, key=lambda size: bool(holds_from(cure | {name: size})))

    cure = {name: least[name] for name in sorted(symbols_of(condition)) if name in least}
    if not cure or holds_from({}) is not False or not holds_from(cure):
        return {}
    for name in cure:
        cure[name] = smallest(name)
    return {name: size for name, size in cure.items() if size > _least(asserted, name)}


def _holds(condition: Condition, facts: Facts) -> bool | None:
    """Whether a condition holds at every size, or None if that is not known."""
    verdict = facts.judge(condition)
    if not isinstance(verdict, Always):
        return False if isinstance(verdict, Sometimes) else None
    # The export of `expand` divides by the clamped extent, and the prover passes over a size at which that is 0.
    names = symbols_of(condition)
    smallest = facts.assume(all_of([equal(symbol(name), _least(facts, name)) for name in sorted(names)])).example(names)
    return smallest is None or evaluate(condition, smallest) is True


def _finding(name: str, lack: _Lack, releases: Releases) -> tuple[int, Finding]:
    """It is a warning, since the meaning of the file is plain."""
    reader = "tract" if releases == RELEASES else tract_named(releases)
    extension = f"tract_assert {name} >= {lack.size}"
    return lack.statement, lack.need.finding._replace(
        code=NEEDS_NEWER_TRACT if releases == _OLDER else REFUSED_BY_TRACT,
        severity="warning",
        prefix=f"{reader} cannot load this without `extension {extension};`: to tract, ",
        help="add that line: tract clamps an earlier slice to its axis unless it is told that the axis is long enough",
        replacement=None,
        extension=extension,
        refused_by=releases,
    )
