"""The changes that a caller of the model sees: its inputs, its outputs and the sizes that it accepts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from nnef_lsp._dims import UNKNOWN, Always, Condition, Facts, Unknown, show, show_shape, substitute
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, ChangeKind, ChangeSite, site_of
from nnef_lsp._insight.diff.nodes import DiffNode, NodeGraph
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ops.element_types import F32


def interface_changes(aligned: GraphAlignment) -> Iterator[Change]:
    yield from _end_changes(aligned, "input", aligned.old.inputs, aligned.new.inputs)
    yield from _end_changes(aligned, "output", aligned.old.outputs, aligned.new.outputs)


def _end_changes(
    aligned: GraphAlignment, kind: ChangeKind, old: Mapping[str, DiffNode], new: Mapping[str, DiffNode]
) -> Iterator[Change]:
    partners = aligned.partners
    for name, node in old.items():
        if node not in partners:
            yield Change(kind, site_of(node), ChangeSite(None), name, f"removed the {kind} `{name}`")
    for name, node in new.items():
        if node not in partners:
            yield Change(kind, ChangeSite(None), site_of(node), name, f"added the {kind} `{name}`")
            continue
        was = partners[node]
        clauses = [f"was renamed from `{was.name}`"] if was.name != name else []
        if kind == "input" and (clause := _tensor_change(aligned, was.results[0], node.results[0])):
            clauses.append(clause)
        if clauses:
            yield Change(kind, site_of(was), site_of(node), name, f"the {kind} `{name}` {', and '.join(clauses)}")
    before, after = [partners[node] for node in old.values() if node in partners], [*filter(partners.get, new.values())]
    if moved := next((now for then, now in zip(before, after, strict=True) if then is not now), None):
        message = f"the order of the {kind}s changed from ({', '.join(old)}) to ({', '.join(new)})"
        yield Change(kind, site_of(partners[moved]), site_of(moved), moved.name, message)


def _tensor_change(aligned: GraphAlignment, old: TensorRef, new: TensorRef) -> str | None:
    """In a dialect without element types, a scalar is an f32, and an integer has any width."""
    before, after = old.inferred, new.inferred
    exact = [each.dtype or (F32 if each.type == "scalar" else None) for each in (before, after)]
    was, now = exact if all(exact) and (before.dtype or after.dtype) else (before.type, after.type)
    if aligned.old.shape_of(old) == aligned.new.shape_of(new) and was == now:
        return None
    shapes = ["an unknown shape" if each.shape is None else show_shape(each.shape) for each in (before, after)]
    types = ["", ""] if was == now else [f" of {each or 'an unknown type'}" for each in (was, now)]
    return f"changed from {shapes[0]}{types[0]} to {shapes[1]}{types[1]}"


def output_shape_notes(aligned: GraphAlignment) -> Iterator[str]:
    """A new shape of an output follows from a change, and is none by itself."""
    for name, node in aligned.new.outputs.items():
        if was := aligned.partners.get(node):
            old, new = aligned.old.graph.outputs[was.name], aligned.new.graph.outputs[name]
            is_known = all(
                each.inferred.shape is not None and UNKNOWN not in each.inferred.shape for each in (old, new)
            )
            if is_known and (clause := _tensor_change(aligned, old, new)):
                yield f"The output `{name}` {clause}."


def accepted_sizes_change(
    aligned: GraphAlignment, old: Sequence[Condition], new: Sequence[Condition]
) -> Iterator[Change]:
    """Takes what each model requires of its symbols."""
    renamed = [substitute(each, aligned.new.symbols) for each in new if not isinstance(each, Unknown)]
    least = max(side.graph.dialect.least_size for side in (aligned.old, aligned.new))
    is_alike = set(old) == set(renamed) or (_implies(old, renamed, least) and _implies(renamed, old, least))
    if is_alike and _scenarios(aligned.old) == _scenarios(aligned.new):
        return
    before, after = _accepted(aligned.old, old), _accepted(aligned.new, new)
    message = f"the accepted sizes changed from {before} to {after}"
    sites = [
        ChangeSite(next((it.statement for it in side.inputs.values()), None)) for side in (aligned.old, aligned.new)
    ]
    yield Change("input", sites[0], sites[1], "", "the assertions of a scenario changed" if is_alike else message)


def _accepted(side: NodeGraph, conditions: Sequence[Condition]) -> str:
    if conditions:
        return f"`{' and '.join(map(show, conditions))}`"
    shapes = [node.results[0].inferred.shape for node in side.inputs.values()]
    is_fixed = all(shape is not None and all(isinstance(extent, int) for extent in shape) for shape in shapes)
    return "fixed ones" if is_fixed else "any"


def _scenarios(side: NodeGraph) -> set[frozenset[tuple[str, ...]]]:
    """For each of tract's scenarios, the tokens of its assertions. The analysis does not follow what they mean."""
    found: dict[str, set[tuple[str, ...]]] = {}
    assertions = side.graph.definitions.preamble.assertions if side.graph.definitions else ()
    for statement, offset, scenario, formula in assertions:
        if scenario:
            tokens = re.findall(r"\w+|\S", statement.text[offset + formula.start : offset + formula.end])
            found.setdefault(scenario, set()).add(tuple(str(side.symbols.get(token, token)) for token in tokens))
    return set(map(frozenset, found.values()))


def _implies(given: Sequence[Condition], wanted: Sequence[Condition], least_size: int) -> bool:
    facts = Facts(least_size)
    for condition in given:
        facts = facts.assume(condition)
    return all(isinstance(facts.judge(condition), Always) for condition in wanted)
