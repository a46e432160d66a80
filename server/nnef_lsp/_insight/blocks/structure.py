"""Finds blocks where the file shows no names, from how the data flows and what repeats.

The computations are cut wherever a single tensor carries all that the rest needs. A piece between two such cuts is
one operation, or a whole residual or branching unit. Sequences of pieces that repeat become blocks, and so does each
remaining unit or layer with the light operations that follow it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import TypeAlias

from nnef_lsp._insight.blocks.descriptions import described
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.likeness import Structures

_MOST_LAYERS_BRIDGED = 14
"""A tensor that waits for more layers than this is no shortcut within one unit."""
_LONGEST_PERIOD = 96
"""The most pieces in a block that repeats."""
_FEWEST_IN_A_STAGE = 4

_Piece: TypeAlias = list[Computation]


class StructureFinder:
    """Makes blocks of computations that have no names."""

    def __init__(self, structures: Structures) -> None:
        self._structures = structures

    def blocks(self, members: Sequence[Computation]) -> list[BlockDraft]:
        pieces = _pieces(members)
        numbers = [self._structures.of(piece) for piece in pieces]
        drafts: list[BlockDraft] = []
        done = at = 0
        while at < len(pieces):
            period, count = _repeat_at(numbers, at) if _has_layer(pieces[at]) else (1, 1)
            if count > 1:
                drafts += _units(pieces[done:at])
                drafts += [_copy(pieces[start : start + period]) for start in range(at, at + period * count, period)]
                done = at + period * count
            at += period * count
        return self._in_stages(drafts + _units(pieces[done:]))

    def _in_stages(self, drafts: list[BlockDraft]) -> list[BlockDraft]:
        """Gathers plain layers by their resolution, and units that differ only in their widths, as in a DenseNet."""
        staged: list[BlockDraft] = []
        for label, group in groupby(drafts, lambda draft: draft.label if draft.children else None):
            run = list(group)
            if label is None:
                staged += _by_resolution(run)
            elif len(run) >= _FEWEST_IN_A_STAGE and len({self._structures.of(each.members()) for each in run}) == len(
                run
            ):
                staged.append(BlockDraft("structure", f"{len(run)} units of {label}", children=run))
            else:
                staged += run
        return staged


def _by_resolution(layers: list[BlockDraft]) -> list[BlockDraft]:
    """Ends a stage after each pool and before each upsampling, if there are several of those."""
    stages: list[list[BlockDraft]] = [[]]
    for layer in layers:
        if _upsamples(next((each for each in layer.own if each.is_layer), layer.own[0])):
            stages.append([])
        stages[-1].append(layer)
        if any(each.family in ("pool", "resampling") for each in layer.own):
            stages.append([])
    stages = list(filter(None, stages))
    if len(stages) < 3:
        return layers
    return [
        BlockDraft("structure", described([each for layer in stage for each in layer.own]), children=stage)
        if len(stage) > 1
        else stage[0]
        for stage in stages
    ]


def _upsamples(computation: Computation) -> bool:
    return computation.operation == "deconv" or computation.family == "resampling"


def _has_layer(piece: _Piece) -> bool:
    return any(each.is_layer for each in piece)


def _pieces(members: Sequence[Computation]) -> list[_Piece]:
    position = {each: at for at, each in enumerate(members)}
    layers_before = list(accumulate((each.is_layer for each in members), initial=0))
    pieces: list[_Piece] = [[]]
    waiting: dict[Computation, int] = {}
    """The results that are still needed, each with the position of its last reader."""
    has_work = False
    for at, each in enumerate(members):
        pieces[-1].append(each)
        has_work = has_work or (each.on_data and not each.is_layout)
        for source in each.sources:
            if waiting.get(source) == at:
                del waiting[source]
        readers = [position[reader] for reader in each.readers if reader in position]
        near = _near_readers(members, layers_before, at, readers) if each.on_data else []
        if near:
            waiting[each] = near[-1]
        is_narrow = not waiting or (len(waiting) == 1 and each in waiting)
        if is_narrow and each.on_data and has_work:
            pieces.append([])
            has_work = False
    if len(pieces) > 1 and all(each.is_layout for each in pieces[-1]):
        pieces[-2:] = [pieces[-2] + pieces[-1]]
    return pieces


def _near_readers(members: Sequence[Computation], layers_before: list[int], at: int, readers: list[int]) -> list[int]:
    """The readers that belong to one unit with the computation at `at`.

    That leaves out the layers that all read one mask or one encoder's result, and the far end of a U-Net's skip.
    """
    if not readers or readers[-1] == at + 1:
        return readers
    first, last = members[readers[0]], members[readers[-1]]
    is_shared = first.operation == last.operation and layers_before[readers[-1]] - layers_before[readers[0]] > 3
    if is_shared and all(members[reader].operation == first.operation for reader in readers):
        return []
    near = [reader for reader in readers if layers_before[reader] - layers_before[at] <= _MOST_LAYERS_BRIDGED]
    turn = next((ahead for ahead in range(at + 1, max(near, default=0)) if _upsamples(members[ahead])), len(members))
    return [reader for reader in near if reader <= turn]


def _repeat_at(numbers: list[int], start: int) -> tuple[int, int]:
    """The period and the count of the repetition from `start` that covers the most. The count is 1 without any."""
    best = (1, 1)
    for period in range(1, min(_LONGEST_PERIOD, (len(numbers) - start) // 2) + 1):
        is_multiple = period % best[0] == 0 and period < best[0] * best[1]
        if numbers[start + period] == numbers[start] and not is_multiple:
            unit, count = numbers[start : start + period], 1
            while numbers[start + count * period : start + (count + 1) * period] == unit:
                count += 1
            if count > 1 and period * count > best[0] * best[1]:
                best = (period, count)
    return best


def _copy(pieces: list[_Piece]) -> BlockDraft:
    """One copy of what repeats."""
    units = _units(pieces)
    if len(units) == 1:
        return units[0]
    labels = [unit.label for unit in units]
    label = " + ".join(labels) if len(labels) <= 3 else described([each for piece in pieces for each in piece])
    return BlockDraft("structure", label, children=units)


def _units(pieces: list[_Piece]) -> list[BlockDraft]:
    """Each piece that has a layer starts a block. That takes in the light pieces after it, unless it is a fragment."""
    groups: list[list[_Piece]] = []
    for piece in pieces:
        if not groups or _has_layer(piece) or _is_fragment(groups[-1][0]):
            groups.append([])
        groups[-1].append(piece)
    return [_unit(group[0], [each for piece in group[1:] for each in piece]) for group in groups]


def _is_fragment(piece: _Piece) -> bool:
    return len(piece) == 1 and piece[0].is_layer and piece[0].steps[-1].within is not None


def _unit(core: _Piece, tail: _Piece) -> BlockDraft:
    label = described(core + tail)
    if sum(each.is_layer for each in core) < 2:
        return BlockDraft("structure", label, core + tail)
    layers: dict[Computation, list[Computation]] = {}
    own = []
    for each in core:
        sources = [source for source in each.sources if source.on_data]
        if each.is_layer:
            layers[each] = [each]
        elif len(sources) == 1 and sources[0] in layers and len(sources[0].readers) == 1:
            layers[each] = layers[sources[0]]
            layers[each].append(each)
        else:
            own.append(each)
    children = [BlockDraft("structure", described(layers[each]), layers[each]) for each in core if each.is_layer]
    return BlockDraft("structure", _joined(label, core), own + tail, children)


def _joined(label: str, core: _Piece) -> str:
    """The label of a unit, with how its branches join."""
    join = core[-1]
    if label in ("attention", "mlp") or len(join.sources) < 2:
        return label
    if join.family == "layout":
        return f"{label}, {join.operation}"
    return f"residual {label}" if join.operation in ("add", "add_n") else label
