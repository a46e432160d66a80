"""Asks a target by its name what it makes of a call.

`check --target` reports these obstacles, and `export` rewrites all of these except the minor ones, and a few more.
"""

from __future__ import annotations

from nnef_lsp._ir.graph import Arguments
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.registry import lookup
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.khronos import KHRONOS_PROFILE
from nnef_lsp._targets.profile import Obstacle
from nnef_lsp._targets.tract import TRACT_PROFILE

PROFILES = {KHRONOS.name: KHRONOS_PROFILE, TRACT.name: TRACT_PROFILE}


def obstacle_of(target: str, operation: str, arguments: Arguments, generic: str | None = None) -> Obstacle | None:
    """The call has the standard's meaning. What is no standard operation meets no obstacle here."""
    standard = lookup(operation, KHRONOS.name)
    return PROFILES[target].in_call(JudgedCall(standard, arguments, generic)) if standard else None
