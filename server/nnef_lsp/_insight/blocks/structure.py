"""Finds blocks where the file shows no names, from how the data flows and what repeats.

The computations are cut wherever a single tensor carries all that the rest needs. A piece between two such cuts is
one operation, or a whole residual or branching unit. Sequences of pieces that repeat become blocks, and so does each
remaining unit or layer with the light operations that follow it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.descriptions import SQUEEZE_EXCITE, attention, described
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.likeness import Structures, repeat_at
from nnef_lsp._insight.blocks.stages import in_stages

_MOST_LAYERS_BRIDGED = 14
"""A tensor that waits for more layers than this is no shortcut within one unit."""

_Piece: TypeAlias = list[Computation]


def structure_drafts(members: Sequence[Computation], structures: Structures) -> list[BlockDraft]:
    """Makes blocks of computations that have no names."""
    pieces = _pieces(members)
    numbers = _past_errors(pieces, [structures.of(piece) for piece in pieces])
    drafts: list[BlockDraft] = []
    done = at = 0
    while at < len(pieces):
        period, count = repeat_at(numbers, at) if _has_layer(pieces[at]) else (1, 1)
        if count > 1:
            drafts += _units(pieces[done:at])
            drafts += [_copy(pieces[start : start + period]) for start in range(at, at + period * count, period)]
            done = at + period * count
        at += period * count
    return in_stages(drafts + _units(pieces[done:]), structures)


def _past_errors(pieces: list[_Piece], numbers: list[int]) -> list[int]:
    """Takes a piece with an error for a sound one of its size that has the same neighbour, so that a repeat lasts."""
    broken = {at for at, piece in enumerate(pieces) if any(each.is_broken for each in piece)}
    if not broken:
        return numbers
    padded = [None, *numbers, None]
    sound = {(side, padded[at + side]): at for at in range(len(pieces)) if at not in broken for side in (0, 2)}
    mended = list(numbers)
    for at in broken:
        for side in (0, 2):
            other = sound.get((side, padded[at + side]))
            if other is not None and abs(len(pieces[other]) - len(pieces[at])) <= 1:
                mended[at] = numbers[other]
    return mended


def _has_layer(piece: _Piece) -> bool:
    return any(each.is_layer for each in piece)


def _pieces(members: Sequence[Computation]) -> list[_Piece]:
    position = {each: at for at, each in enumerate(members)}
    layers_before = list(accumulate((each.is_layer for each in members), initial=0))
    turns = [at for at, each in enumerate(members) if each.landmark == "upsampling"] + [len(members)]
    pieces: list[_Piece] = [[]]
    waiting: dict[Computation, int] = {}
    """The results that are still needed, each with the position of its last reader."""

    def wait_for_readers(source: Computation, at: int) -> None:
        readers = [position[reader] for reader in source.readers if reader in position]
        near = _near_readers(members, layers_before, at, readers) if source.on_data else []
        # What waits beyond an upsampling is the skip of a U-Net.
        if near := near[: bisect_right(near, turns[bisect_right(turns, at)])]:
            waiting[source] = near[-1]

    from_outside: set[Computation] = set()
    has_work = False
    for at, each in enumerate(members):
        checkpoint()
        pieces[-1].append(each)
        has_work = has_work or (each.on_data and not each.is_layout)
        for source in each.sources:
            if source not in position and source not in from_outside:
                from_outside.add(source)
                wait_for_readers(source, at)
            if waiting.get(source) == at:
                del waiting[source]
        wait_for_readers(each, at)
        is_narrow = not waiting or (len(waiting) == 1 and each in waiting)
        if is_narrow and each.on_data and has_work:
            pieces.append([])
            has_work = False
    if len(pieces) > 1 and all(each.is_layout for each in pieces[-1]):
        pieces[-2:] = [pieces[-2] + pieces[-1]]
    return pieces


def _near_readers(members: Sequence[Computation], layers_before: list[int], at: int, readers: list[int]) -> list[int]:
    """The readers that belong to one unit with the computation at `at`.

    That leaves out the layers that all read one mask or one encoder's result, and a reader that is far away.
    """
    if not readers or readers[-1] == at + 1:
        return readers
    first, last = members[readers[0]], members[readers[-1]]
    is_shared = first.operation == last.operation and layers_before[readers[-1]] - layers_before[readers[0]] > 3
    if is_shared and all(members[reader].operation == first.operation for reader in readers):
        return []
    return [reader for reader in readers if layers_before[reader] - layers_before[at] <= _MOST_LAYERS_BRIDGED]


def _copy(pieces: list[_Piece]) -> BlockDraft:
    """One copy of what repeats."""
    units = _units(pieces)
    if len(units) == 1:
        return units[0]
    labels = [unit.label for unit in units]
    label = " + ".join(labels) if len(labels) <= 3 else described([each for piece in pieces for each in piece])
    return BlockDraft("structure", label, children=units)


def _units(pieces: list[_Piece]) -> list[BlockDraft]:
    """Each piece that has a layer starts a block. That takes in the light pieces after it, unless it is a fragment.

    A pool after a unit of several layers stands between two stages, and is a block of its own.
    """
    groups: list[list[_Piece]] = []
    for piece in pieces:
        if not groups or _has_layer(piece) or _is_fragment(groups[-1][0]) or _pools_unit(piece, groups[-1][0]):
            groups.append([])
        groups[-1].append(piece)
    return [_unit(group[0], [each for piece in group[1:] for each in piece]) for group in groups]


def _pools_unit(piece: _Piece, core: _Piece) -> bool:
    return piece[-1].pools and sum(each.is_layer for each in core) > 1


def _is_fragment(piece: _Piece) -> bool:
    return len(piece) == 1 and piece[0].is_layer and piece[0].steps[-1].within is not None


def _unit(core: _Piece, tail: _Piece) -> BlockDraft:
    checkpoint()
    label = described(core + tail)
    if sum(each.is_layer for each in core) < 2:
        return BlockDraft("structure", label, core + tail)
    layers: dict[Computation, list[Computation]] = {}
    own, attending = [], set(attention(core))
    for each in core:
        if each in attending:
            continue
        sources = [source for source in each.sources if source.on_data]
        if each.is_layer:
            layers[each] = [each]
        elif len(sources) == 1 and sources[0] in layers and len(sources[0].readers) == 1:
            layers[each] = layers[sources[0]]
            layers[each].append(each)
        else:
            own.append(each)
    children = [BlockDraft("structure", described(layers[each]), layers[each]) for each in layers if each.is_layer]
    if attending:
        children.append(BlockDraft("structure", "attention", attending))
    return BlockDraft("structure", _joined(label, core), own + tail, children)


def _joined(label: str, core: _Piece) -> str:
    """The label of a unit, with how its branches join."""
    join = core[-1].origin
    if label in ("attention", "mlp") or len(join.sources) < 2:
        return label
    if join.family == "layout":
        return f"{label}, {join.operation}"
    if join.landmark == "scaling" and any(each.pools for each in core):
        return SQUEEZE_EXCITE
    return f"residual {label}" if join.landmark == "sum" else label
