"""Where a model's blocks lie in its text. An editor wants nested ranges, but a block's statements may be far apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks import Block, BlockTree, blocks_of
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower

MOST_STATEMENTS_WITH_BLOCKS = 50_000
_STATEMENTS_OF_A_SCREEN = 30
"""A graph of no more statements is seen at a glance, and is spared the blocks that its file does not name."""
_FEWEST_IN_A_GROUP = 4
_MOST_LEVELS = 16
"""Readers of JSON limit its depth."""


class Passage(NamedTuple):
    """Consecutive statements of the graph that belong together. Two passages are nested or apart."""

    label: str
    statements: range
    block: Block | None = None
    """None for a group of inputs or of weights."""
    children: tuple[Passage, ...] = ()
    is_continuation: bool = False
    """Whether an earlier passage has more of the same block."""


class BlockMap(NamedTuple):
    """The blocks of one version of a model, and the outermost passages of its graph."""

    tree: BlockTree | None = None
    passages: Sequence[Passage] = ()

    def all_passages(self) -> Iterator[Passage]:
        """In the order of the text, each before those inside it."""
        pending = list(reversed(self.passages))
        while pending:
            yield (passage := pending.pop())
            pending += reversed(passage.children)


def block_map(analysis: Analysis) -> BlockMap:
    """Takes time with the graph's size at the first call, and is kept with the analysis."""
    return analysis.derived(BlockMap, lambda: _mapped(analysis))


def known_block_map(analysis: Analysis) -> BlockMap | None:
    """For what cannot wait: None unless `block_map` has been called."""
    found: BlockMap | None = analysis.derived_so_far(BlockMap)
    return found


def is_shown(analysis: Analysis, block: Block) -> bool:
    return block.kind != "structure" or len(analysis.body) > _STATEMENTS_OF_A_SCREEN


def _mapped(analysis: Analysis) -> BlockMap:
    if not 0 < len(analysis.body) <= MOST_STATEMENTS_WITH_BLOCKS:
        return BlockMap()
    tree = blocks_of(lower(analysis, MOST_STEPS_IN_AN_EDITOR))
    return BlockMap(tree, _Mapper(analysis, tree).outermost())


class _Mapper:
    """A passage runs from one computing statement of a block to another, with none of another block between them.

    It also takes in the block's weights and extents that stand just above it, but not those written far away.
    """

    def __init__(self, analysis: Analysis, tree: BlockTree) -> None:
        self._analysis = analysis
        self._tree = tree
        self._inputs = frozenset(analysis.inputs.values())
        self._begun: set[Block] = set()
        self._chains: dict[Block | None, tuple[Block, ...]] = {None: ()}
        """For each block, those that are shown around its statements, the outermost first."""
        for block in tree.blocks:
            checkpoint()
            above = self._chains[block.parent]
            is_computing = block.kind not in ("inputs", "unused")
            is_wanted = is_computing and is_shown(analysis, block) and len(above) < _MOST_LEVELS
            self._chains[block] = (*above, block) if is_wanted else above

    def outermost(self) -> list[Passage]:
        body = self._analysis.body
        computing = [index for index in body if index not in self._tree.serving and index not in self._inputs]
        passages, done = [], body.start
        for passage in self._passages(computing, 0, body.start):
            passages += [*self._groups(range(done, passage.statements.start)), passage]
            done = passage.statements.stop
        return passages + self._groups(range(done, body.stop))

    def _block_at(self, index: int, level: int) -> Block | None:
        chain = self._chains[self._tree.innermost(index)]
        return chain[level] if level < len(chain) else None

    def _passages(self, computing: list[int], level: int, earliest: int) -> Iterator[Passage]:
        for block, group in groupby(computing, lambda index: self._block_at(index, level)):
            checkpoint()
            run = list(group)
            if block is not None:
                start = run[0]
                while start > earliest and self._block_at(start - 1, level) is block:
                    start -= 1
                children = tuple(self._passages(run, level + 1, start)) if block.children else ()
                yield Passage(block.label, range(start, run[-1] + 1), block, children, block in self._begun)
                self._begun.add(block)
            earliest = run[-1] + 1

    def _groups(self, between: range) -> list[Passage]:
        """The runs of inputs and of weights among statements that are in no other passage."""

        def label(index: int) -> str:
            return "<inputs>" if index in self._inputs else "<weights>" * bool(self._analysis.outcome(index).variables)

        runs = [(name, list(run)) for name, run in groupby(between, label) if name]
        return [Passage(name, range(run[0], run[-1] + 1)) for name, run in runs if len(run) >= _FEWEST_IN_A_GROUP]
