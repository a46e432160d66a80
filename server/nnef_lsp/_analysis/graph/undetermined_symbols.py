"""Finds the symbols that a graph computes with, but to which a run in tract gives no size.

tract learns the size of a symbol from an extent of an input, if it can solve that extent for the symbol.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.graph.incremental import IncrementalGraph
from nnef_lsp._analysis.graph.needed_faults import is_needed
from nnef_lsp._analysis.outcomes import GraphState
from nnef_lsp._codes.tract import UNDETERMINED_SYMBOL
from nnef_lsp._dims import UNKNOWN, Dim, substitute, symbol, symbols_of
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.releases import RELEASES
from nnef_lsp._ops.values import shape_of
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Name, walk


def undetermined_symbols(
    definitions: Definitions, graph: IncrementalGraph, state: GraphState, called: Collection[str]
) -> Iterator[Placed]:
    """One finding for each, at its first use. `called` has the fragments that the graph runs."""
    if _all_are_input_extents(definitions, graph, state):
        return
    extents = _input_extents(definitions, graph, state)
    if extents is None:
        return
    known = _solved(extents, definitions.data_symbols)
    for name, extent in definitions.symbols.items():
        if name in known or name in graph.assigned or extent != symbol(name):
            continue
        orders = sorted(set(graph.readers.get(name, ())).difference(state.input_orders))
        in_fragments = list(_readers_in_fragments(definitions, name, called))
        if any(_finds_symbols(definitions, each) for each in (*map(graph.statement, orders), *in_fragments)):
            continue
        needed = (graph.statement(order) for order in orders if is_needed(graph, definitions.outputs, order))
        if reader := next(needed, None) or next(iter(in_fragments), None):
            yield Placed(reader, _finding(reader, name, any(name in symbols_of(each) for each in extents)))


def _all_are_input_extents(definitions: Definitions, graph: IncrementalGraph, state: GraphState) -> bool:
    """The usual case, which the first few inputs settle. A keystroke must not visit the hundreds that a cache has."""
    unseen = set(definitions.symbols.values())
    for order in state.input_orders:
        unseen.difference_update(*(shape_of(value) or () for value in graph.outcomes[order].values))
        if not unseen:
            return True
    return False


def _input_extents(definitions: Definitions, graph: IncrementalGraph, state: GraphState) -> set[Dim] | None:
    """None if some are unknown, so that any symbol might be among them."""
    defined = {name for order in state.input_orders for name in graph.statement(order).assigned_names}
    calls = (name for fragment in definitions.written for name in fragment.calls)
    if not defined.issuperset(definitions.inputs) or any(map(definitions.makes_input, calls)):
        return None
    shapes = [shape_of(value) for order in state.input_orders for value in graph.outcomes[order].values]
    extents = {extent for shape in shapes for extent in ((UNKNOWN,) if shape is None else shape)}
    return None if UNKNOWN in extents else extents


def _solved(extents: Collection[Dim], given: Iterable[str]) -> set[str]:
    known, formulas = set(given), [extent for extent in extents if type(extent) is not int]
    while found := {name for extent in formulas for name in _solved_by(extent, known)}:
        known |= found
    return known


def _solved_by(extent: Dim, known: set[str]) -> Collection[str]:
    """The one symbol that an extent leaves open, if the extent grows evenly with it."""
    names = symbols_of(extent)
    unknown = names - known
    if len(unknown) != 1:
        return ()
    if extent == symbol(*unknown):
        return unknown
    sizes = [substitute(extent, dict.fromkeys(names, 7) | dict.fromkeys(unknown, size)) for size in range(1, 5)]
    steps = {after - before for before, after in pairwise(sizes)}
    return unknown if len(steps) == 1 and 0 not in steps else ()


def _readers_in_fragments(definitions: Definitions, name: str, called: Collection[str]) -> Iterator[Statement]:
    for fragment in definitions.written:
        if fragment.name in called and name in fragment.reads:
            body = fragment.body or ()
            own = [parameter.name for parameter in fragment.signature.parameters]
            if name not in own and not any(name in statement.assigned_names for statement in body):
                yield from (statement for statement in body if name in statement.read_names)


def _finds_symbols(definitions: Definitions, statement: Statement) -> bool:
    """Whether it may give a symbol its size while the model runs, as an operation that we do not know may."""
    callees = map(definitions.callee, statement.form.calls)
    return any(each is None or (isinstance(each, Operation) and each.traits.finds_symbols) for each in callees)


def _finding(reader: Statement, name: str, is_in_an_input: bool) -> Finding:
    nodes = walk(reader.form.tree) if reader.form.tree else ()
    at = next((node for node in nodes if isinstance(node, Name) and reader.slots[node.slot] == name), None)
    reason = "tract cannot solve the inputs' extents for `{0}`" if is_in_an_input else "no input determines `{0}`"
    help = "write its size instead, or make it an extent of an input"
    message = f"{reason}, so every run fails unless the application sets that symbol"
    return Finding(UNDETERMINED_SYMBOL, message, at, (name,), help=help, refused_by=RELEASES)
