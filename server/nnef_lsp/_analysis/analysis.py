"""All that is known of one version of a model, with its diagnostics."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial
from typing import TypeAlias

from nnef_lsp._analysis.diagnostics import Diagnostic
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._analysis.report.rendering import Choice, Gathered, gather, render_diagnostics

TargetCheck: TypeAlias = Callable[["Analysis", str], Iterable[Diagnostic]]
"""Finds what the named target cannot load or reads differently. It is passed in from `_targets`, a room above."""


class Analysis(Inference):
    """What the other rooms know of a model. It never changes: an edit gives a new one."""

    target_check: TargetCheck | None = None
    _interruption: Callable[[], None] | None = None

    def interrupted_by(self, check: Callable[[], None]) -> Analysis:
        """The same analysis with the same caches. `check` runs before each `outcome`, and may raise to end a walk."""
        other = copy(self)
        other._interruption = check
        return other

    def outcome(self, index: int) -> Outcome:
        if self._interruption:
            self._interruption()
        return self.graph.outcome(index)

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """All diagnostics in the order of the text, after levels and `ignore` comments, and with repeats folded."""
        return self.worst_diagnostics(None)[0]

    def worst_diagnostics(self, limit: int | None) -> tuple[list[Diagnostic], int]:
        """The `limit` gravest diagnostics, in the order of the text, and how many others there are."""
        return render_diagnostics(self, self.gathered, limit)

    def chosen_diagnostics(self, keep: Choice, limit: int | None = None) -> list[Diagnostic]:
        """The diagnostics that `keep` chooses. The others are never worded, which saves time if there are many."""
        return render_diagnostics(self, self.gathered, limit, keep)[0]

    @property
    def has_errors(self) -> bool:
        return any(found.severity == "error" for found in self.worst_diagnostics(1)[0])

    @property
    def gathered(self) -> Gathered:
        """The findings that are to be reported, before they are worded."""
        return self.derived(Gathered, self._gather)

    def _gather(self) -> Gathered:
        target = self.settings.target
        if target is None:
            return gather(self, None)
        assert self.target_check is not None, "the `target` setting needs an analyzer with a target check"
        return gather(self, partial(self.target_check, self, target))
