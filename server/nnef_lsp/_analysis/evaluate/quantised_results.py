"""tract casts each tensor that `graph.quant` names to the type of its entry."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.evaluate.flat_calls import sole_call
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._ops.names import CAST
from nnef_lsp._ops.tract.element_types import cast_fault
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Name


def as_quantised(
    statement: Statement, reads: Sequence[Value | None], outcome: Outcome, definitions: Definitions
) -> Outcome:
    types, names = definitions.quantised, statement.assigned_names
    if types.keys().isdisjoint(names):
        return outcome
    values = [
        Tensor("scalar", value.shape, types[name], is_constant=value.is_constant or value.items is not None)
        if name in types and isinstance(value, Tensor)
        else value
        for name, value in zip(names, outcome.values, strict=False)
    ]
    outcome = outcome._replace(values=tuple(values))
    cast = sole_call(statement.form, definitions) if CAST in statement.form.calls and not outcome.findings else None
    if cast and cast.operation.name == CAST and isinstance(cast.given[0], Name) and len(reads) == 1:
        source = reads[0].dtype if isinstance(reads[0], Tensor) else None
        if fault := cast_fault(source, types[names[0]]):
            site = CallSite(cast.node, cast.operation.signature, cast.given)
            return outcome._replace(findings=(site.finding(fault),))
    return outcome
