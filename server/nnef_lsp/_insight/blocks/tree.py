"""The blocks of a model, as others see them. Nothing here changes once `blocks_of` has returned it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._insight.blocks.costs import CostFigures
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.lexer import code_start

BlockKind: TypeAlias = Literal[
    "module",  # The file shows its path in the framework.
    "fragment",  # One call of a fragment.
    "structure",  # It is named after what it does.
    "inputs",
    "unused",  # Weights that nothing reads.
]

_LAST_NUMBER = re.compile(r"(.*\D|)(\d+)(\D*)")


@dataclass(eq=False, repr=False)
class Block:
    """A part of a model. It holds the statements of its children, and may have some of its own besides."""

    name: str
    """No other block has it. It is a module's dotted path, or else has angle brackets: `<residual 2×conv #3>`."""
    label: str
    """What to call it below its parent: `attn` for `layers.0.attn`, and `layers.0` for `layers.0`."""
    kind: BlockKind
    statements: tuple[int, ...]
    """Indices in the document, in order, with those of its children. They need not be consecutive."""
    outputs: tuple[TensorRef, ...]
    """Its results that are read outside it or are the graph's. The last is its main result."""
    cost: CostFigures
    document: Document
    children: tuple[Block, ...] = ()
    """In the order in which they finish, so that a block comes after those whose results it waits for."""
    inner_calls: tuple[Block, ...] = ()
    """The calls of fragments inside its one statement. They share that statement, so they are not among `children`."""
    parent: Block | None = None
    like: Block | None = None
    """The first block of the same structure, unless it is that block itself."""
    span: tuple[int, int] = (0, 0)
    """The first and last statements that do its work. Its weights, masks and reshapes may be written elsewhere."""
    layer_count: int = 0
    """How many convolutions, matrix products and embeddings it holds."""
    is_layout: bool = False
    """Whether it only reshapes, transposes or casts."""

    @property
    def result(self) -> TensorRef | None:
        """Its main result, unlike a mask or a cache that it also gives."""
        return self.outputs[-1] if self.outputs else None

    @property
    def parts(self) -> tuple[Block, ...]:
        """All the blocks directly below it."""
        return (*self.children, *self.inner_calls)

    @cached_property
    def lines(self) -> tuple[tuple[int, int], ...]:
        """The first and last line of each run of consecutive statements, counted from 1."""
        ranges = []
        for _, group in groupby(enumerate(self.statements), lambda pair: pair[1] - pair[0]):
            run = [index for _, index in group]
            ranges.append((self.document.line_number(run[0]), _last_line(self.document, run[-1])))
        return tuple(ranges)

    def __repr__(self) -> str:
        return f"Block({self.name!r})"


def _last_line(document: Document, index: int) -> int:
    text = document.statements[index].text
    if len(text[code_start(text) :].rstrip().splitlines()) <= 1:
        return document.line_number(index)
    return document.position(document.code_span(index)[1])[0] + 1


class BlockRun(NamedTuple):
    """Siblings that follow one another and are alike, or a single block."""

    blocks: tuple[Block, ...]

    @property
    def label(self) -> str:
        """Such as `layers.0 … 39, ×40`, or the label of a single block."""
        return run_title(self.blocks[0].label, self.blocks[-1].label, len(self.blocks))


def run_title(first: str, last: str, count: int | None) -> str:
    """The label of the blocks from `first` to `last`. They have a `count` if they are alike."""
    if count == 1:
        return first
    times = f", ×{count}" if count else ""
    start, end = _LAST_NUMBER.fullmatch(first), _LAST_NUMBER.fullmatch(last)
    if start and end and start.group(1, 3) == end.group(1, 3):
        return f"{start[1]}{start[2]} … {end[2]}{end[3]}{times}"
    return f"{first} … {last}{times}"


def folded(siblings: Iterable[Block]) -> list[BlockRun]:
    """The rows to show for some siblings. Only blocks that differ by a number fold: `q_proj` and `k_proj` do not."""

    def kinship(block: Block) -> tuple[Block, str]:
        return block.like or block, re.sub(r"\d+", "", block.label)

    return [BlockRun(tuple(run)) for _, run in groupby(siblings, kinship)]


@dataclass(eq=False, repr=False)
class BlockTree:
    """All blocks of a model. Each statement of the graph is in exactly one of the `roots`."""

    roots: Sequence[Block]
    blocks: Sequence[Block]
    """Every block, each before those that are below it."""
    cost: CostFigures
    serving: frozenset[int]
    """The statements that only give a weight, a constant or arithmetic on extents.

    Each is in the block that first needs it, though it may be written far away, as nnef_tools writes variables.
    """
    _innermost: Mapping[int, Block]

    def innermost(self, statement: int) -> Block | None:
        """The smallest block that holds a whole statement. None for one that is not in the graph's body."""
        return self._innermost.get(statement)
