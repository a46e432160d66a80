"""Says how the values of two weights differ. They are compared part by part, as they are read."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import permutations
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from nnef_lsp._container import ModelFiles, TensorHeader
from nnef_lsp._container.arrays import decode
from nnef_lsp._container.model import Data
from nnef_lsp._insight.diff.digests import header_of, weight_parts
from nnef_lsp._insight.diff.nodes import WeightLabel
from nnef_lsp._insight.diff.weights import LabelPair, ValueChange
from nnef_lsp._runtime.difference import Tolerance, compare
from nnef_lsp._runtime.drift.layouts import squeezed
from nnef_lsp._runtime.elements import Array

_MOST_HELD_BYTES = 32 << 20
"""Both versions of a weight up to this size are held whole, to find how its items were reordered."""
_HIGHEST_PERMUTED_RANK = 5
_CACHED_ITEMS = 1 << 13
"""So many items stay in the processor's cache over several passes."""
_EXACTLY = Tolerance(0, 0)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def value_changes(old: ModelFiles, new: ModelFiles, pairs: Collection[LabelPair]) -> dict[LabelPair, ValueChange]:
    """Takes weights with sound files and equally many items. Those whose items are equal numbers are left out."""
    partners: dict[WeightLabel, list[WeightLabel]] = {}
    for was, now in pairs:
        partners.setdefault(now, []).append(was)
    found = {}
    with ExitStack() as stack, np.errstate(all="ignore"):
        spool = _Spool(stack.enter_context(TemporaryFile()), old, [was for was, _ in pairs]) if old.is_archive else None
        open_pairs: dict[LabelPair, _Comparison] = {}
        for now, header, data in weight_parts(new, partners):
            for was in partners[now]:
                if (was, now) not in open_pairs:
                    before = header_of(old, was)
                    assert before is not None
                    parts = spool.parts(was, before) if spool else (part for _, _, part in weight_parts(old, [was]))
                    open_pairs[was, now] = _Comparison(before, header, parts)
                if open_pairs[was, now].take(data) and (change := open_pairs.pop((was, now)).result()):
                    found[was, now] = change
    return found


class _Spool:
    """Some weights of an archive in a temporary file, since the other model needs them in its own order."""

    def __init__(self, file: IO[bytes], model: ModelFiles, weights: Collection[WeightLabel]) -> None:
        self._file = file
        self._starts: dict[WeightLabel, list[int]] = {}
        for weight, _, data in weight_parts(model, weights):
            self._starts.setdefault(weight, []).append(file.tell())
            file.write(data)

    def parts(self, weight: WeightLabel, header: TensorHeader) -> Iterator[Data]:
        for start, part in zip(self._starts[weight], header.parts, strict=True):
            self._file.seek(start)
            yield self._file.read(part.length)


class _Comparison:
    """Gathers what tells the kinds of change apart, over the parts of one pair."""

    def __init__(self, old: TensorHeader, new: TensorHeader, old_data: Iterator[Data]) -> None:
        self._old, self._new, self._old_data = old, new, old_data
        self._parts_left = list(zip(old.parts, new.parts, strict=True))[::-1]
        self._differing, self._largest, self._largest_item = 0, 0.0, 0.0
        self._spoilt = self._mended = 0
        """The items that became infinite or NaN, and those that ceased to be."""
        self._order_free_sum = 0
        """It comes to 0 if both have the same items, in any order."""
        self._factor: float | None = None
        self._is_scaled = self._is_rounded = self._is_rounded_to_half = True
        self._held: list[tuple[Array, Array]] = []
        self._items_taken = 0
        self._transposed_sum = 0
        """For a matrix that is too large to hold: it comes to 0 if the new one is the transpose of the old."""

    def take(self, data: Data) -> bool:
        """Takes the next part of the new weight, and tells whether that was the last."""
        old_part, new_part = self._parts_left.pop()
        old, new = decode(old_part, next(self._old_data)), decode(new_part, data)
        if old.dtype.kind == "c":
            old, new = old.view(old.real.dtype), new.view(new.real.dtype)
        comparison = compare(new, old, _EXACTLY)
        self._differing += comparison.differing
        self._largest = max(self._largest, comparison.largest)
        self._is_rounded = self._is_rounded and old.dtype != new.dtype and _are_equal(old.astype(new.dtype), new)
        self._is_rounded_to_half = self._is_rounded_to_half and _is_rounded_to_half(old, new)
        if math.isinf(comparison.largest):
            was_finite, is_finite = np.isfinite(old), np.isfinite(new)
            self._spoilt += int(np.count_nonzero(was_finite & ~is_finite))
            self._mended += int(np.count_nonzero(is_finite & ~was_finite))
        if old.size and old.dtype.kind == "f":
            self._largest_item = max(self._largest_item, float(np.abs(old).max(initial=0, where=np.isfinite(old))))
        self._is_scaled = self._is_scaled and old.dtype.kind == new.dtype.kind == "f" and self._scales(old, new)
        is_held = old.itemsize * self._old.volume <= _MOST_HELD_BYTES
        if is_held:
            self._held.append((old, new))
        self._add_checksums(old, new, () if is_held or self._is_complex else squeezed(self._old.shape))
        return not self._parts_left

    @property
    def _is_complex(self) -> bool:
        return self._old.dtype.startswith("complex")

    def _add_checksums(self, old: Array, new: Array, shape: tuple[int, ...]) -> None:
        """If `shape` is that of a matrix, each item is also weighted by the place that it has in the transpose."""
        for start in range(0, old.size, _CACHED_ITEMS):
            was, now = (_hashes(items[start : start + _CACHED_ITEMS]) for items in (old, new))
            self._order_free_sum += int(now.sum()) - int(was.sum())
            if len(shape) == 2:
                places = np.arange(self._items_taken, self._items_taken + was.size, dtype=np.uint64)
                row = places // shape[1]
                moved = (places - row * shape[1]) * shape[0] + row
                self._transposed_sum += int(now @ places) - int(was @ moved)
            self._items_taken += was.size

    def _scales(self, old: Array, new: Array) -> bool:
        """Whether one factor explains this part and all before it."""
        if not old.any():
            return not new.any()
        if self._factor is None:
            at = np.abs(old).argmax()
            self._factor = float(new[at]) / float(old[at])
        coarser = np.finfo(min(old.dtype, new.dtype, key=lambda each: each.itemsize))
        rounding = Tolerance(4 * float(coarser.eps), float(coarser.smallest_subnormal))
        if not math.isfinite(self._factor) or abs(self._factor - 1) <= 2 * rounding.relative:
            return False  # Rounding alone would pass for such a factor.
        return compare(new, old.astype(np.float64) * self._factor, rounding).agrees

    def result(self) -> ValueChange | None:
        if not self._differing:
            return None
        largest, count = self._largest, self._new.volume
        if self._order_free_sum % 2**64 == 0:
            return ValueChange(self._reordering())
        if count == 1 and self._held and (self._spoilt or not self._is_rounded):
            was, now = self._held[0]
            return ValueChange(f"changed from {was[0]!s} to {now[0]!s}", largest=largest)
        if self._spoilt:
            gist = "changed by overflow" if self._is_rounded else "changed to hold infinities or NaNs"
            return ValueChange(gist, f"{self._spoilt:,} of {count:,} items ceased to be finite", self._spoilt)
        if self._mended:
            return ValueChange("changed", f"{self._mended:,} of {count:,} items became finite", largest)
        measures = f"the largest difference is {largest:.3g}"
        if self._is_rounded or self._is_rounded_to_half:
            return ValueChange("rounded" if self._is_rounded else "rounded to 16-bit floats", measures, largest)
        if self._is_scaled and self._factor is not None and (factor := f"{self._factor:.5g}") != "1":
            return ValueChange(
                {"-1": "negated", "0": "set to zero", "-0": "set to zero"}.get(factor, f"scaled by {factor}")
            )
        if self._largest_item:
            measures += f", among values up to {self._largest_item:.3g}"
        share = f"all {count:,}" if self._differing >= count else f"{self._differing:,} of {count:,}"
        return ValueChange("changed", f"{share} items differ, and {measures}", largest)

    def _reordering(self) -> str:
        if self._is_complex:
            return "reordered"
        if not self._held:
            is_transposed = len(squeezed(self._old.shape)) == 2 and self._transposed_sum % 2**64 == 0
            return "transposed" if is_transposed else "reordered"
        old, new = (
            np.concatenate(parts).reshape(header.shape)
            for parts, header in zip(zip(*self._held, strict=True), (self._old, self._new), strict=True)
        )
        axes = [axis for axis, extent in enumerate(old.shape) if extent != 1]
        old = old.reshape(squeezed(old.shape))
        orders = list(permutations(range(old.ndim))) if old.ndim <= _HIGHEST_PERMUTED_RANK else []
        for order in orders:
            if _have_same_items(old.transpose(order), new):
                return "transposed" if old.ndim == 2 else f"transposed to the axes {[axes[at] for at in order]}"
        for flipped in [None, *((at,) for at in range(old.ndim)), tuple(range(2, old.ndim))]:
            if _have_same_items(np.flip(old, flipped), new):
                return "reversed" if flipped is None else f"reversed on the axes {[axes[at] for at in flipped]}"
        return "reordered"


def _are_equal(first: Array, second: Array) -> bool:
    return bool(np.array_equal(first, second, equal_nan=first.dtype.kind == "f"))


def _is_rounded_to_half(old: Array, new: Array) -> bool:
    """As after `.half().float()`. A few items mostly refute it, which spares the slow conversion."""
    return old.dtype.kind == new.dtype.kind == "f" and all(
        _are_equal(old[:count].astype(np.float16), new[:count]) for count in (64, old.size)
    )


def _have_same_items(view: Array, new: Array) -> bool:
    """In row-major order. A few items refute most guesses, which spares the copy."""
    return _are_equal(view.flat[:64], new.flat[:64]) and _are_equal(view.reshape(-1), new.reshape(-1))


def _hashes(items: Array) -> Array:
    """64 well-mixed bits for each value, whatever its element type."""
    bits = items.astype(np.float64).view(np.uint64)
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _MIXER
    return bits
