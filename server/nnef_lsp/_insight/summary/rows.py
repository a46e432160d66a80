"""Chooses the rows of a summary: repeats are folded, and the costliest blocks are opened while there is room."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from nnef_lsp._insight.blocks import Block, BlockTree, CostFigures, folded, run_title, total_of

MOST_ROWS = 28
_MOST = 0.5
"""The share beyond which a row is most of the model."""

_Place = list[Block]
"""A block, followed by those that have its place in the other copies of what repeats around it."""


class Row:
    """One line of the table. It stands for all the copies of its blocks, and so does its cost."""

    def __init__(self, names: tuple[str, str], blocks: list[Block], last: Block, count: int | None) -> None:
        self.names = names
        """What its first and last blocks are called."""
        self.blocks = blocks
        self.last = last
        """The block whose result is the row's."""
        self.count = count
        """How many like blocks it folds. None for unlike ones that share it for lack of room."""
        self.shown: list[Row] = []
        """The rows that stand below it."""

    @property
    def label(self) -> str:
        return run_title(*self.names, self.count)

    @cached_property
    def cost(self) -> CostFigures:
        return total_of(block.cost for block in self.blocks)

    @property
    def is_free(self) -> bool:
        return self.cost.parameters == 0 and self.cost.macs == 0

    @property
    def is_module(self) -> bool:
        return self.last.kind == "module"

    @cached_property
    def parts(self) -> list[Row]:
        return _rows(_places_below(self.blocks)) if self.count else []


def rows_to_depth(tree: BlockTree, depth: int) -> list[Row]:
    """Every block, down to that many levels."""
    level = top = _top(tree)
    for _ in range(depth - 1):
        for row in level:
            row.shown = row.parts
        if not (level := [part for row in level for part in row.shown]):
            break
    return top


def rows_that_fit(tree: BlockTree, share: Callable[[CostFigures], float]) -> list[Row]:
    """At most `MOST_ROWS`. So that siblings read alike, they open together, but for one that outweighs the others."""
    top = _fitted(_top(tree), MOST_ROWS)
    room, closed = MOST_ROWS - len(top), _worth_opening(top, share)
    while closed:
        kind = max(closed, key=lambda rows: sum(share(row.cost) for row in rows))
        closed.remove(kind)
        # A row that is most of the model has to open, even if its parts must then share rows.
        must_open = len(kind) == 1 and share(kind[0].cost) > _MOST and room >= MOST_ROWS // 4
        parts = [_fitted(row.parts, room) if must_open else _costly(row.parts) for row in kind]
        if sum(map(len, parts)) <= room:
            for row, shown in zip(kind, parts, strict=True):
                row.shown = shown
                room -= len(shown)
            closed += _worth_opening([part for row in kind for part in row.shown], share)
    _show_free_modules(top, room)
    return top


def _show_free_modules(top: Sequence[Row], room: int) -> None:
    """Gives the modules that cost nothing, such as activations, their rows back if there is room for all of them."""
    opened = [row for _, row in in_order(top) if row.shown and set(row.shown) <= set(row.parts)]
    full = {row: [part for part in row.parts if part in row.shown or part.is_module] for row in opened}
    if sum(len(parts) - len(row.shown) for row, parts in full.items()) <= room:
        for row, parts in full.items():
            row.shown = parts


def in_order(rows: Sequence[Row], level: int = 0) -> Iterator[tuple[int, Row]]:
    for row in rows:
        yield level, row
        yield from in_order(row.shown, level + 1)


def _top(tree: BlockTree) -> list[Row]:
    return _rows([[root] for root in tree.roots if root.kind != "inputs" and (root.kind != "unused" or any(root.cost))])


def _rows(places: Sequence[_Place]) -> list[Row]:
    level = {place[0] for place in places}
    by_block = {place[0]: place for place in _without_wrappers(places)}
    rows = []
    for run in folded(by_block):
        first, last = run.blocks[0], run.blocks[-1]
        blocks = [copy for block in run.blocks for copy in by_block[block]]
        rows.append(Row((_label(first, level), _label(last, level)), blocks, blocks[-1], len(run.blocks)))
    return rows


def _without_wrappers(places: Sequence[_Place]) -> list[_Place]:
    """Puts its parts in the place of a module that would tell nothing, or would hide the order of the work.

    That is an only part, a list of like layers, and a list that takes turns with its siblings, as those of a U-Net do.
    A block that only reshapes is left out.
    """
    places = [place for place in places if not place[0].is_layout or any(place[0].cost)]
    spans = sorted((place[0].span, at) for at, place in enumerate(places))
    overlapped = {at for (span, at), (following, _) in pairwise(spans) if following[0] < span[1]}
    opened: list[_Place] = []
    for at, place in enumerate(places):
        block = place[0]
        takes_turns = at in overlapped and all(child.label.rpartition(".")[2].isdecimal() for child in block.children)
        is_only_part = len(places) == 1 and block.parent is not None
        if _is_wrapper(block) and (takes_turns or is_only_part or _is_list_of_like(block)):
            opened += _without_wrappers(_places_below(place))
        else:
            opened.append(place)
    return sorted(opened, key=lambda place: place[0].span[1])


def _places_below(blocks: Sequence[Block]) -> list[_Place]:
    places: dict[str, _Place] = defaultdict(list)
    for block in blocks:
        for part in block.parts:
            places[part.name.removeprefix(block.name)].append(part)
    return list(places.values())


def _is_wrapper(block: Block) -> bool:
    """Whether it is a module whose cost is all in its children."""
    children = block.children
    return block.kind == "module" and bool(children) and block.cost == total_of(child.cost for child in children)


def _is_list_of_like(block: Block) -> bool:
    if len(block.children) == 1:
        return _is_wrapper(block.children[0]) and _is_list_of_like(block.children[0])
    return len(folded(block.children)) == 1


def _label(block: Block, level: set[Block]) -> str:
    """Its label, with those of the wrappers whose place in `level` it has taken."""
    outermost = block
    while outermost not in level and outermost.parent:
        outermost = outermost.parent
    return outermost.label + block.name.removeprefix(outermost.name)


def _stem(row: Row) -> str:
    return re.sub(r" #\d+|\d+", "", row.blocks[0].label)


def _worth_opening(rows: Sequence[Row], share: Callable[[CostFigures], float]) -> list[list[Row]]:
    """The rows that have more to tell, in the groups that open together.

    One layer with its norm and activation has not. Nor has a small nameless unit, whose label lists its layers.
    """
    rows = [row for row in rows if row.blocks[0].layer_count > 1 and row.parts]
    heavy = [row for row in rows if share(row.cost) > _MOST]
    others = [row for row in rows if row not in heavy and (row.blocks[0].kind != "structure" or _has_units(row))]
    return list(filter(None, [*([row] for row in heavy), others]))


def _has_units(row: Row) -> bool:
    """Whether it is made of different units, as a transformer's layer is."""
    units = {_stem(part) for part in row.parts if part.blocks[0].layer_count > 1}
    return len(units) > 1


def _costly(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.is_free or row.blocks[0].layer_count]


def _fitted(rows: list[Row], room: int) -> list[Row]:
    """Leaves out the rows that cost nothing, and then joins neighbours, as far as is needed."""
    if len(rows) > room:
        rows = _costly(rows) or rows
    if len(rows) > room:
        groups = [list(group) for _, group in groupby(rows, _stem)]
        if not 1 < len(groups) <= room:
            length = -(-len(rows) // room)
            groups = [rows[start : start + length] for start in range(0, len(rows), length)]
        rows = [_joined(group) if len(group) > 1 else group[0] for group in groups]
    return rows


def _joined(rows: list[Row]) -> Row:
    blocks = [block for row in rows for block in row.blocks]
    return Row((rows[0].names[0], rows[-1].names[1]), blocks, rows[-1].last, None)
