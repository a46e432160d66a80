"""What `Model.summary` gives: the model's blocks, with their cost."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from nnef_lsp._analysis import Analysis
from nnef_lsp._api.publishing import public
from nnef_lsp._api.values import ByName, SizeFormula, TensorInfo, extent_from, info_from
from nnef_lsp._insight.blocks import CostFigures, blocks_of
from nnef_lsp._insight.summary import summary_text
from nnef_lsp._ir.lowering import lower


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class BlockCost:
    """What a block costs, with all that is below it. Each figure is an `int`, a `SizeFormula`, or None if not known.

    Attributes:
        parameters: The count of items in its weights. A weight counts in the block that reads it first.
        weight_bytes: The bytes of those items, as they are stored.
        macs: Its multiply-adds.
    """

    parameters: int | SizeFormula | None
    weight_bytes: int | SizeFormula | None
    macs: int | SizeFormula | None


@public
@dataclass(frozen=True, kw_only=True, slots=True, repr=False)
class ModelBlock:
    """A part of a model, such as a layer.

    Attributes:
        name: The framework's dotted path where the file shows it. Any other part of a name is in angle brackets.
        parent: The name of the block that holds it, or None for an outermost one.
        like: The name of the first block of the same structure, or None for that block itself.
        lines: The first and last line of each run of its statements, counted from 1.
        output: Its main result, or None if nothing outside it reads one.
        cost: Its parameters, their bytes and its multiply-adds.
    """

    name: str
    parent: str | None
    like: str | None
    lines: tuple[tuple[int, int], ...]
    output: TensorInfo | None
    cost: BlockCost

    def __repr__(self) -> str:
        return f"<nnef_lsp.ModelBlock {self.name!r}" + (f" like {self.like!r}>" if self.like else ">")


@public
class ModelSummary:
    """A model's blocks and what they cost. `print` shows it as `nnef-lsp summary` does."""

    def __init__(self, analysis: Analysis, depth: int | None, *, is_readable: bool) -> None:
        self._analysis, self._depth, self._is_readable = analysis, depth, is_readable
        self._tree = blocks_of(lower(analysis))

    @property
    def cost(self) -> BlockCost:
        """The cost of the whole model, which is the sum over its outermost blocks."""
        if not self._is_readable:
            return BlockCost(parameters=None, weight_bytes=None, macs=None)
        return cost_from(self._tree.cost)

    @cached_property
    def blocks(self) -> Mapping[str, ModelBlock]:
        """The blocks of every level by name, each before those that it holds."""
        cost, info = cache(cost_from), cache(info_from)
        return ByName(
            {
                block.name: ModelBlock(
                    name=block.name,
                    parent=block.parent.name if block.parent else None,
                    like=block.like.name if block.like else None,
                    lines=block.lines,
                    output=info(block.result.inferred) if block.result else None,
                    cost=cost(block.cost),
                )
                for block in self._tree.blocks
            }
        )

    def __repr__(self) -> str:
        return summary_text(self._analysis, self._depth)


def cost_from(cost: CostFigures) -> BlockCost:
    return BlockCost(**{name: extent_from(figure) for name, figure in cost._asdict().items()})
