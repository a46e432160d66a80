"""How much memory a run will need, and how much there is."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nnef_lsp._insight.activations import tensor_bytes
from nnef_lsp._ir.graph import LoweredGraph, TensorRef
from nnef_lsp._ops.values import Tensor
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.elements import element_type_of
from nnef_lsp._runtime.sources import declared_dtype

_WHERE_UNKNOWN = 8 << 30


def _bytes(ref: TensorRef) -> int:
    """The size of the array that holds a tensor. An extent that depends on data counts as 1."""
    extents = tuple(extent for extent in ref.inferred.shape or () if type(extent) is int)
    size = tensor_bytes(Tensor(ref.inferred.type, extents, element_type_of(declared_dtype(ref))))
    return size if isinstance(size, int) else 0


def needed(lowered: LoweredGraph, kept: Collection[str] = (), *, weights_at_once: bool = False) -> tuple[int, int]:
    """The most bytes that are alive at once, and the statement at which they are.

    Unlike a device's plan, this counts inputs, weights and constants too, since the executor holds them like any array.
    """
    variables = [step.results[0] for step in lowered.steps if step.traits.is_variable]
    alive = sum(map(_bytes, variables)) if weights_at_once else 0
    peak = (alive, lowered.steps[0].statement if lowered.steps else 0)
    for step, released in zip(lowered.steps, preflight.releases(lowered), strict=True):
        made = sum(map(_bytes, step.results))
        alive += made
        # Most kernels hold one more array of the size of their result while they work.
        working = 0 if preflight.is_source(step) or step.traits.rearranges else made
        working += needed(step.body)[0] if step.body else 0
        if alive + working > peak[0]:
            peak = (alive + working, step.statement)
        alive -= sum(_bytes(ref) for ref in released if ref.identifier not in kept)
    return peak


def available() -> int:
    limits = []
    with suppress(OSError, IndexError):
        limits.append(1024 * int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0]))
    with suppress(OSError, ValueError):  # A container's limit, or `max`.
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=_WHERE_UNKNOWN)
