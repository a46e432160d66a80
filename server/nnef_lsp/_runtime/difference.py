"""How far one array is from another. Every comparison of results uses this one measure."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nnef_lsp._runtime.elements import Array
from nnef_lsp._wording import counted

_BLOCK = 1 << 16
"""Items that stay in the processor's cache over all passes."""
_LEAST_SQUARES = 1e-25
"""A smaller sum of squares may have lost items to underflow in single precision."""
_HIGHEST_MASK = -1e4
"""Masks fill in this or less. Such an item would drown the others, so it is left out if both arrays have it."""


class Tolerance(NamedTuple):
    """An item may differ by `absolute + relative * abs(expected)`."""

    relative: float = 1e-4
    absolute: float = 1e-4

    @staticmethod
    def given(relative: float | None, absolute: float | None) -> Tolerance:
        """None stands for the usual value."""
        usual = Tolerance()
        return Tolerance(
            usual.relative if relative is None else relative, usual.absolute if absolute is None else absolute
        )


class ArrayComparison(NamedTuple):
    """How far an array is from the one that was expected."""

    differing: int
    """The items beyond the tolerance."""
    largest: float
    """The largest difference; among the items beyond the tolerance, if there are any."""
    detail: str
    """A clause on the items beyond the tolerance. It is empty if there are none."""
    relative_error: float = math.inf
    """The length of the difference over the length of the expected array, both taken as vectors, masks aside."""
    cosine: float = math.nan
    """Of the angle between the two vectors, over the items that are finite in both. It is 1 for two zero vectors."""

    @property
    def agrees(self) -> bool:
        return not self.differing

    @property
    def measures(self) -> str:
        """Such as `relative error 0.031, cosine 0.99952`."""
        return f"relative error {self.relative_error:.2g}, cosine {self.cosine:.5g}"


class _BlockComparison(NamedTuple):
    differing: int
    largest: float
    largest_at: int
    squares: tuple[float, float, float]
    """The sums of the squares of the found items, the expected ones and their differences."""


def compare(found: Array, expected: Array, tolerance: Tolerance) -> ArrayComparison:
    """Equal infinities agree, and so do two NaNs. Integers and flags must be equal."""
    if found.shape != expected.shape:
        return ArrayComparison(max(found.size, 1), math.inf, f"it is {list(found.shape)}, not {list(expected.shape)}")
    ours, theirs = found.reshape(-1), expected.reshape(-1)
    differing, worst, squares = 0, (False, 0.0, 0), np.zeros(3)
    with np.errstate(all="ignore"):
        for start in range(0, ours.size, _BLOCK):
            a, b = ours[start : start + _BLOCK], theirs[start : start + _BLOCK]
            block = _of_ordinary_floats(a, b, tolerance) or _of_any_items(a, b, tolerance)
            differing += block.differing
            worst = max(worst, (block.differing > 0, block.largest, -(start + block.largest_at)))
            squares += block.squares
    _, largest, at = worst
    error, cosine = _error_and_cosine(*map(float, squares))
    detail = ""
    if differing:
        place = f" at {[int(index) for index in np.unravel_index(-at, found.shape)]}" if found.ndim else ""
        detail = (
            f"{differing} of {counted(found.size, 'item')} beyond the tolerance; the largest difference is "
            f"{largest:.4g}{place}, {ours[-at].item():.7g} against {theirs[-at].item():.7g}"
        )
    return ArrayComparison(differing, largest, detail, math.inf if math.isinf(largest) else error, cosine)


def _error_and_cosine(found: float, expected: float, difference: float) -> tuple[float, float]:
    """From the three sums of squares."""
    if not difference:
        return 0.0, 1.0
    if not found or not expected:
        return (1.0 if expected else math.inf), 0.0
    cosine = (found + expected - difference) / (2 * math.sqrt(found) * math.sqrt(expected))
    return math.sqrt(difference / expected), float(np.clip(cosine, -1, 1))


def _of_ordinary_floats(a: Array, b: Array, tolerance: Tolerance) -> _BlockComparison | None:
    """The common case, in single precision, which is several times as quick. None for any other case."""
    if a.dtype != np.float32 or b.dtype != np.float32:
        return None
    gaps = a - b
    squares = float(a.dot(a)), float(b.dot(b)), float(gaps.dot(gaps))
    if not math.isfinite(sum(squares)) or squares[1] < _LEAST_SQUARES:
        return None
    if squares[1] >= _HIGHEST_MASK**2 and b.min() <= _HIGHEST_MASK:
        return None
    at = int(np.abs(gaps, out=gaps).argmax())
    if gaps[at] <= tolerance.absolute:
        return _BlockComparison(0, float(gaps[at]), at, squares)
    return _counted(gaps, gaps > tolerance.absolute + tolerance.relative * np.abs(b), squares)


def _of_any_items(a: Array, b: Array, tolerance: Tolerance) -> _BlockComparison:
    same = (a == b) | ((a != a) & (b != b))
    is_exact = a.dtype.kind != "f" and b.dtype.kind != "f"
    a, b = a.astype(np.float64), b.astype(np.float64)
    gaps = np.where(same, 0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))
    beyond = ~same if is_exact else np.isinf(gaps) | (gaps > tolerance.absolute + tolerance.relative * np.abs(b))
    measured = np.isfinite(a) & np.isfinite(b) & ~(same & (b <= _HIGHEST_MASK))
    found, expected, difference = (float(it.dot(it)) for it in (a[measured], b[measured], gaps[measured]))
    return _counted(gaps, beyond, (found, expected, difference))


def _counted(gaps: Array, beyond: Array, squares: tuple[float, float, float]) -> _BlockComparison:
    differing, at = int(np.count_nonzero(beyond)), int(gaps.argmax())
    if differing and not beyond[at]:
        at = int(np.where(beyond, gaps, -1).argmax())
    return _BlockComparison(differing, float(gaps[at]), at, squares)
