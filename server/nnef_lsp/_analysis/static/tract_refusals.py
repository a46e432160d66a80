"""The findings for what the standard has and tract lacks, in a file of tract's dialect.

These are warnings: the shapes are still worked out by the standard's rules, and an application may add what is missing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from nnef_lsp._analysis.diagnostics import Finding, missing_extension
from nnef_lsp._analysis.static.tract_syntax import is_tract_literal, tract_gap
from nnef_lsp._analysis.static.types import is_nested_tensor
from nnef_lsp._codes.language import MISSING_REGISTRY
from nnef_lsp._codes.shapes import DEPRECATED
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.releases import EARLIER_REGISTRY, REGISTRY_CHANGE, RELEASES, REMOVED_IN, since, tract_named
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import type_parts

_COUNTERPARTS = {
    "rcp": "recip",
    "gather": "tract_core_gather",
    "cast": "tract_core_cast",
    "silu": "tract_core_silu",
    "split": "slice",
    "add_n": "add",
}


def _refusal(message: str, node: tree.Node, instead: str | None = None) -> Finding:
    advice = f"use `{instead}`" if instead else ""
    return Finding(REFUSED_BY_TRACT, message, node, severity="warning", help=advice, refused_by=RELEASES)


def call_refusals(call: tree.Call, operation: Operation) -> Iterator[Finding]:
    name = operation.name
    if operation.traits.tract_lacks:
        finding = _refusal(f"tract has no `{name}`", call.name, _COUNTERPARTS.get(name))
        yield finding._replace(replacement="recip") if name == "rcp" else finding
    elif name.startswith("tract_") and (advice := operation.deprecated):
        finding = Finding(DEPRECATED, f"`{name}` is deprecated", call.name, help=advice)
        if name in REMOVED_IN:
            lacking = since(REMOVED_IN[name])
            message = f"{finding.message}, and {tract_named(lacking)} cannot load it"
            yield finding._replace(message=message, severity="warning", refused_by=lacking)
        else:
            yield finding._replace(severity="warning", refused_by=RELEASES) if operation.is_obsolete else finding
    if operation.positional and len(operation.signature.parameters) == 2 and not operation.traits.commutes:
        first = call.arguments[0].name if call.arguments else None
        if first and first.text == "y":
            message = f"tract ignores the names of the arguments of `{name}`, and takes this one for `x`"
            yield Finding(IGNORED_BY_TRACT, message, call.arguments[0], help="put `x` first")


def missing_registry(call: tree.Call, operation: Operation, declared: Collection[str]) -> Finding:
    """The finding for an operation whose registry is not declared. Older releases may find it in one that is."""
    extension = f"tract_registry {operation.registry}"
    if EARLIER_REGISTRY.get(operation.name) not in declared:
        return missing_extension(MISSING_REGISTRY, f"`{operation.name}`", extension, call.name)
    refusing = since(REGISTRY_CHANGE)
    needer = f"in {tract_named(refusing)}, `{operation.name}`"
    finding = missing_extension(MISSING_REGISTRY, needer, extension, call.name)
    return finding._replace(severity="warning", refused_by=refusing)


def header_refusals(header: tree.Header, statement: Statement) -> Iterator[Finding]:
    for spec in filter(None, (each.type for each in (*header.parameters, *header.results))):
        if any(map(is_nested_tensor, type_parts(spec.type))):
            yield _refusal("tract has no tensors of tensors, arrays or tuples", spec)
    for default in filter(None, (each.default for each in header.parameters)):
        if any(_is_computed(part, statement) for part in tree.walk(default)):
            yield _refusal("tract takes only a literal as a default", default)


def _is_computed(node: tree.Node, statement: Statement) -> bool:
    if isinstance(node, tree.Name):
        return not is_tract_literal(node, statement)
    return isinstance(
        node, tree.Binary | tree.Call | tree.Conditional | tree.Comprehension | tree.Subscript | tree.Range
    )


def syntax_refusal(node: tree.Node, statement: Statement) -> Finding | None:
    gap = tract_gap(node, statement)
    return gap and _refusal(gap.message, gap.at, gap.instead)
