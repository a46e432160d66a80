"""Makes blocks of drafts: adds the calls of fragments, and gives each block its statements, cost, name and likeness."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from nnef_lsp._dims import UNKNOWN, checkpoint
from nnef_lsp._insight.blocks.costs import CostCounter, CostFigures
from nnef_lsp._insight.blocks.descriptions import described
from nnef_lsp._insight.blocks.drafts import BlockDraft
from nnef_lsp._insight.blocks.flow import Computation, Flow, flow_of, multiplies
from nnef_lsp._insight.blocks.fragments import InnerCall, inner_calls
from nnef_lsp._insight.blocks.hierarchy import outermost_drafts
from nnef_lsp._insight.blocks.likeness import Structures
from nnef_lsp._insight.blocks.tree import Block, BlockKind, BlockTree
from nnef_lsp._ir.graph import LoweredGraph, TensorRef

_UNCOUNTED = CostFigures(UNKNOWN, UNKNOWN, UNKNOWN)


def blocks_of(graph: LoweredGraph) -> BlockTree:
    """Built at the first call, and kept with the graph. A graph with errors has blocks too."""
    return graph.derived(_built)


def blocks_by_name(graph: LoweredGraph) -> dict[str, Block]:
    """The blocks that a user can name in place of a tensor: those of whole statements that compute."""
    blocks = blocks_of(graph).blocks
    inside_statements = {call for block in blocks for call in block.inner_calls}
    return {
        block.name: block
        for block in blocks
        if block not in inside_statements and block.kind not in ("inputs", "unused")
    }


def block_paths(graph: LoweredGraph, statements: Iterable[int]) -> dict[int, list[str]]:
    """The names of the blocks around each of some statements, outermost first. It spares counting their costs."""
    tree = _built(graph, only_names=True)
    return {statement: _path(block) for statement in statements if (block := tree.innermost(statement))}


def _path(block: Block) -> list[str]:
    return [*(_path(block.parent) if block.parent else ()), block.name]


def _built(graph: LoweredGraph, *, only_names: bool = False) -> BlockTree:
    flow = flow_of(graph)
    try:
        return _TreeBuilder(graph, flow, only_names=only_names).tree()
    finally:
        for each in (*flow.inputs, *flow.computations):
            each.unlink()


class _TreeBuilder:
    def __init__(self, graph: LoweredGraph, flow: Flow, *, only_names: bool) -> None:
        """With `only_names`, a block gets its name, its statements and its children, and nothing else."""
        self._graph = graph
        self._flow = flow
        self._only_names = only_names
        self._cost = (lambda *_: _UNCOUNTED) if only_names else CostCounter(graph, flow).cost
        self._structures = Structures()
        self._structure_of: dict[Block, int] = {}
        self._innermost: dict[int, Block] = {}

    def tree(self) -> BlockTree:
        flow = self._flow
        roots = [self._block(draft)[0] for draft in outermost_drafts(flow.computations, self._structures)]
        roots.sort(key=lambda root: root.span[1])
        if flow.inputs:
            roots.insert(0, self._of_statements("inputs", [each.statement for each in flow.inputs]))
        if flow.unused:
            roots.append(self._of_statements("unused", flow.unused))
        _name(roots, None)
        blocks = list(_in_order(roots))
        firsts: dict[int, Block] = {}
        for block in blocks:
            if block in self._structure_of:
                first = firsts.setdefault(self._structure_of[block], block)
                block.like = None if first is block else first
        serving = frozenset(index for each in flow.computations for index in each.served_by) | frozenset(flow.unused)
        return BlockTree(roots, blocks, self._cost((), [root.cost for root in roots]), serving, self._innermost)

    def _block(self, draft: BlockDraft) -> tuple[Block, list[Computation]]:
        """The block, and all its computations in order. It gets its name later."""
        checkpoint()
        calls = self._set_fragments_apart(draft)
        built = [self._block(child) for child in draft.children]
        built.sort(key=lambda pair: pair[0].span[1])
        children = tuple([child for child, _ in built])
        members = sorted(draft.own + [each for _, inner in built for each in inner], key=attrgetter("statement"))
        own = [index for each in draft.own for index in (*each.served_by, each.statement)]
        statements = tuple(sorted(own + [index for child in children for index in child.statements]))
        block = Block("", draft.label, draft.kind, statements, (), _UNCOUNTED, self._graph.document, children)
        block.span = _span(members)
        self._innermost.update(dict.fromkeys(own, block))
        if not self._only_names:
            steps = [step for index in own for step in self._flow.steps[index]]
            block.cost = self._cost(steps, [child.cost for child in children])
            block.outputs = _outputs(members)
            block.inner_calls = tuple(map(self._of_call, calls))
            block.is_layout = all(each.is_layout for each in members)
            block.layer_count = sum(each.layer_count for each in members)
            self._structure_of[block] = self._structures.of(members)
        return block, members

    def _set_fragments_apart(self, draft: BlockDraft) -> list[InnerCall]:
        """Gives each statement that calls fragments a draft of its own. Returns the calls inside one that is such.

        In a module, the fragments without a layer are the exporter's ways to write an operation, and make no block.
        """
        is_module = draft.kind == "module"
        calling = {
            each: calls
            for each in draft.own
            if len(each.steps) > 1 and (each.is_layer or not is_module) and (calls := inner_calls(self._graph, each))
        }
        if calling and (len(draft.own) > 1 or draft.children):
            draft.own = [each for each in draft.own if each not in calling]
            draft.children += [BlockDraft("structure", described([each]), [each]) for each in calling]
        elif calling:
            ((computation, calls),) = calling.items()
            if len(calls[0].steps) < len(computation.steps):
                return calls
            if not is_module:
                draft.kind, draft.label = "fragment", f"{calls[0].fragment}()"
            return calls[0].calls
        return []

    def _of_call(self, call: InnerCall) -> Block:
        last = call.steps[-1]
        cost = self._cost([*call.serving, *call.steps])
        block = Block("", f"{call.fragment}()", "fragment", (last.statement,), last.results, cost, self._graph.document)
        block.inner_calls = tuple(map(self._of_call, call.calls))
        block.span = (last.statement, last.statement)
        block.layer_count = sum(map(multiplies, call.steps))
        self._structure_of[block] = self._structures.of_call(call)
        return block

    def _of_statements(self, kind: BlockKind, statements: Sequence[int]) -> Block:
        steps = [step for index in statements for step in self._flow.steps[index]]
        outputs = tuple(self._graph.inputs.values()) if kind == "inputs" else ()
        block = Block("", kind, kind, tuple(statements), outputs, self._cost(steps), self._graph.document)
        block.span = (statements[0], statements[0]) if kind == "inputs" else (len(self._graph.document.statements),) * 2
        self._innermost.update(dict.fromkeys(statements, block))
        return block


def _outputs(members: Sequence[Computation]) -> tuple[TensorRef, ...]:
    """The results that leave a block. The main one is last: that of the latest data which is worked on outside."""
    inside = set(members)

    def importance(each: Computation) -> tuple[bool, bool, bool, int]:
        is_worked_on = any(reader.is_work and reader not in inside for reader in each.readers)
        return each.on_data, is_worked_on, not each.on_data and each.origin.is_layer, each.origin.statement

    leaving = [each for each in members if each.is_output or not inside.issuperset(each.readers)]
    return tuple([result for each in sorted(leaving, key=importance) for result in reversed(each.results)])


def _span(members: Sequence[Computation]) -> tuple[int, int]:
    working = [each for each in members if each.on_data and not each.is_layout] or members
    return working[0].statement, working[-1].statement


def _name(siblings: Sequence[Block], parent: Block | None) -> None:
    """Names some blocks and all below them. Those that are described in the same words are numbered."""
    counts = Counter(block.label.strip("<>") for block in siblings if block.kind != "module" or "<" in block.label)
    numbers: Counter[str] = Counter()
    for block in siblings:
        checkpoint()
        part = block.label
        if block.kind != "module":
            numbers[part] += 1
            part = f"<{part} #{numbers[part]}>" if counts[part] > 1 else f"<{part}>"
        block.parent = parent
        block.name = f"{parent.name}.{part}" if parent else part
        block.label = (
            f"{parent.label}.{part}" if parent and block.kind == "module" and part.strip("<>").isdecimal() else part
        )
        if block.parts:
            _name(block.parts, block)


def _in_order(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        yield from _in_order(block.parts)
