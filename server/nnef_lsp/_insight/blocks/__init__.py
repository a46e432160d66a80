"""A model's hierarchy, recovered from the names that its exporter left, from its fragments and from its structure.

`flow` finds the statements that compute, and `modules` gives each a path. `structure` and `stages` divide what has
none, and `building` makes the blocks.
"""

from nnef_lsp._insight.blocks.building import block_paths, blocks_by_name, blocks_of
from nnef_lsp._insight.blocks.costs import CostFigures, total_of, whole_cost
from nnef_lsp._insight.blocks.tree import Block, BlockRun, BlockTree, folded, run_title

__all__ = [
    "Block",
    "BlockRun",
    "BlockTree",
    "CostFigures",
    "block_paths",
    "blocks_by_name",
    "blocks_of",
    "folded",
    "run_title",
    "total_of",
    "whole_cost",
]
