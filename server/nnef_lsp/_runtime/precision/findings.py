"""The diagnostics and the notes of a run in a lower precision."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import needed_for, steps_at_any_depth
from nnef_lsp._ops.element_types import F16
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._runtime.precision.beside import Comparer, Outbreak
from nnef_lsp._runtime.precision.roundings import LARGEST_HALF, number_in_half, quantised, written_numbers
from nnef_lsp._runtime.precision.text import manner
from nnef_lsp._runtime.precision_report import Precision, PrecisionReport, PrecisionRequest
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.statistics import TensorReport
from nnef_lsp._wording import quoted_names

_LONG_SUM = 2048
"""Above this, `f16` cannot even count: 2048 + 1 is 2048."""
_SMALLEST_FULL_HALF = 2.0**-14


def in_precision(fault: RunFault, precision: Precision) -> RunFault:
    return fault._replace(message=f"{manner(precision)}, {fault.message}")


def faults(
    lowered: LoweredGraph,
    comparer: Comparer,
    report: PrecisionReport,
    kept: Collection[int],
    exact: Mapping[str, TensorReport],
    *,
    has_ended: bool,
) -> list[RunFault]:
    """The first overflow and the first NaN that spoil an output, or else the place where most error comes in."""
    differing = [ref for ref in lowered.outputs.values() if has_ended and not comparer.errors[ref].agrees]
    harmful = {each for ref in differing for each in comparer.harming(ref)} if has_ended else set(comparer.outbreaks)
    if report.is_minimal:
        harmful |= _leaving(lowered, comparer, kept)
    first = {each.is_nan: each for each in reversed(comparer.outbreaks) if each in harmful}
    found = [_of_outbreak(lowered, comparer, first[is_nan]) for is_nan in sorted(first)]
    if differing and not found:
        found.append(_of_loss(lowered, comparer, report, differing, kept, exact))
    if comparer.outbreaks and not first:
        harmless = _of_outbreak(lowered, comparer, comparer.outbreaks[0])
        found.append(harmless._replace(help=f"{harmless.help}; on these data it spoils no output", is_warning=True))
    return [in_precision(fault, report.request.precision) for fault in found]


def _leaving(lowered: LoweredGraph, comparer: Comparer, kept: Collection[int]) -> set[Outbreak]:
    """The outbreaks whose effect leaves the statements that have to be kept in `f32`.

    The search has shown that these statements do harm, even if it seems to vanish on the way: a residual connection
    adds an outlier back in, beside which any error looks small.
    """
    read = {ref for step in lowered.steps if step.statement not in kept for ref in step.operands}
    handed_on = (ref for ref in read if lowered.producers[ref].statement in kept)
    outbreaks = {each for ref in handed_on for each in comparer.harming(ref)}
    return {each for each in outbreaks if lowered.producers[each.ref].statement in kept}


def _of_outbreak(lowered: LoweredGraph, comparer: Comparer, outbreak: Outbreak) -> RunFault:
    step = lowered.producers[outbreak.ref]
    state = "NaN" if outbreak.is_nan else "infinite"
    where = f" in {outbreak.items} of its {outbreak.size} items" if outbreak.size > 1 else ""
    cause = _lost_number(step) or _operands(step, comparer, outbreak)
    if abs(outbreak.example) > LARGEST_HALF and not outbreak.is_nan:
        cause = f"in `f32` it reaches {outbreak.example:.4g}, and `f16` ends at 65504"
    code = codes.NOT_A_NUMBER if outbreak.is_nan else codes.NEW_INFINITY
    return RunFault(code, step.statement, f"`{outbreak.ref.name}` is {state}{where}", cause)


def _lost_number(step: Step) -> str | None:
    for number in written_numbers(step):
        rounded = number_in_half(number)
        if rounded != number and (rounded == 0 or math.isinf(rounded)):
            return f"the number {number:.4g} becomes {rounded:g} in `f16`"
    return None


def _operands(step: Step, comparer: Comparer, outbreak: Outbreak) -> str:
    made = f"`{step.operation}` made it"
    for ref in step.operands:
        if comparer.harming(ref):
            return f"{made} from `{ref.name}`, which an overflow has spoilt"
    return f"{made}, where `f32` has {outbreak.example:.4g}; an operand may have been rounded to 0, or past it"


def _of_loss(
    lowered: LoweredGraph,
    comparer: Comparer,
    report: PrecisionReport,
    differing: list[TensorRef],
    kept: Collection[int],
    exact: Mapping[str, TensorReport],
) -> RunFault:
    steps = needed_for(differing, lowered.steps)
    # A large error in a tensor of little weight is no cause. The search has shown which statements matter.
    step = max([each for each in steps if each.statement in kept] or steps, key=comparer.rise)
    ref = max(step.results, key=lambda each: comparer.errors[each].error)
    output = max(differing, key=lambda each: comparer.errors[each].error)
    error, incoming = comparer.errors[ref].error, comparer.incoming(step.operands)
    message = f"the largest rise in error is here, to {error:.2g} in `{ref.name}`"
    message += f" from {incoming:.2g} in what it reads" if step.operands else ""
    message += f"; the output `{output.name}` ends at {comparer.errors[output].error:.2g}" if output is not ref else ""
    constants = [it for it in step.operands if it in comparer.constants and comparer.errors[it].error > error / 2]
    advice = [f"the constant `{it.name}` has an error of {comparer.errors[it].error:.2g}" for it in constants]
    for each in (*constants, ref):
        if report.request.precision == "quant":
            advice.append(_entry_range(lowered, each, exact))
        elif 0 < (largest := comparer.errors[each].largest) < _SMALLEST_FULL_HALF:
            advice.append(f"`{each.name}` is at most {largest:.2g}, and `f16` loses digits below 6.1e-05")
    if report.request.precision == "f16":
        advice.append(_lost_number(step) or "")
    return RunFault(codes.PRECISION_LOSS, step.statement, message, "; ".join(filter(None, advice)))


def _entry_range(lowered: LoweredGraph, ref: TensorRef, exact: Mapping[str, TensorReport]) -> str:
    name = ref.identifier or ""
    if name not in lowered.quantisers or name not in exact:
        return ""
    tensor, most = exact[name], np.finfo(np.float32).max
    ends = [
        quantised(np.full(tensor.shape, end, np.float32), lowered.quantisers[name], lowered) for end in (-most, most)
    ]
    if ends[0] is None or ends[1] is None or not ends[0].size:
        return ""
    covered = f"the entry of `{name}` covers {ends[0].min():.4g} to {ends[1].max():.4g}"
    return f"{covered}, and in `f32` it goes from {tensor.spread.low:.4g} to {tensor.spread.high:.4g}"


def notes(lowered: LoweredGraph, sources: Sources, request: PrecisionRequest, passed_over: list[str]) -> Iterator[str]:
    """Sentences on what the simulation leaves out."""
    if passed_over:
        yield f"The entries of {quoted_names(passed_over)} are no standard quantisations, and were not applied."
    if request.precision == "quant" and sources.provenance.decoded_variables:
        yield "Weights that are stored as integers are the same in both runs, so their error does not show."
    if request.precision == "f16":
        if any(ref.inferred.dtype == F16 for ref in lowered.producers):
            yield "What the model already computes in `f16` is the same in both runs, so its error does not show."
        length, statement = max(_sums(lowered), default=(0, 0))
        if length > _LONG_SUM:
            line = lowered.document.line_number(statement)
            longest = f"line {line} adds {length:,} products"
            yield f"Sums were kept in `f32`. A runtime that sums in `f16` loses more: {longest}."


def _sums(lowered: LoweredGraph) -> Iterator[tuple[int, int]]:
    """The count of products in each item of a convolution or a matrix product, with its statement."""
    for outer in lowered.steps:
        for step in steps_at_any_depth([outer]):
            shape = step.results[0].inferred.shape if step.traits.family in ("convolution", "product") else None
            extents = [extent for extent in shape or () if isinstance(extent, int) and extent]
            if shape and len(extents) == len(shape) and isinstance(step.macs, int):
                yield step.macs // math.prod(extents), outer.statement
