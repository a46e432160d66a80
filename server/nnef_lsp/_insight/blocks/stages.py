"""Gathers the nameless layers and units of a network into the larger parts in which people describe it."""

from __future__ import annotations

from itertools import groupby

from nnef_lsp._insight.blocks.descriptions import SQUEEZE_EXCITE, described
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.likeness import Structures

_FEWEST_RESOLUTIONS = 3


def in_stages(drafts: list[BlockDraft], structures: Structures) -> list[BlockDraft]:
    """Gathers plain layers by their resolution, and units that differ only in their widths, as in a DenseNet."""
    staged: list[BlockDraft] = []
    for label, group in groupby(_paired(_with_bottlenecks(drafts)), lambda each: each.label if each.children else None):
        run = list(group)
        if label is None:
            staged += _by_resolution(run)
        elif len(run) > 1 and _all_differ(run, structures):
            staged.append(BlockDraft("structure", f"{len(run)} units of {label}", children=run))
        else:
            staged += run
    return staged


def _all_differ(drafts: list[BlockDraft], structures: Structures) -> bool:
    """Whether there are several, and no two are alike. One with an error says nothing on that."""
    seen: set[int] = set()
    for members in map(BlockDraft.members, drafts):
        if not any(each.is_broken for each in members):
            if (number := structures.of(members)) in seen:
                return False
            seen.add(number)
    return len(seen) > 1


def _gathered(drafts: list[BlockDraft]) -> BlockDraft:
    if len(drafts) == 1:
        return drafts[0]
    return BlockDraft("structure", described([each for draft in drafts for each in draft.members()]), children=drafts)


def _with_bottlenecks(drafts: list[BlockDraft]) -> list[BlockDraft]:
    """Finds the units of a MobileNet that have no shortcut. Each ends in a convolution without an activation."""
    if not any(draft.label.startswith("residual") for draft in drafts):
        return drafts
    found: list[BlockDraft] = []
    plain: list[BlockDraft] = []
    for draft in drafts:
        is_layer = not draft.children and any(each.family == "convolution" for each in draft.own)
        if not is_layer and draft.label != SQUEEZE_EXCITE:
            found += [*plain, draft]
            plain = []
            continue
        plain.append(draft)
        if is_layer and all(each.weights or each.is_layout for each in draft.own):
            start = max(len(plain) - 3 - any(each.children for each in plain[-2:]), 0)
            found += [*plain[:start], _gathered(plain[start:])]
            plain = []
    return found + plain


def _paired(drafts: list[BlockDraft]) -> list[BlockDraft]:
    """Where a layer and a unit take turns, as in a SqueezeNet, each pair is one unit."""
    labels = [draft.label for draft in drafts]
    found, at = [], 0
    while at < len(drafts):
        starts_pair = [bool(draft.children) for draft in drafts[at : at + 2]] == [False, True]
        if starts_pair and _is_plain_layer(drafts[at]) and labels[at : at + 2] == labels[at + 2 : at + 4]:
            pair = labels[at : at + 2]
            while labels[at : at + 2] == pair:
                found.append(_gathered(drafts[at : at + 2]))
                at += 2
        else:
            found.append(drafts[at])
            at += 1
    return found


def _is_plain_layer(draft: BlockDraft) -> bool:
    return any(each.is_layer for each in draft.own) and not any(each.pools for each in draft.own)


def _by_resolution(layers: list[BlockDraft]) -> list[BlockDraft]:
    """Ends a stage after each pool and before each upsampling, if there are several of those."""
    stages: list[list[BlockDraft]] = [[]]
    for layer in layers:
        if next((each for each in layer.own if each.is_layer), layer.own[0]).landmark == "upsampling":
            stages.append([])
        stages[-1].append(layer)
        if any(each.family in ("pool", "resampling") for each in layer.own):
            stages.append([])
    stages = list(filter(None, stages))
    return layers if len(stages) < _FEWEST_RESOLUTIONS else list(map(_gathered, stages))
