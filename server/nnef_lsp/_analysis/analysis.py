"""All that is known of one version of a model, with its diagnostics."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TypeAlias

from nnef_lsp._analysis.diagnostics import Diagnostic
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.report.rendering import Choice, Gathered, gather, render_diagnostics

TargetCheck: TypeAlias = Callable[["Analysis", str], Iterable[Diagnostic]]
"""Finds what the named target cannot load or reads differently. `_targets` has it, and builds on this room."""


class Analysis(Inference):
    """What the other rooms know of a model. It never changes: an edit gives a new one."""

    target_check: TargetCheck | None = None

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """In the order of the text, with levels and `ignore` comments applied, and long runs of hints folded."""
        return self.worst_diagnostics(None)[0]

    def worst_diagnostics(self, limit: int | None) -> tuple[list[Diagnostic], int]:
        """At most `limit` diagnostics, the gravest first chosen, and how many were left out."""
        return render_diagnostics(self, self.gathered, limit)

    def chosen_diagnostics(self, keep: Choice, limit: int | None = None) -> list[Diagnostic]:
        """Those that `keep` chooses. The others are never worded, which saves time where there are thousands."""
        return render_diagnostics(self, self.gathered, limit, keep)[0]

    @property
    def has_errors(self) -> bool:
        return any(found.severity == "error" for found in self.worst_diagnostics(1)[0])

    @cached_property
    def gathered(self) -> Gathered:
        """What the diagnostics are made from."""
        target = self.settings.target
        if target is None:
            return gather(self, None)
        assert self.target_check is not None, "the `target` setting needs an analyzer with a target check"
        return gather(self, partial(self.target_check, self, target))
