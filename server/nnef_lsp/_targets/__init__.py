"""What tract and the Khronos tools refuse or read differently.

Each target has a package with its own lists, which it offers as a `TargetProfile`. The other modules serve them all.
"""

from __future__ import annotations

from collections.abc import Iterable

from nnef_lsp._analysis import Analysis, Diagnostic


def check_target(analysis: Analysis, target: str) -> Iterable[Diagnostic]:
    """The `TargetCheck` to give an analyzer. The lists load on first use, since most checks name no target."""
    from nnef_lsp._targets.portability import portability

    return portability(analysis, target)
