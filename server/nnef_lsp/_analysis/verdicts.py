"""Judges demands in order, each under the assumptions and the demands before it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding, Need
from nnef_lsp._analysis.formulas import condition_at
from nnef_lsp._codes.symbols import CONDITIONAL_SHAPE, UNPROVED_SHAPE
from nnef_lsp._dims import (
    Always,
    Condition,
    Facts,
    Never,
    Requirement,
    Sometimes,
    TooComplex,
    Undecided,
    Verdict,
    all_of,
    evaluate,
    show,
    solve,
    symbols_of,
)

MOST_UNDECIDED = 8
"""Each undecided question costs the prover's whole work limit, so after these no more are put to it."""


class Ruling(NamedTuple):
    finding: Finding | None = None
    is_assumed: bool = False
    is_impossible: bool = False


class Judge:
    def __init__(
        self,
        facts: Facts,
        samples: Mapping[str, int] = MappingProxyType({}),
        tract_facts: Facts | None = None,
        tract_symbols: Collection[str] = (),
    ) -> None:
        """`tract_facts` are those that tract itself reads, and `tract_symbols` the symbols that it sees."""
        self.facts = facts
        self.samples = samples
        self.tract_facts = tract_facts or facts
        self.tract_symbols = tract_symbols
        self.fails_at_samples = False
        self._assumptions = facts
        self._settled: dict[Condition, Ruling] = {}
        self._undecided = 0

    def rule_on(self, need: Need) -> Ruling:
        condition = need.condition
        if settled := self._settled.get(condition):
            return settled
        if need.unless is not False and self.facts.quick(need.unless):
            return Ruling()
        if self.samples and not self.fails_at_samples:
            self.fails_at_samples = self._assumptions.quick(condition_at(condition, self.samples)) is False
        is_for_tract = need.kind == "proof" and not symbols_of(condition).isdisjoint(self.tract_symbols)
        verdict = self._verdict(self.tract_facts if is_for_tract else self.facts, condition)
        if isinstance(verdict, Never):
            return Ruling(self._never(need), is_impossible=True)
        if isinstance(verdict, Always):
            self._settled[condition] = Ruling()
            return Ruling()
        shares_facts = self.tract_facts is self.facts
        self.facts = self.facts.assume(condition)
        self.tract_facts = self.facts if shares_facts else self.tract_facts.assume(condition)
        self._settled[condition] = Ruling(is_assumed=True)
        if not isinstance(verdict, Sometimes):
            message = f"could not decide whether {show(condition)} holds, so it is assumed"
            return Ruling(Finding(UNPROVED_SHAPE, message, need.finding.at, condition=condition), True)
        return Ruling(None if need.kind == "size" else self._sometimes(need, verdict.witness, is_for_tract), True)

    def _verdict(self, facts: Facts, condition: Condition) -> Verdict:
        try:
            verdict = facts.judge(condition, self.samples) if self._undecided < MOST_UNDECIDED else Undecided()
        except TooComplex:
            verdict = Undecided()
        self._undecided += isinstance(verdict, Undecided)
        return verdict

    def _never(self, need: Need) -> Finding:
        names = symbols_of(need.condition)
        reason = "no size fits"
        if self.facts.conditions and not isinstance(
            Facts(self.facts.least, self.facts.free).judge(need.condition), Never
        ):
            earlier = [show(each.condition) for each in self._solved(self.facts.conditions, names)]
            reason = f"this needs {show(need.condition)}, but by here {' and '.join(earlier[:4])}"
        return need.finding._replace(verdict=("", f"; {reason}"), condition=need.condition)

    def _sometimes(self, need: Need, witness: Mapping[str, int], is_for_tract: bool) -> Finding:
        names = symbols_of(need.condition)
        conditions = (*[each for each in self.facts.conditions if each is not need.condition], need.condition)
        caused = [each.condition for each in self._solved(conditions, names) if len(conditions) - 1 in each.sources]
        condition = all_of(caused) if caused else need.condition
        shown = names.union(*map(symbols_of, need.compared))
        point = ", ".join(f"{name} = {witness[name]}" for name in sorted(shown) if name in witness)
        values = [evaluate(extent, witness) for extent in need.compared]
        if len(values) == 2 and None not in values:
            example = f"with {point} these are {values[0]} and {values[1]}"
        else:
            example = f"it fails with {point}"
        finding = need.finding._replace(
            code=CONDITIONAL_SHAPE,
            severity=None,
            verdict=(f"fits only if {show(condition)}: ", f"; {example}"),
            condition=condition,
            replacement=None,
            help=f"if that is intended, write `#: assume {show(condition)}`",
        )
        if is_for_tract:
            advice = "tract loads only what it can prove for every size, and it reads no `#: assume`"
            return finding._replace(severity="error", help=advice)
        return finding

    def _solved(self, conditions: tuple[Condition, ...], names: frozenset[str]) -> list[Requirement]:
        """The conditions on some symbols, as people would write them."""
        every = names.union(*map(symbols_of, conditions))
        solved = solve(conditions, Facts(self.facts.least, self.facts.free), every)
        return [each for each in solved if not symbols_of(each.condition).isdisjoint(names)]
