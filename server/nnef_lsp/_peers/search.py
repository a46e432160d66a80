"""Finds the first statement at which a runtime fails, and a small part that shows it, by halving.

The first search loads ever better guesses at how much of the model's start is sound. The second feeds our own values to
ever more of the statements that lead to the culprit. Each takes a number of loads that is logarithmic in the length.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nnef_lsp._ir.cutting import Assigned, Cut, CutError, Cutter
from nnef_lsp._peers.probes import Probe, Prober
from nnef_lsp._runtime.preflight import is_source

_MOST_SKIPS = 4


class Culprit(NamedTuple):
    """The last statement of the shortest start of the model that fails."""

    statement: int
    earliest: int
    """An earlier one if the model could not be cut between the two, so that any from there on may be responsible."""
    is_first: bool
    """Whether no part of the model was seen to work."""
    probe: Probe
    """The smallest part that fails in that way."""
    is_extractable: bool
    """Whether `extract`, given the edges of that part, writes exactly it."""
    helper: int | None
    """If the statement does not fail alone on our values, the first of the computations that it needs before it."""


def find_culprit(prober: Prober, whole: Probe) -> Culprit | None:
    """None if the model fails only as it is stored, and not when its statements are written out."""
    cutter, compares = prober.cutter, whole.answer.ending == "done"
    order = whole.cut.statements
    if compares:
        order = cutter.needed_by((end.statement for end in whole.differing), (), ()).statements
    found = _shortest_failing_start(prober, order, compares)
    if found is None:
        return None
    sound, length, start = found
    suspects = order[sound:length]
    ends = start.differing or cutter.results_of(suspects)
    smallest = _smallest_part(prober, start, suspects, ends, compares) if ends else None
    probe = smallest or start
    helpers = [index for index in _computations(cutter, probe.cut) if index < suspects[0]] if smallest else []
    return Culprit(suspects[-1], suspects[0], sound == 0, probe, smallest is not None, next(iter(helpers), None))


def _shortest_failing_start(prober: Prober, order: Sequence[int], compares: bool) -> tuple[int, int, Probe] | None:
    """The length of the longest start that works, and that of the shortest that fails with its probe."""
    sound, failing, skips = 0, None, 0
    lengths = list(range(1, len(order) + 1))
    while lengths and skips <= _MOST_SKIPS:
        length = lengths.pop(len(lengths) // 2)
        probe = _tried(prober, _start(prober.cutter, order[:length]), compares)
        if probe is None:
            skips += 1
        elif probe.fails:
            failing, lengths = (length, probe), [each for each in lengths if each < length]
        else:
            sound, lengths = length, [each for each in lengths if each > length]
    if failing is None and sound < len(order):
        raise CutError("its parts cannot be written or run on their own")
    return (sound, *failing) if failing else None


def _start(cutter: Cutter, statements: Sequence[int]) -> Cut:
    """Its outputs are all that it computes for the rest of the model, but for arithmetic on extents."""
    results = cutter.results_of(statements)

    def is_computed(each: Assigned) -> bool:
        ref = cutter.tensors[each]
        return each in cutter.activations or (
            ref.inferred.type == "scalar" and not is_source(cutter.lowered.producers[ref])
        )

    return cutter.needed_by(statements, (), list(filter(is_computed, results)) or results[-1:])


def _tried(prober: Prober, cut: Cut, compares: bool) -> Probe | None:
    """None if the part says nothing: it cannot be written, or it is refused although the whole model runs."""
    try:
        probe = prober.try_part(cut, compares=compares) if cut.ends else None
    except CutError:
        return None
    return None if probe and compares and probe.answer.ending != "done" else probe


def _computations(cutter: Cutter, cut: Cut) -> list[int]:
    return sorted({each.statement for each in cutter.activations}.intersection(cut.statements))


def _smallest_part(
    prober: Prober, start: Probe, suspects: Sequence[int], ends: Sequence[Assigned], compares: bool
) -> Probe | None:
    """Doubles the number of computations before the suspects until the failure shows, and then halves the gap."""
    cutter = prober.cutter
    needed = cutter.needed_by((end.statement for end in ends), (), ends)
    before = [index for index in _computations(cutter, needed) if index < suspects[0]]

    def failure_with(count: int) -> Probe | None:
        chosen = {*before[len(before) - count :], *suspects}
        starts = {each for each in cutter.activations if each.statement not in chosen}
        return failure_of(cutter.from_any(starts, ends))

    def failure_of(cut: Cut) -> Probe | None:
        probe = _tried(prober, cut, compares)
        return probe if probe and probe.fails and _kind_of_failure(probe) == _kind_of_failure(start) else None

    too_few, count = -1, 0
    while (found := failure_with(count)) is None:
        if count == len(before):
            # The failure needs other outputs beside the culprit's, as one of an optimiser may.
            return failure_of(cutter.from_any(set(), start.cut.ends))
        too_few, count = count, min(len(before), 2 * count + 1)
    while count - too_few > 1:
        middle = (count + too_few) // 2
        if smaller := failure_with(middle):
            found, count = smaller, middle
        else:
            too_few = middle
    return found


def _kind_of_failure(probe: Probe) -> tuple[str, bool]:
    """A part may fail for a reason of its own, such as an input of a type that the package cannot pass."""
    return probe.answer.ending, probe.answer.has_loaded
