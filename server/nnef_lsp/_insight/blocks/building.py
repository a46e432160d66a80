"""Puts a model's blocks together: its modules, then calls of fragments, then structure for whatever is left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from nnef_lsp._insight.blocks.costs import CostCounter
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation, flow_of
from nnef_lsp._insight.blocks.likeness import Structures
from nnef_lsp._insight.blocks.modules import ModulePath, module_paths
from nnef_lsp._insight.blocks.structure import StructureFinder
from nnef_lsp._insight.blocks.tree import Block, BlockKind, BlockTree
from nnef_lsp._ir.graph import LoweredGraph


def blocks_of(graph: LoweredGraph) -> BlockTree:
    """Built at the first call, and kept with the graph. A graph with errors has blocks too."""
    return graph.derived(_built)


def _built(graph: LoweredGraph) -> BlockTree:
    return _TreeBuilder(graph).tree()


class _TreeBuilder:
    def __init__(self, graph: LoweredGraph) -> None:
        self._graph = graph
        self._flow = flow_of(graph)
        self._costs = CostCounter(graph, self._flow)
        self._structures = Structures()
        self._structure_of: dict[Block, int] = {}
        self._innermost: dict[int, Block] = {}
        self._label_counts: Counter[str] = Counter()

    def tree(self) -> BlockTree:
        flow = self._flow
        roots = [self._block(draft)[0] for draft in self._drafts()]
        if flow.inputs:
            roots.insert(0, self._of_statements("inputs", "<inputs>", flow.inputs))
        if flow.unused:
            roots.append(self._of_statements("unused", "<unused>", flow.unused))
        blocks = list(_in_order(roots))
        firsts: dict[int, Block] = {}
        for block in blocks:
            if block in self._structure_of:
                first = firsts.setdefault(self._structure_of[block], block)
                block.like = None if first is block else first
        serving = frozenset(index for each in flow.computations for index in each.served_by) | frozenset(flow.unused)
        return BlockTree(roots, blocks, self._costs.cost((), [root.cost for root in roots]), serving, self._innermost)

    def _drafts(self) -> list[BlockDraft]:
        paths = module_paths(self._flow.computations)
        root = BlockDraft("module", "")
        modules: dict[ModulePath, BlockDraft] = {(): root}
        finder = StructureFinder(self._structures)
        for path, group in groupby(self._flow.computations, paths.__getitem__):
            if path:
                _module(path, modules).own += group
            else:
                root.children += finder.blocks(list(group))
        return root.children

    def _block(self, draft: BlockDraft) -> tuple[Block, list[Computation]]:
        """The block, and all its computations in order."""
        name, label = draft.name, draft.label
        if not name:
            self._label_counts[label] += 1
            name = label = f"<{label} #{self._label_counts[label]}>"
        built = [self._block(child) for child in draft.children]
        children = tuple([child for child, _ in built])
        members = sorted(draft.own + [each for _, inner in built for each in inner], key=lambda each: each.statement)
        own = [index for each in draft.own for index in (*each.served_by, each.statement)]
        statements = tuple(sorted(own + [index for child in children for index in child.statements]))
        inside = set(members)
        leaving = [each for each in members if each.is_output or not inside.issuperset(each.readers)]
        outputs = tuple([result for each in leaving for result in each.results])
        steps = [step for index in own for step in self._flow.steps[index]]
        cost = self._costs.cost(steps, [child.cost for child in children])
        block = Block(name, label, draft.kind, statements, outputs, cost, self._graph.document, children)
        for child in children:
            child.parent = block
        self._innermost.update(dict.fromkeys(own, block))
        self._structure_of[block] = self._structures.of(members)
        return block, members

    def _of_statements(self, kind: BlockKind, name: str, statements: Sequence[int]) -> Block:
        steps = [step for index in statements for step in self._flow.steps[index]]
        outputs = tuple(self._graph.inputs.values()) if kind == "inputs" else ()
        block = Block(name, name, kind, tuple(statements), outputs, self._costs.cost(steps), self._graph.document)
        self._innermost.update(dict.fromkeys(statements, block))
        return block


def _module(path: ModulePath, modules: dict[ModulePath, BlockDraft]) -> BlockDraft:
    """The draft of a module, made with those above it if it is new."""
    if path not in modules:
        named = max((at for at, part in enumerate(path) if not part.isdecimal()), default=0)
        modules[path] = BlockDraft("module", ".".join(path[named:]), name=".".join(path))
        _module(path[:-1], modules).children.append(modules[path])
    return modules[path]


def _in_order(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        yield from _in_order((*block.children, *block.inner_calls))
