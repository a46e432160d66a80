"""The reach of a model in words: the report of `stream`, and the graph's lens."""

from __future__ import annotations

from fractions import Fraction
from math import inf, lcm

from nnef_lsp._dims import UNKNOWN, Dim, show
from nnef_lsp._insight.reach.budget import kept_state, look_ahead_by_block
from nnef_lsp._insight.reach.signal import SignalReach
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._wording import aligned, byte_size, counted, printable

_MOST_BLOCKS = 5
_WIDEST_NAME = 48


def stream_text(reach: SignalReach, streams: bool | None, rate: float | None, least_in_tract: int | None) -> str:
    """`rate` is input frames per second. `least_in_tract` is tract's shortest pulse, if the model is meant for it."""
    rows = [["output", "axis", "rate", "looks back", "looks ahead", "least delay"]]
    rows += [[name, *_row(reach, tensor, rate)] for name, tensor in reach.graph.outputs.items()]
    lines = [_verdict(reach, streams), "", *aligned(rows, _WIDEST_NAME)]
    if not streams:
        return "\n".join(lines)
    outputs = [reach.dependence(each) for each in reach.graph.outputs.values()]
    opening = max((each.opening for each in outputs), default=-inf)
    if not any(each.tracks for each in outputs):
        read = f"nothing after input frame {_frames(int(opening), rate)}" if opening > -inf else "none of the signal"
        return "\n".join([*lines, "", f"But no output has frames: the model reads {read}."])
    lines += ["", "Looking back and ahead count input frames, and the delay counts the output's own."]
    if opening > 0:
        lines.append(f"The first answer also waits for input frame {_frames(int(opening), rate)}.")
    lines += [_pulses(reach, rate, least_in_tract), _state(reach)]
    if not reach.walk.mixes_frames and reach.pulse_multiple == 1:
        advice = "If time is another axis, give that one a symbol."
        lines.append(printable(f"No operation reads other frames along {reach.symbol}, so it may be a batch. {advice}"))
    if blocks := look_ahead_by_block(reach):
        shown = [[name, _frames(count, rate)] for name, count in blocks[:_MOST_BLOCKS]]
        if others := blocks[_MOST_BLOCKS:]:
            shown.append([counted(len(others), "other block"), _frames(sum(count for _, count in others), rate)])
        lines += ["", "The look-ahead comes from:", *aligned(shown, _WIDEST_NAME, "  ", first_number=1)]
    return "\n".join(lines)


def stream_title(reach: SignalReach) -> str:
    """One short line about the whole graph."""
    if reach.streams is None:
        return f"Streaming along {reach.symbol} unknown"
    if not reach.streams:
        return f"Cannot stream along {reach.symbol}: {counted(_blockers(reach), 'blocker')}"
    ahead = max((reach.of(each).ahead or 0 for each in reach.graph.outputs.values()), default=0)
    return f"Streams: looks {counted(max(ahead, 0), 'frame')} ahead, in pulses of {reach.aligned_pulse}"


def _blockers(reach: SignalReach) -> int:
    return sum(cause.is_blocker for cause in reach.causes)


def _verdict(reach: SignalReach, streams: bool | None) -> str:
    if streams is None:
        return printable(f"Whether the model streams along {reach.symbol} cannot be told.")
    if streams:
        return printable(f"The model streams along {reach.symbol}.")
    need = counted(_blockers(reach), "statement needs", "statements need")
    return printable(f"The model cannot stream along {reach.symbol}: {need} the whole signal.")


def _row(reach: SignalReach, tensor: TensorRef, rate: float | None) -> list[str]:
    axis, step, behind, ahead, _, delay = reach.of(tensor)
    causes = reach.dependence(tensor).causes
    missing = "unknown" if reach.is_in_doubt(tensor) or (not causes and ahead is None) else "unbounded"
    if axis is None:
        return ["none" if tensor.inferred.shape is not None else "unknown", "", "", missing if causes else "", ""]
    back, forth = (missing if count is None else _frames(count, rate) for count in (behind, ahead))
    late = "" if delay is None or step is None else _frames(delay, rate, step)
    return [str(axis), "unknown" if step is None else _rate(step, rate), back, forth, late]


def _rate(step: Fraction, rate: float | None) -> str:
    ratio = f"×{step.denominator}" if step.numerator == 1 else f"×{1 / step}"
    return ratio if rate is None else f"{ratio} ({rate / step:,.6g} Hz)"


def _frames(count: int, rate: float | None, step: Fraction = Fraction(1)) -> str:
    if rate is None:
        return f"{count:,}"
    return f"{count:,} ({f'{1000 * count * step / rate:,.2f}'.rstrip('0').rstrip('.')} ms)"


def _pulses(reach: SignalReach, rate: float | None, least_in_tract: int | None) -> str:
    multiple, unit = reach.pulse_multiple, reach.frames_per_unit
    text = f"The input frames in a pulse are any multiple of {_frames(multiple, rate)}."
    if multiple == 1:
        text = "A pulse may have any number of input frames."
    if reach.aligned_pulse != multiple:
        multiple = reach.aligned_pulse
        text += f" The delay and the state are those of a multiple of {multiple:,}, which holds whole chunks of a mask."
    if least_in_tract is not None:
        whole = lcm(multiple, unit.numerator)
        least = -(-least_in_tract // whole) * whole
        if unit != 1:
            units = f"units of {reach.symbol}, each of {unit} frames"
            text += printable(f" tract counts a pulse in {units}, and its shortest is {least / unit}.")
        elif least > multiple:
            text += f" tract needs at least {least}, because of replicated padding."
    return text


def _state(reach: SignalReach) -> str:
    fixed, per_frame = kept_state(reach)
    if UNKNOWN in (fixed, per_frame):
        return "The size of the state that a stream keeps is unknown."
    growth = f", and {_bytes(per_frame)} more for each frame that attention has seen" if per_frame != 0 else ""
    if fixed == 0 and growth:
        return f"A stream keeps {_bytes(per_frame)} for each frame that attention has seen."
    return f"A stream keeps {_bytes(fixed) if fixed != 0 else 'no state'} between pulses{growth}."


def _bytes(count: Dim) -> str:
    return byte_size(count) if isinstance(count, int) else printable(f"{show(count)} bytes")
