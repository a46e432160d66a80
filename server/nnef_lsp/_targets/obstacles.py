"""Asks a target by its name what it makes of a call.

`check --target` reports these obstacles, and `export` rewrites exactly these calls, so the two cannot disagree.
"""

from __future__ import annotations

from typing import Any

from nnef_lsp._dims import Dim, ceil_div, maximum
from nnef_lsp._ir.graph import Arguments
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.registry import lookup
from nnef_lsp._targets.judged_call import JudgedCall, shape_of
from nnef_lsp._targets.khronos import KHRONOS_PROFILE
from nnef_lsp._targets.profile import Obstacle
from nnef_lsp._targets.tract import TRACT_PROFILE

__all__ = ["PROFILES", "obstacle_of", "shape_of"]

PROFILES = {KHRONOS.name: KHRONOS_PROFILE, TRACT.name: TRACT_PROFILE}


def obstacle_of(target: str, operation: str, arguments: Arguments, generic: str | None = None) -> Obstacle | None:
    """The call has the standard's meaning. What is no standard operation meets no obstacle here."""
    standard = lookup(operation, KHRONOS.name)
    return PROFILES[target].in_call(JudgedCall(standard, arguments, generic)) if standard else None


POOLS = ("box", "max_pool", "avg_pool", "rms_pool")
LOCAL_NORMALIZATIONS = tuple(f"local_{kind}_normalization" for kind in ("response", "mean", "variance", "contrast"))
REDUCTIONS = (
    *(f"{kind}_reduce" for kind in ("sum", "max", "min", "argmax", "argmin", "any", "all", "mean")),
    *("moments", "l1_normalization", "l2_normalization"),
)
REGIONS = ("avg_roi_pool", "max_roi_pool", "roi_resample", "avg_roi_align", "max_roi_align")


def padding_of(extents: tuple[Dim, ...], size: tuple[Dim, ...], arguments: dict[str, Any]) -> list[tuple[Any, Any]]:
    """The written padding of a window, or else the automatic one. `extents` are those of the up-scaled side."""
    if arguments.get("padding"):
        return [(before, after) for before, after in arguments["padding"]]
    ones = (1,) * len(size)
    axes: Any = zip(extents, size, arguments.get("stride") or ones, arguments.get("dilation") or ones, strict=False)
    totals: list[Any] = [
        maximum((ceil_div(extent, step) - 1) * step + (width - 1) * gap + 1 - extent, 0) if width != 1 else 0
        for extent, width, step, gap in axes
    ]
    return [(total // 2, total - total // 2) for total in totals]
