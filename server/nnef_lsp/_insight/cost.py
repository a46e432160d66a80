"""What a graph costs, as formulas of its symbols."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._analysis.evaluate.statement_outcomes import label_of
from nnef_lsp._analysis.limits import bounded_total
from nnef_lsp._dims import UNKNOWN, Dim, evaluate
from nnef_lsp._insight.activations import activations, is_computed, tensor_bytes, volume
from nnef_lsp._insight.peak import peak_bytes


class Cost(NamedTuple):
    parameters: Dim
    macs: Dim
    activation_bytes: Dim
    peak_bytes: Dim


def statement_cost(analysis: Analysis, index: int) -> Cost:
    """Its peak is what it needs by itself: its results and the computed tensors that it reads."""
    statement, outcome = analysis.document.statements[index], analysis.outcome(index)
    own = bounded_total(map(tensor_bytes, analysis.assigned(index).values())) if is_computed(analysis, index) else 0
    names = [statement.slots[slot] for slot in statement.form.reads]
    sources = {name: analysis.definition(name, index) for name in names}
    read = [
        tensor_bytes(analysis.assigned(at)[name])
        for name, at in sources.items()
        if at is not None and is_computed(analysis, at)
    ]
    return Cost(
        bounded_total(volume(variable.tensor.shape) for variable in outcome.variables),
        analysis.accepted.simplify(outcome.macs),
        own,
        bounded_total([own, *read]),
    )


def graph_cost(analysis: Analysis, sizes: Mapping[str, int] | None = None) -> Cost:
    """With `sizes` it is made of numbers, which spares comparing formulas to find the peak."""

    @cache
    def sized(dim: Dim) -> Dim:
        if sizes is None:
            return dim
        number = evaluate(dim, sizes)
        return UNKNOWN if number is None else number

    statements = analysis.document.statements
    outcomes = [(statements[index], analysis.outcome(index)) for index in analysis.body]
    # Variables with one label share their data.
    fold = str.lower if analysis.dialect.typed else str
    variables = {
        fold(label_of(statement, each)): each.tensor for statement, outcome in outcomes for each in outcome.variables
    }
    live = [each._replace(unit=sized(each.unit)) for each in activations(analysis)]
    return Cost(
        analysis.accepted.simplify(bounded_total(sized(volume(tensor.shape)) for tensor in variables.values())),
        analysis.accepted.simplify(bounded_total(sized(outcome.macs) for _, outcome in outcomes)),
        bounded_total(each.size for each in live),
        peak_bytes(live, analysis.accepted),
    )
