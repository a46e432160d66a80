"""Judges demands in order, each under the assumptions and the demands before it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding, Need
from nnef_lsp._codes.symbols import CONDITIONAL_SHAPE, UNPROVED_SHAPE
from nnef_lsp._dims import (
    Always,
    Condition,
    Facts,
    Never,
    Poly,
    Requirement,
    Sometimes,
    TooComplex,
    Undecided,
    Verdict,
    all_of,
    at_least,
    evaluate,
    fixes_a_product,
    negate,
    postponable,
    show,
    solve,
    symbols_of,
)
from nnef_lsp._wording import listed_sizes

MOST_UNDECIDED = 8
"""Each undecided question costs the prover's whole work limit, so after these no more are put to it."""
_ADVICE_FOR_TRACT = (
    "tract loads only what it can prove for every size, and it reads no `#: assume`; "
    "build the condition into the inputs' shapes, as `8*H` does for `H % 8 == 0`"
)

Site = TypeVar("Site", bound=Hashable)


class Ruling(NamedTuple):
    """The decision on one demand: what to report, and whether it is assumed from here on or can never hold."""

    finding: Finding | None = None
    is_assumed: bool = False
    is_impossible: bool = False


class Judge:
    """Decides one demand after another. A demand that holds only for some sizes is assumed for those after it."""

    def __init__(
        self,
        facts: Facts,
        samples: Mapping[str, int] = MappingProxyType({}),
        tract_facts: Facts | None = None,
        tract_symbols: Collection[str] = (),
        data_symbols: Collection[str] = (),
    ) -> None:
        """`tract_facts` are those that tract itself reads, and `tract_symbols` the symbols that it sees.

        `data_symbols` stand for extents that the data decide.
        """
        self.facts = facts
        self.samples = samples
        self.tract_facts = tract_facts or facts
        self.tract_symbols = tract_symbols
        self.data_symbols = data_symbols
        self._settled: dict[Condition, Ruling] = {}
        self._warned: dict[Condition, tuple[Condition, Mapping[str, int]]] = {}
        """The demand and the witness behind each condition that a warning names."""
        self._undecided = 0
        self.is_postponed = False

    @classmethod
    def of_graph(cls, definitions: Definitions, samples: Mapping[str, int]) -> Judge:
        return cls(definitions.facts, samples, definitions.rule_facts, definitions.symbols, definitions.data_symbols)

    def rule_on(self, need: Need) -> Ruling:
        """Once the allowance has run out, no demand gets a finding: each ruling depends on those before it."""
        if not self.is_postponed:
            with postponable():
                return self._decide(need)
            self.is_postponed = True
        return Ruling()

    def _decide(self, need: Need) -> Ruling:
        condition = need.condition
        if settled := self._settled.get(condition):
            return settled
        if need.unless is not False and self.facts.quick(need.unless):
            return Ruling()
        is_for_tract = need.kind == "proof" and not symbols_of(condition).isdisjoint(self.tract_symbols)
        before = self.tract_facts if is_for_tract else self.facts
        verdict = self._verdict(before, condition)
        if isinstance(verdict, Never):
            return Ruling(self._never(need), is_impossible=True)
        if isinstance(verdict, Always):
            self._settled[condition] = Ruling()
            return Ruling()
        if not symbols_of(condition).isdisjoint(self.data_symbols):
            # Only a run can tell whether this holds, and it is no condition on the sizes that a user chooses.
            is_refused = is_for_tract and isinstance(verdict, Sometimes)
            return Ruling(_unprovable_count(need) if is_refused else None)
        shares_facts = self.tract_facts is self.facts
        self.facts = self.facts.assume(condition)
        self.tract_facts = self.facts if shares_facts else self.tract_facts.assume(condition)
        self._settled[condition] = Ruling(is_assumed=True)
        if not isinstance(verdict, Sometimes):
            message = f"could not decide whether {show(condition)} holds, so it is assumed"
            return Ruling(Finding(UNPROVED_SHAPE, message, need.finding.at, condition=condition), True)
        if need.kind == "size":
            return Ruling(is_assumed=True)
        return Ruling(self._sometimes(need, _telling_witness(before, need, verdict.witness), is_for_tract), True)

    def concluded(self, findings: Sequence[tuple[Site, Finding]], whole: str) -> list[tuple[Site, Finding]]:
        """After the last demand, rewords the findings to lead with the whole condition that the user has to meet.

        Each finding comes with its statement. `whole` names what has to fit: `the graph` or `the body`.
        """
        if not self.is_postponed:
            with postponable():
                causes = _causes([(site, each) for site, each in findings if self._is_unproved_for_tract(each)])
                return [(site, self._led(finding, causes, whole)) for site, finding in findings]
        return list(findings)

    def _is_unproved_for_tract(self, finding: Finding) -> bool:
        return finding.code is CONDITIONAL_SHAPE and finding.level == "error" and finding.condition in self._warned

    def _led(self, finding: Finding, causes: list[list[Condition]], whole: str) -> Finding:
        alone = finding.condition
        if alone is None or alone not in self._warned or finding.code is not CONDITIONAL_SHAPE:
            return finding
        is_error = finding.level == "error"
        cause = next(each for each in causes if alone in each) if is_error else [alone]
        overall = self._caused_by([self._warned[each][0] for each in cause])
        if overall == alone or evaluate(overall, self._warned[alone][1]) is True or isinstance(overall, bool):
            return finding
        finding = finding._replace(
            prefix=f"{whole} fits only if {show(overall)}: ",
            suffix=f"{finding.suffix} (this line alone needs {show(alone)})",
        )
        # Errors with one condition are reported as one.
        return finding._replace(condition=overall) if is_error else finding._replace(help=_advice(overall))

    def _verdict(self, facts: Facts, condition: Condition) -> Verdict:
        try:
            verdict = facts.judge(condition, self.samples) if self._undecided < MOST_UNDECIDED else Undecided()
        except TooComplex:
            verdict = Undecided()
        self._undecided += isinstance(verdict, Undecided)
        return verdict

    def _never(self, need: Need) -> Finding:
        reason = "no size fits"
        if self.facts.conditions and not isinstance(self._verdict(self._unassumed, need.condition), Never):
            earlier = [show(each.condition) for each in self._solved(symbols_of(need.condition))]
            reason = f"this needs {show(need.condition)}, but by here {' and '.join(earlier[:4])}"
        return need.finding._replace(suffix=f"; {reason}", condition=need.condition)

    def _sometimes(self, need: Need, witness: Mapping[str, int], is_for_tract: bool) -> Finding:
        caused = self._caused_by([need.condition])
        condition = need.condition if caused is True else caused
        self._warned[condition] = need.condition, witness
        point = listed_sizes(witness, sorted(_shown_symbols(need)))
        values = [evaluate(extent, witness) for extent in need.compared]
        if len(values) == 2 and None not in values:
            example = f"with {point} these are {values[0]} and {values[1]}"
        else:
            example = f"it fails with {point}"
        finding = need.finding._replace(
            code=CONDITIONAL_SHAPE,
            severity=None,
            prefix=f"fits only if {show(condition)}: ",
            suffix=f"; {example}",
            condition=condition,
            replacement=None,
        )
        if is_for_tract:
            return finding._replace(severity="error", help=_traced_size_advice(condition) or _ADVICE_FOR_TRACT)
        return finding._replace(help=_advice(condition))

    @property
    def _unassumed(self) -> Facts:
        return Facts(self.facts.least, self.facts.free)

    def _caused_by(self, demands: list[Condition]) -> Condition:
        """The conditions, among all that is assumed so far, to which some assumed demands contribute."""
        positions = set(map(self.facts.conditions.index, demands))
        solved = self._solved(frozenset().union(*map(symbols_of, demands)))
        return all_of([each.condition for each in solved if not positions.isdisjoint(each.sources)])

    def _solved(self, names: frozenset[str]) -> list[Requirement]:
        """What is assumed so far about some symbols, as people would write it."""
        conditions = self.facts.conditions
        solved = solve(conditions, self._unassumed, frozenset().union(*map(symbols_of, conditions)))
        return [each for each in solved if not symbols_of(each.condition).isdisjoint(names)]


def _causes(findings: list[tuple[Site, Finding]]) -> list[list[Condition]]:
    """The conditions of findings, in groups that have neither a symbol nor a statement in common."""
    groups: list[tuple[set[object], list[Condition]]] = []
    for site, finding in findings:
        assert finding.condition is not None
        links: set[object] = {site, *symbols_of(finding.condition)}
        conditions = [finding.condition]
        for group in [each for each in groups if not links.isdisjoint(each[0])]:
            groups.remove(group)
            links |= group[0]
            conditions += group[1]
        groups.append((links, conditions))
    return [conditions for _, conditions in groups]


def _unprovable_count(need: Need) -> Finding:
    return need.finding._replace(
        suffix=f"; the data decide whether {show(need.condition)}",
        replacement=None,
        help="tract loads only what it can prove for all data",
    )


def _advice(condition: Condition) -> str:
    assumption = f"write `#: assume {show(condition)}`"
    traced = _traced_size_advice(condition)
    return f"{traced}; otherwise {assumption}" if traced else f"if that is intended, {assumption}"


def _traced_size_advice(condition: Condition) -> str | None:
    """A condition that leaves only one size to a symbol, or to a product, mostly comes from a traced number."""
    facts = Facts(least=0).assume(condition)
    choices = {name: list(islice(chain(*facts.sizes_of(name)), 2)) for name in sorted(symbols_of(condition))}
    pinned = [name for name, sizes in choices.items() if len(sizes) == 1 and sizes != [0]]
    names = " and ".join(f"`{name}`" for name in (choices if fixes_a_product(condition) else pinned))
    return f"if an exporter traced a size into the graph, make that follow {names}" if names else None


def _shown_symbols(need: Need) -> frozenset[str]:
    return symbols_of(need.condition).union(*map(symbols_of, need.compared))


def _telling_witness(facts: Facts, need: Need, witness: Mapping[str, int]) -> Mapping[str, int]:
    """Sizes at which a demand fails and each compared extent has a value.

    Values above 1 are preferred, since a user who tries an extent of 1 with `--set` may see it pass by broadcasting.
    """
    varying = [extent for extent in need.compared if isinstance(extent, Poly)]
    if all((evaluate(extent, witness) or 0) >= 2 for extent in varying):
        return witness
    failing, names = facts.assume(negate(need.condition)), _shown_symbols(need)
    with suppress(TooComplex):
        for wish in (all_of([at_least(extent, 2) for extent in varying]), True):
            point = failing.assume(wish).example(names)
            if point is not None and evaluate(need.condition, point) is False:
                return point
    return witness
