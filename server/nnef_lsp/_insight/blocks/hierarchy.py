"""Decides which computations make up each block: modules where the file shows them, and structure for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.descriptions import attention, described
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.likeness import Structures
from nnef_lsp._insight.blocks.modules import ModulePath, module_paths
from nnef_lsp._insight.blocks.structure import structure_drafts

_MOST_LAYERS_OF_A_MODULE = 8
"""A module that has more layers with weights, and shows no names for them, is divided by its structure."""


def outermost_drafts(computations: Sequence[Computation], structures: Structures) -> list[BlockDraft]:
    paths = module_paths(computations)
    root = BlockDraft("module", "")
    modules: dict[ModulePath, BlockDraft] = {(): root}
    for path, group in groupby(computations, lambda each: paths.get(each, ())):
        checkpoint()
        run = list(group)
        module = _module(path, modules)
        if path and sum(each.is_layer and bool(each.weights) for each in run) <= _MOST_LAYERS_OF_A_MODULE:
            module.own += run
        else:
            module.children += structure_drafts(run, structures)
    for module in modules.values():
        if module.children:
            _set_work_apart(module)
    return root.children


def _set_work_apart(module: BlockDraft) -> None:
    """Gives blocks to the products and pools that a module computes itself, between the calls of its members."""
    if attending := attention(module.own):
        module.children.append(BlockDraft("structure", "attention", attending))
    others, module.own = sorted(set(module.own) - set(attending), key=attrgetter("statement")), []
    for each in others:
        if each.is_layer or each.family == "pool":
            module.children.append(BlockDraft("structure", described([each]), [each]))
        else:
            module.own.append(each)


def _module(path: ModulePath, modules: dict[ModulePath, BlockDraft]) -> BlockDraft:
    """The draft of a module, made with those above it if it is new."""
    if path not in modules:
        modules[path] = BlockDraft("module", path[-1])
        _module(path[:-1], modules).children.append(modules[path])
    return modules[path]
