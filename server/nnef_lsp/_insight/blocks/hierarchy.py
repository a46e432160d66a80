"""Decides which computations make up each block: modules where the file shows them, and structure for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.likeness import Structures
from nnef_lsp._insight.blocks.modules import ModulePath, module_paths
from nnef_lsp._insight.blocks.structure import StructureFinder

_MOST_LAYERS_OF_A_MODULE = 8
"""A module that has more layers with weights, and shows no names for them, is divided by its structure."""


def outermost_drafts(computations: Sequence[Computation], structures: Structures) -> list[BlockDraft]:
    paths, finder = module_paths(computations), StructureFinder(structures)
    root = BlockDraft("module", "")
    modules: dict[ModulePath, BlockDraft] = {(): root}
    for path, group in groupby(computations, lambda each: paths.get(each, ())):
        run = list(group)
        module = _module(path, modules)
        if path and sum(each.is_layer and bool(each.weights) for each in run) <= _MOST_LAYERS_OF_A_MODULE:
            module.own += run
        else:
            module.children += finder.blocks(run)
    return root.children


def _module(path: ModulePath, modules: dict[ModulePath, BlockDraft]) -> BlockDraft:
    """The draft of a module, made with those above it if it is new."""
    if path not in modules:
        modules[path] = BlockDraft("module", path[-1])
        _module(path[:-1], modules).children.append(modules[path])
    return modules[path]
