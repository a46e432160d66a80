"""Takes the steps of two runs in pairs, and follows the error, the overflows and the NaNs of the less precise one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._runtime.difference import Tolerance, compare
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.precision_report import PrecisionRequest, TensorError

_ANY_DIFFERENCE = Tolerance(0, math.inf)
_ORDINARY_GROWTH = 4
"""An error within this factor of the one before an overflow shows that the overflow has done no harm."""
_SMALLEST_HALF = 2.0**-24


class Outbreak(NamedTuple):
    """A step that gives an infinity or a NaN which `f32` does not have, and which none of its operands has."""

    ref: TensorRef
    is_nan: bool
    items: int
    size: int
    example: float
    """The largest in magnitude of the `f32` values of those items."""


class _Damage(NamedTuple):
    outbreaks: frozenset[Outbreak]
    error_before: float
    has_infinity: bool
    has_nan: bool
    has_false_zero: bool
    """An infinity has become 0, as in `rsqrt`. That is a small error, until something is multiplied by it."""


def tensor_error(found: Array, exact: Array, request: PrecisionRequest, *, is_output: bool = True) -> TensorError:
    if exact.dtype.kind != "f":
        share = np.count_nonzero(found != exact) / max(exact.size, 1) if found.shape == exact.shape else math.inf
        return TensorError(share, math.nan, share <= request.most_error, 0.0)
    comparison = compare(found, exact, Tolerance(0, request.most_difference) if is_output else _ANY_DIFFERENCE)
    agrees = comparison.relative_error <= request.most_error or (is_output and comparison.agrees)
    return TensorError(comparison.relative_error, comparison.cosine, agrees, _largest(exact))


def _largest(array: Array) -> float:
    largest = max(float(array.max(initial=0)), -float(array.min(initial=0)))
    return largest if math.isfinite(largest) else float(np.abs(array[np.isfinite(array)]).max(initial=0))


def _has_false_zero(found: Array, exact: Array) -> bool:
    """Whether an item is 0 that rounding alone would not have made 0."""
    return found.shape == exact.shape and bool((np.abs(exact[found == 0]) > _SMALLEST_HALF).any())


class Comparer:
    """Sees every step of both runs."""

    def __init__(self, lowered: LoweredGraph, request: PrecisionRequest) -> None:
        self._request, self._outputs = request, frozenset(lowered.outputs.values())
        self.constants = known_ahead(lowered).constants
        self.errors: dict[TensorRef, TensorError] = {}
        self.outbreaks: list[Outbreak] = []
        self._damage: dict[TensorRef, _Damage] = {}

    def see(self, step: Step, found: list[Array], exact: list[Array]) -> None:
        for ref, ours, theirs in zip(step.results, found, exact, strict=True):
            self.errors[ref] = tensor_error(ours, theirs, self._request, is_output=ref in self._outputs)
            if damage := self._damage_of(step, ref, ours, theirs):
                self._damage[ref] = damage

    def incoming(self, operands: Iterable[TensorRef]) -> float:
        """The largest error among some operands. Constants are left out: an epsilon may be all lost, and do no harm."""
        return max((self.errors[ref].error for ref in operands if ref not in self.constants), default=0.0)

    def rise(self, step: Step) -> float:
        """The error that a step adds, with that of its constants. Independent errors add up as squares."""
        errors = [self.errors[ref].error for ref in step.results if ref in self.errors and ref not in self.constants]
        return max(min(max(errors), 1) ** 2 - min(self.incoming(step.operands), 1) ** 2, 0) if errors else 0

    def harming(self, ref: TensorRef) -> frozenset[Outbreak]:
        """The outbreaks whose effect has lasted as far as a tensor. A mask that a softmax absorbs has none after it."""
        return self._damage[ref].outbreaks if ref in self._damage else frozenset()

    def _damage_of(self, step: Step, ref: TensorRef, found: Array, exact: Array) -> _Damage | None:
        error = self.errors[ref].error
        inherited = [self._damage[read] for read in step.operands if read in self._damage]
        if not inherited and math.isfinite(error):
            return None
        sound = self.incoming(read for read in step.operands if read not in self._damage)
        before = max([sound, *(damage.error_before for damage in inherited)])
        may_have_zero = any(damage.has_infinity or damage.has_false_zero for damage in inherited)
        has_false_zero = may_have_zero and _has_false_zero(found, exact)
        is_ordinary = error <= max(self._request.most_error, _ORDINARY_GROWTH * before) and math.isfinite(error)
        if is_ordinary and not has_false_zero:
            return None
        outbreaks = {each for damage in inherited for each in damage.outbreaks}
        has_infinity = has_nan = False
        if math.isinf(error) and found.shape == exact.shape and exact.dtype.kind == "f":
            infinities, nans = np.isinf(found) & np.isfinite(exact), np.isnan(found) & ~np.isnan(exact)
            has_infinity, has_nan = bool(infinities.any()), bool(nans.any())
            if has_infinity and not any(damage.has_infinity for damage in inherited):
                outbreaks.add(self._outbreak(ref, exact[infinities], exact.size, is_nan=False))
            if has_nan and not any(damage.has_nan for damage in inherited):
                outbreaks.add(self._outbreak(ref, exact[nans], exact.size, is_nan=True))
        return _Damage(frozenset(outbreaks), before, has_infinity, has_nan, has_false_zero) if outbreaks else None

    def _outbreak(self, ref: TensorRef, items: Array, size: int, *, is_nan: bool) -> Outbreak:
        self.outbreaks.append(Outbreak(ref, is_nan, items.size, size, float(items[np.abs(items).argmax()])))
        return self.outbreaks[-1]
