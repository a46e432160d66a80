"""The blocks that are worth a frame in a picture, with alike neighbours gathered into runs."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nnef_lsp._insight.block_graph.roles import HIDDEN_KINDS
from nnef_lsp._insight.block_graph.tangles import tangled_blocks
from nnef_lsp._insight.blocks import Block, BlockRun, BlockTree, folded, run_title

_FEWEST_GATHERED = 4
"""Fewer inputs or outputs of one family are drawn one by one."""


class Frames:
    """Lists the blocks of a picture, each after its parent.

    A frame around a single thing would only cost a click. So a block gets none unless it holds two things that are
    `shown`, and its statements then belong to the frame around it.
    """

    def __init__(self, tree: BlockTree, shown: Iterable[int]) -> None:
        self._tree = tree
        self._own = Counter(tree.innermost(statement) for statement in shown)
        """How many shown statements each block has outside its children."""
        self._parts: dict[Block, list[BlockRun]] = {}
        self._positions: dict[Block, int | None] = {}
        self._computing: set[int] = set()
        """The frames of modules that have statements of their own, unlike a list of modules."""
        self.blocks: list[dict[str, Any]] = []
        for block in reversed(tree.blocks):
            self._parts[block] = self._visible_runs(block.children)
        self._add(tree.roots, None)

    def around(self, statement: int) -> int | None:
        """The position of the innermost frame around a statement."""
        block = self._tree.innermost(statement)
        return self._positions[block] if block else None

    def module_of(self, statement: int) -> str | None:
        """The name of the module that has no frame because the statement is all that it shows."""
        block = self._tree.innermost(statement)
        return block.name if block and block.kind == "module" and self._things_in(block) == 1 else None

    def gather(self, kind: str, nodes: Sequence[dict[str, Any]]) -> None:
        """Puts inputs or outputs whose names differ only by numbers, such as a cache for each layer, into one block."""
        families: Mapping[str, list[dict[str, Any]]] = defaultdict(list)
        for node in nodes:
            families[re.sub(r"\d+", "*", node["label"])].append(node)
        for name, family in families.items():
            if len(family) >= _FEWEST_GATHERED:
                position = self._frame(name, name, kind, None, repeats=len(family))
                for node in family:
                    node["block"] = position

    def untangle(self, nodes: Sequence[dict[str, Any]], edges: Iterable[Mapping[str, Any]]) -> None:
        """Drops the frames that `tangles` finds. Positions change, so `around` no longer holds."""
        homes = {at: node["block"] for at, node in enumerate(nodes) if node["kind"] not in HIDDEN_KINDS}
        ends = ((edge["origin"], edge["target"]) for edge in edges)
        arrows = {(source, target) for source, target in ends if source in homes and target in homes}
        before, self.blocks = self.blocks, []
        dropped = tangled_blocks(before, homes, arrows, set(range(len(before))) - self._computing)
        moved: dict[int | None, int | None] = {None: None}
        for position, block in enumerate(before):
            if block["parent"] in dropped:
                block["label"] = _label_without(before[block["parent"]], block)
            parent = moved[block["parent"]]
            if position in dropped:
                moved[position] = parent
            else:
                moved[position] = len(self.blocks)
                self.blocks.append(block | {"parent": parent})
        for node in nodes:
            node["block"] = moved[node["block"]]

    def _visible_runs(self, siblings: Iterable[Block]) -> list[BlockRun]:
        return folded(block for block in siblings if self._things_in(block))

    def _things_in(self, block: Block) -> int:
        return self._own[block] + len(self._parts[block])

    def _add(self, siblings: Sequence[Block], parent: int | None) -> None:
        for block in siblings:
            if not self._things_in(block):
                self._add_block(block, parent)
        for run in self._visible_runs(siblings):
            first, last, around = run.blocks[0], run.blocks[-1], parent
            if first is not last:
                # A picture draws the count apart.
                name, label = run_title(first.name, last.name, None), run_title(first.label, last.label, None)
                around = self._frame(name, label, "run", parent, repeats=len(run.blocks))
            for block in run.blocks:
                self._add_block(block, around)

    def _add_block(self, block: Block, parent: int | None) -> None:
        position = parent
        if self._things_in(block) > 1 and block.kind != "inputs":
            kind = "module" if block.kind == "module" else "group"
            position = self._frame(block.name, block.label, kind, parent, like=block.like.name if block.like else None)
            if kind == "module" and self._own[block]:
                self._computing.add(position)
        self._positions[block] = position
        self._add(block.children, position)

    def _frame(
        self, name: str, label: str, kind: str, parent: int | None, like: str | None = None, repeats: int = 1
    ) -> int:
        self.blocks.append(
            {"name": name, "label": label, "kind": kind, "parent": parent, "like": like, "repeats": repeats}
        )
        return len(self.blocks) - 1


def _label_without(outer: Mapping[str, Any], block: Mapping[str, Any]) -> str:
    """What to call a block once the frame around it is gone: `heads.box` in place of `box`."""
    is_named_after = block["name"].startswith(f"{outer['name']}.")
    return str(outer["label"] + block["name"].removeprefix(outer["name"]) if is_named_after else block["label"])
