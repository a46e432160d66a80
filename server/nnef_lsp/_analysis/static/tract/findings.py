"""Reports the gaps of this package, and the operations that tract lacks, in a file of tract's own dialect.

These are warnings: the shapes are still worked out by the standard's rules, and an application may add what is missing.
They become errors if the target names a release.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from nnef_lsp._analysis.diagnostics import Finding, Where, missing_extension
from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._analysis.static.tract.syntax import empty_steps, header_gaps, missing_operation
from nnef_lsp._codes.language import MISSING_REGISTRY
from nnef_lsp._codes.shapes import DEPRECATED
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.releases import EARLIER_REGISTRY, REGISTRY_CHANGE, RELEASES, REMOVED_IN, since, tract_named
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement


def gap_finding(gap: TractGap, at: Where = None) -> Finding:
    """`at` is the place for a gap that has none of its own."""
    # The message can hold the name of a file, whose braces must not be taken for placeholders.
    finding = Finding(IGNORED_BY_TRACT, "{0}", gap.at or at, (gap.message,), severity="warning", help=gap.help)
    return finding._replace(code=REFUSED_BY_TRACT, refused_by=RELEASES) if gap.effect == "rejects" else finding


def call_refusals(call: tree.Call, operation: Operation) -> Iterator[Finding]:
    name = operation.name
    if operation.traits.tract_lacks:
        finding = gap_finding(missing_operation(name), call.name)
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
    if gap := empty_steps(call, operation):
        yield gap_finding(gap)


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
    gaps = list(header_gaps(header, statement))
    yield from map(gap_finding, gaps)
    for parameter in (*header.parameters, *header.results):
        # The standard does not allow this either, so it is an error, and `--target tract` never meets it.
        if parameter.type and parameter.type.bare and not any(gap.at in (parameter, parameter.type) for gap in gaps):
            message = "tract cannot read `tensor` without a type in angle brackets"
            yield Finding(REFUSED_BY_TRACT, message, parameter.type, help="write `tensor<scalar>`")
