"""Finds few blocks to keep in `f32`, by running the model with some of them kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._insight.blocks import Block, BlockTree
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._runtime.precision.beside import Comparer
from nnef_lsp._runtime.precision_report import KeptBlock

MOST_RUNS = 24
_UPSTREAM_SHARE = 0.5
"""A step may only magnify the error of its operands, as a difference of near numbers does. So they share the blame."""
_OUTBREAK_BLAME = 1e6


class Found(NamedTuple):
    """Each block stands for its own statements, without those of the blocks inside it."""

    blocks: list[Block]
    error: float
    runs: int
    is_minimal: bool


def own_statements(block: Block) -> set[int]:
    return set(block.statements).difference(*(child.statements for child in block.children))


def suspects(
    tree: BlockTree, comparer: Comparer, steps: Sequence[Step], beyond: Collection[TensorRef]
) -> tuple[list[Block], int]:
    """The blocks of some steps, the likeliest cause first, and how many of them touch a tensor of `beyond`."""
    passed_up: dict[TensorRef, float] = defaultdict(float)
    blame: dict[Block, float] = defaultdict(float)
    for step in reversed(steps):
        own = comparer.rise(step)
        if any(ref in beyond for ref in (*step.operands, *step.results)):
            own = _OUTBREAK_BLAME
        total = max([own, *(passed_up[ref] for ref in step.results)])
        for ref in step.operands:
            passed_up[ref] = max(passed_up[ref], min(total, 1) * _UPSTREAM_SHARE)
        if block := tree.innermost(step.statement):
            blame[block] = max(blame[block], total)
    ranked = sorted(blame, key=blame.__getitem__)[::-1]
    return ranked, sum(amount == _OUTBREAK_BLAME for amount in blame.values())


def fewest(ranked: list[Block], first_count: int, error_with: Callable[[list[Block]], float | None]) -> Found | None:
    """`error_with` runs the model with some blocks kept, and gives None unless the outputs agree.

    The list of kept blocks doubles until they do. Then ever smaller parts of it are left out, the least likely first.
    """
    count, runs = max(first_count, 1), 1
    while (error := error_with(ranked[:count])) is None:
        if count >= len(ranked):
            return None
        count, runs = 2 * count, runs + 1
    kept = ranked[:count]
    failed = {frozenset(ranked[: count // 2] if runs > 1 else ()), frozenset()}
    # Blocks that overflow are mostly all needed, so leaving out several at once would only waste runs.
    size = 2 if runs == 1 and len(kept) < MOST_RUNS else len(kept)
    while size > 1:
        size = (size + 1) // 2
        for part in [kept[max(end - size, 0) : end] for end in range(len(kept), 0, -size)]:
            rest = [block for block in kept if block not in part]
            if any(known.issuperset(rest) for known in failed):
                continue
            if runs >= MOST_RUNS:
                return Found(kept, error, runs, is_minimal=False)
            runs += 1
            if (without := error_with(rest)) is None:
                failed.add(frozenset(rest))
            else:
                kept, error = rest, without
    return Found(kept, error, runs, is_minimal=True)


def named(lowered: LoweredGraph, blocks: Sequence[Block], statements: set[int]) -> Iterator[KeptBlock]:
    """The largest of some blocks, and of those inside them, that make up the kept statements."""
    for block in blocks:
        if statements.issuperset(block.statements):
            yield KeptBlock(block.name, block.lines, is_whole=True)
            continue
        if own := sorted(own_statements(block) & statements):
            runs = ([index for _, index in run] for _, run in groupby(enumerate(own), lambda it: it[1] - it[0]))
            line = lowered.document.line_number
            yield KeptBlock(block.name, tuple((line(run[0]), line(run[-1])) for run in runs), is_whole=False)
        yield from named(lowered, block.children, statements)
