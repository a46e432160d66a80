"""Words a departure, an output that no array confirms, and one that agrees in another form."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Pair
from nnef_lsp._runtime.drift.layouts import squeezed
from nnef_lsp._runtime.drift.lineage import upstream
from nnef_lsp._runtime.drift.search import Departure, Uncertainty
from nnef_lsp._runtime.drift.sightings import Sightings
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._wording import quoted_names

_MOST_SHOWN = 6
_MOST_SOUND = 3


def departure_fault(seen: Sightings, departure: Departure, made_up: Collection[TensorRef]) -> RunFault:
    lowered, pair = seen.lowered, departure.pair
    step = lowered.producers[pair.tensor]
    if excuse := _excuse(lowered, departure, made_up):
        cause, remedy = excuse
        message = f"{cause}, so `{pair.tensor.name}` cannot agree with {_against(pair)}"
        return RunFault(codes.UNEXPECTED_VALUES, step.statement, message, remedy)
    computing, constant = _statements_between(lowered, departure)
    advice = [
        _stretch(lowered, departure, computing, constant),
        *_evidence(seen, departure),
        *_mix_ups(seen, departure),
    ]
    related = {
        lowered.producers[sound.tensor].statement: f"agrees with `{sound.key}`: {sound.comparison.measures}"
        if sound.comparison.agrees
        else f"is within rounding of `{sound.key}`: {sound.comparison.measures}"
        for sound in departure.last_sound[-_MOST_SOUND:]
    }
    others = [each for each in computing if each.statement != step.statement]
    shown = others if len(others) <= _MOST_SHOWN else [each for each in others if not each.traits.rearranges]
    if len(shown) + len(constant) <= _MOST_SHOWN:
        related = {each.statement: "is in between, and gives a constant" for each in constant} | related
    if len(shown) <= _MOST_SHOWN:
        related = {each.statement: "is in between" for each in shown} | related
    related.pop(step.statement, None)
    return RunFault(
        codes.UNEXPECTED_VALUES,
        step.statement,
        _headline(seen, departure),
        "; ".join(advice),
        tuple(sorted(related.items())),
    )


def _against(pair: Pair) -> str:
    return "what was expected" if pair.key == pair.tensor.name else f"`{pair.key}`"


def _headline(seen: Sightings, departure: Departure) -> str:
    pair, comparison, against = departure.pair, departure.pair.comparison, _against(departure.pair)
    if comparison.agrees:
        return f"`{pair.tensor.name}` starts to drift from {against}, within the tolerance: {comparison.measures}"
    verb = "seems to depart" if departure.doubt is Uncertainty.PAIRING else "departs"
    has_other_shape = (
        seen.glimpses[pair.tensor].shape != pair.array.items.shape and comparison.cosine != comparison.cosine
    )
    measures = "" if has_other_shape else f"{comparison.measures}; "
    return f"`{pair.tensor.name}` {verb} from {against}: {measures}{comparison.detail}"


def _statements_between(lowered: LoweredGraph, departure: Departure) -> tuple[list[Step], list[Step]]:
    """A step of each statement after the sound tensors: those that work on data, and those that compute constants.

    The latter are suspects too, since the fault may be that one of them no longer reads the data.
    """
    known = lowered.derived(known_ahead)
    on_data: dict[int, Step] = {}
    constant: dict[int, Step] = {}
    for ref in departure.between:
        step = lowered.producers[ref]
        if ref is departure.pair.tensor or (ref not in known.constants and ref not in known.extents):
            if not step.traits.is_input:
                on_data[step.statement] = step
        elif not step.traits.is_variable:
            constant[step.statement] = step
    return list(on_data.values()), [step for step in constant.values() if step.statement not in on_data]


def _excuse(lowered: LoweredGraph, departure: Departure, made_up: Collection[TensorRef]) -> tuple[str, str] | None:
    """A reason for a difference that is no fault of the graph, and what to do about it."""
    invented = [ref for ref in departure.between if ref in made_up]
    inputs = [ref.name for ref in invented if lowered.producers[ref].traits.is_input]
    labels = [weight.label for ref in invented for weight in lowered.producers[ref].weights]
    lacking, remedies = [], []
    if inputs:
        lacking.append(f"the input{'s' * (len(inputs) > 1)} {quoted_names(inputs)}")
        remedies.append("save the framework's inputs among the expected arrays, as `input_0`, `input_1` and so on")
    if labels:
        lacking.append(f"the weight{'s' * (len(labels) > 1)} {quoted_names(labels)}")
        remedies.append("run the folder or archive that has the tensor files")
    if lacking:
        return f"the data of {' and '.join(lacking)} are missing and were made up", "; ".join(remedies)
    steps = (lowered.producers[ref] for ref in departure.between)
    if drawn := next((step for step in steps if step.traits.varies and step.traits.family == "source"), None):
        line = lowered.document.line_number(drawn.statement)
        return (
            f"line {line} draws random numbers, which no two programs draw alike",
            "to compare what follows, make those numbers an input of the model",
        )
    return None


def _stretch(lowered: LoweredGraph, departure: Departure, computing: Sequence[Step], constant: Sequence[Step]) -> str:
    if departure.doubt is Uncertainty.ROUNDING:
        return (
            "the error is slight or grows gradually, as rounding makes it, so no statement may be at fault; "
            "try a wider tolerance"
        )
    lines = [lowered.document.line_number(step.statement) for step in computing]
    where = (
        "this statement" if len(lines) <= 1 else f"one of {len(lines)} statements on lines {min(lines)} to {max(lines)}"
    )
    if lines := sorted({lowered.document.line_number(step.statement) for step in constant}):
        listed = ", ".join(map(str, lines)) if len(lines) <= _MOST_SHOWN else f"{lines[0]} to {lines[-1]}"
        where += f", or in {'the constants of lines' if len(lines) > 1 else 'the constant of line'} {listed}"
    weights = [weight.label for ref in departure.between for weight in lowered.producers[ref].weights]
    if weights:
        where += f", or in the weight{'s' * (len(weights) > 1)} {quoted_names(weights)}"
    return f"the fault is {'probably ' * (departure.doubt is not None)}in {where}"


def _evidence(seen: Sightings, departure: Departure) -> Iterator[str]:
    pair, later, lowered = departure.pair, departure.later, seen.lowered

    def placed(ref: TensorRef) -> str:
        return f"line {lowered.document.line_number(lowered.producers[ref].statement)}"

    if (same := seen.agreeing(pair.array)) and same.tensor is not pair.tensor:
        yield f"`{pair.key}` agrees with `{same.tensor.name}` on {placed(same.tensor)}"
    elif same and not pair.comparison.agrees:
        yield "its items agree, but in another layout"
    agreeing = filter(None, map(seen.agreeing, seen.arrays.distinct))
    shuffled = {each.tensor: each.key for each in agreeing if seen.is_shuffled(each)}
    if first := next((ref for ref in departure.between[:-1] if ref in shuffled), None):
        yield f"`{first.name}` on {placed(first)} has the items of `{shuffled[first]}`, but in another order"
    if departure.doubt is Uncertainty.PAIRING:
        yield f"nothing proves that `{pair.key}` is this tensor's array"
    elif departure.mended and departure.doubt is None:
        yield f"with `{pair.key}` in its place, {placed(departure.mended)} agrees again"
    if later:
        yield f"`{later.tensor.name}` on {placed(later.tensor)} differs from `{later.key}` beyond the tolerance"


def _mix_ups(seen: Sightings, departure: Departure) -> Iterator[str]:
    """Inputs of one shape take each other's arrays without complaint, and the first layer then differs."""
    inputs = {ref: (it.shape, it.dtype) for ref in seen.lowered.inputs.values() if (it := seen.glimpses.get(ref))}
    suspect = [inputs[ref] for ref in departure.between if ref in inputs]
    alike = [ref.name for ref, form in inputs.items() if form in suspect and list(inputs.values()).count(form) > 1]
    if alike and departure.doubt is not Uncertainty.ROUNDING:
        yield f"but first see that the inputs {quoted_names(alike)} do not have each other's arrays"


def output_notes(seen: Sightings, outputs: Mapping[TensorRef, Pair]) -> Iterator[str]:
    """A converter may change the layout or the order of the outputs on purpose, so neither is a fault."""
    agreeing = [outputs[ref] for ref in seen.lowered.outputs.values() if ref in outputs]
    agreeing = [pair for pair in agreeing if pair.comparison.agrees]
    for pair in agreeing:
        ours, theirs = seen.glimpses[pair.tensor].shape, pair.array.items.shape
        if squeezed(ours) != squeezed(theirs):
            array = f"`{pair.key}`, which is {list(theirs)}"
            yield f"`{pair.tensor.name}` is {list(ours)}, and agrees with {array}, in another layout."
    keys = [pair.key for pair in agreeing if pair.key in pair.array.output_keys and pair.key not in seen.named]
    if keys != sorted(keys, key=lambda key: (len(key), key)):
        yield f"The graph gives its outputs in another order: {quoted_names(keys)}."


def unconfirmed_faults(
    seen: Sightings, outputs: Mapping[TensorRef, Pair], left: Sequence[ExpectedArray]
) -> list[RunFault]:
    """For a run in which nothing differs, but the last arrays are `left` over: they may be the framework's outputs."""
    lowered = seen.lowered
    cleared = upstream(lowered, outputs)
    unchecked = [ref for ref in lowered.outputs.values() if ref not in cleared]
    is_marked = any(pair.key in seen.named or pair.array.output_keys for pair in outputs.values())
    if not left or not lowered.outputs or (is_marked and not unchecked):
        return []
    ref, last = next(iter(unchecked or outputs)), max(left, key=lambda array: array.last)
    array = f"`{last.keys[-1]}`, which is {list(last.items.shape)}"
    statement = lowered.producers[ref].statement
    if not unchecked:
        message = f"the output `{ref.name}` agrees with `{outputs[ref].key}`, but no tensor matches the later {array}"
        advice = "if that is the framework's output, the graph ends too early"
        return [RunFault(codes.UNCONFIRMED_OUTPUT, statement, message, advice, is_warning=True)]
    shape = list(seen.glimpses[ref].shape)
    message = f"no array confirms the output `{ref.name}`, which is {shape}, and no tensor matches {array}"
    advice = "if that is the framework's output, the graph's has the wrong shape; otherwise add an array for the output"
    is_warning = bool(outputs) and not last.output_keys
    return [RunFault(codes.UNCONFIRMED_OUTPUT, statement, message, advice, is_warning=is_warning)]
