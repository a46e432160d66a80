"""The range and the mean of each tensor, and the first NaN and infinity."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.queries import steps_at_any_depth
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.elements import Array, dtype_name, widened
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._runtime.special_values import SpecialValues

_BLOCK = 1 << 16
"""Items that stay in the processor's cache over the three passes."""
_ONES = np.ones(_BLOCK, np.float32)


class Spread(NamedTuple):
    """NaNs are left out of the three numbers, which are themselves NaN where nothing is left."""

    low: float
    high: float
    mean: float
    nans: int = 0
    """How many items are NaN."""
    infinities: int = 0
    """How many items are infinite, of either sign."""


class TensorReport(NamedTuple):
    """What a run saw of one tensor that the graph names."""

    shape: tuple[int, ...]
    dtype: str
    spread: Spread
    seconds: float
    """Of its whole statement; 0 for all but the first result of a statement."""
    confirmed: bool
    """Whether the analysis knew every extent. One that it knew wrongly ends the run."""


def spread_of(array: Array) -> Spread:
    if array.size == 0 or array.dtype.kind not in "fiub":
        return Spread(math.nan, math.nan, math.nan)
    # A broadcast axis repeats its one item, and changes none of the three.
    distinct = array[tuple(slice(None if pitch else 1) for pitch in array.strides)] if 0 in array.strides else array
    items = distinct.ravel("K")
    if array.dtype.kind != "f":
        return Spread(int(items.min()), int(items.max()), float(items.mean()))
    low, high, total = math.inf, -math.inf, 0.0
    for start in range(0, items.size, _BLOCK):
        block = widened(items[start : start + _BLOCK])
        total += float(block.dot(_ONES[: block.size]))
        low, high = min(low, float(np.minimum.reduce(block))), max(high, float(np.maximum.reduce(block)))
    if math.isfinite(total):
        return Spread(low, high, total / items.size)
    numbers = items[~np.isnan(items)]
    if numbers.size == 0:
        return Spread(math.nan, math.nan, math.nan, nans=array.size)
    repeats = array.size // items.size
    nans, infinities = repeats * (items.size - numbers.size), repeats * int(np.count_nonzero(np.isinf(numbers)))
    mean = float(numbers.mean(dtype=np.float64))
    return Spread(float(numbers.min()), float(numbers.max()), mean, nans, infinities)


def _has_infinity(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_infinity, value))
    return isinstance(value, float) and math.isinf(value)


def _where(flags: Array) -> str:
    count = int(np.count_nonzero(flags))
    if flags.size == 1:
        return ""
    first = [int(at) for at in np.unravel_index(int(flags.argmax()), flags.shape)]
    return f" at {first}" if count == 1 else f" in {count} of its {flags.size} items, first at {first}"


class Watcher:
    """Sees every step. A NaN or an infinity is noted at the first named tensor that it reaches."""

    def __init__(self) -> None:
        self.tensors: dict[str, TensorReport] = {}
        self.special_values = SpecialValues()
        self._spreads: dict[TensorRef, Spread] = {}
        self._nan_makers: dict[TensorRef, Step] = {}
        self._infinity_makers: dict[TensorRef, Step | None] = {}
        """None for an infinity that was written or stored."""
        self._unreported_seconds = 0.0

    def see(self, step: Step, results: list[Array], seconds: float) -> None:
        self._unreported_seconds += seconds
        for ref, array in zip(step.results, results, strict=True):
            is_rearranged = step.traits.rearranges and bool(step.operands)
            spread = self._spreads[ref] = self._spreads[step.operands[0]] if is_rearranged else spread_of(array)
            self.special_values.follow(step, ref, array, is_special=bool(spread.nans or spread.infinities))
            if spread.infinities:
                self._follow_infinity(step, ref, array)
            if spread.nans:
                self._follow_nan(step, ref, array)
            if ref.identifier:
                known = ref.inferred.shape == array.shape
                report = TensorReport(array.shape, dtype_name(array.dtype), spread, self._unreported_seconds, known)
                self.tensors[ref.identifier] = report
                self._unreported_seconds = 0.0

    def _follow_nan(self, step: Step, ref: TensorRef, array: Array) -> None:
        maker = next((self._nan_makers[read] for read in step.operands if read in self._nan_makers), step)
        self._nan_makers[ref] = maker
        if ref.identifier and not self.special_values.is_reported(ref, codes.NOT_A_NUMBER):
            message = f"`{ref.identifier}` is NaN{_where(np.isnan(array))}"
            self.special_values.report(ref, RunFault(codes.NOT_A_NUMBER, step.statement, message, self._cause(maker)))

    def _follow_infinity(self, step: Step, ref: TensorRef, array: Array) -> None:
        makers = [self._infinity_makers[read] for read in step.operands if read in self._infinity_makers]
        is_given = preflight.is_source(step) or any(
            _has_infinity(tuple(it.arguments.values())) for it in steps_at_any_depth([step])
        )
        maker = next(filter(None, makers), None if makers or is_given else step)
        self._infinity_makers[ref] = maker
        if maker and ref.identifier and not self.special_values.is_reported(ref, codes.NEW_INFINITY):
            limit = "; `f16` ends at 65504" if array.dtype == np.float16 else ""
            message = f"`{ref.identifier}` is infinite{_where(np.isinf(array))}"
            self.special_values.report(
                ref, RunFault(codes.NEW_INFINITY, step.statement, message, self._cause(maker) + limit)
            )

    def _cause(self, maker: Step) -> str:
        if preflight.is_source(maker):
            return "it is in the data that were read"
        ranges = [
            f"{f'`{ref.identifier}`' if ref.identifier else 'an argument'} from {spread.low:.4g} to {spread.high:.4g}"
            for ref in list(dict.fromkeys(maker.operands))[:3]
            if (spread := self._spreads.get(ref))
        ]
        return f"`{maker.operation}` made it" + (f", given {' and '.join(ranges)}" if ranges else "")
