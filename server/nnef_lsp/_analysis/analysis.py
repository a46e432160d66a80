"""All that is known of one version of a model, with its diagnostics."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial
from typing import TypeAlias

from nnef_lsp._analysis.diagnostics import Diagnostic
from nnef_lsp._analysis.graph.document_checks import called_fragments
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._analysis.report.rendering import Choice, Gathered, gather, render_diagnostics
from nnef_lsp._dims import postponements

TargetCheck: TypeAlias = Callable[["Analysis", str], Iterable[Diagnostic]]
"""Finds what the named target cannot load or reads differently. It is passed in from `_targets`, a room above."""


class TargetMemory:
    """Where a target check leaves what it found in one version of a model, so that the next costs only its changes.

    Any thread may read or replace `content`, so what is put there must never change.
    """

    content: object = None


class Analysis(Inference):
    """What the other rooms know of a model. It never changes: an edit gives a new one."""

    target_check: TargetCheck | None = None
    target_memory: TargetMemory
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
    def idle_statements(self) -> frozenset[int]:
        """The statements of the fragments that the graph never calls."""
        if not self.outline.fragments:
            return frozenset()
        called = called_fragments(self.definitions, self.document.statements[self.body.start : self.body.stop])
        idle = (block for block in self.outline.fragments if block.name not in called)
        return frozenset(index for block in idle for index in range(block.header, block.last + 1))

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

    def with_target_checked(self) -> Analysis:
        """Gathers the findings now, under the present allowance, since a target's check may need the prover too."""
        postponed, checked = postponements(), copy(self)
        checked.derived(Gathered, self._gather)
        checked.is_provisional |= postponements() != postponed
        return checked

    def _gather(self) -> Gathered:
        target = self.settings.reader
        # The target is checked only in a model without errors, and a provisional analysis may yet find one.
        if target is None or self.is_provisional:
            return gather(self, None)
        assert self.target_check is not None, "the `target` setting needs an analyzer with a target check"
        return gather(self, partial(self.target_check, self, target))
