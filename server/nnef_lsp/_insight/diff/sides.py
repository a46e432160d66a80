"""The two models that are compared, and what is to be said of one that lacks files or has errors."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, analyse_text
from nnef_lsp._container import ModelFiles
from nnef_lsp._dims import Condition
from nnef_lsp._insight.diff.change import Change, ChangeSite
from nnef_lsp._insight.diff.digests import file_of
from nnef_lsp._insight.diff.nodes import WeightLabel, weight_labels
from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._ir.lowering import lower
from nnef_lsp._wording import counted


class ComparedModel(NamedTuple):
    """One of the two models."""

    title: str
    """`old` or `new`."""
    files: ModelFiles | None
    """None if its tensor files are left aside."""
    analysis: Analysis
    digests: Mapping[WeightLabel, Hashable]

    @property
    def graph(self) -> LoweredGraph:
        return lower(self.analysis)


def on_equal_terms(old: ComparedModel, new: ComparedModel) -> tuple[ComparedModel, ComparedModel]:
    """If only one has tensor files, both do without. Small ones give attributes their values, which would differ."""
    if _has_files(old) != _has_files(new) and _has_weights(old) and _has_weights(new):
        return _without_files(old), _without_files(new)
    return old, new


def required_sizes(old: ComparedModel, new: ComparedModel) -> list[list[Condition]]:
    """What each requires of its symbols. An error may hide what the statements require, and leaves what is assumed."""
    analyses = old.analysis, new.analysis
    if any(each.has_errors for each in analyses):
        return [[it.condition for it in each.definitions.assumptions] for each in analyses]
    return [[it.condition for it in each.requires] for each in analyses]


def unshared_error(old: ComparedModel, new: ComparedModel) -> Iterator[Change]:
    """A model that no runtime loads is not the same as a sound one, even if no output needs the faulty part."""
    if old.analysis.has_errors != new.analysis.has_errors:
        side = old if old.analysis.has_errors else new
        [error], _ = side.analysis.worst_diagnostics(1)
        at = None if error.in_quant else side.analysis.document.index_at(error.start)
        sites = [ChangeSite(at, (at,)) if it is side and at is not None else ChangeSite(None) for it in (old, new)]
        yield Change("operation", sites[0], sites[1], "", f"only the {side.title} model has an error: {error.message}")


def notes_on_weights(*sides: ComparedModel) -> Iterator[str]:
    if bare := [side.title for side in sides if not _has_files(side) and _has_weights(side)]:
        subject = "Neither model has" if len(bare) == 2 else f"The {bare[0]} model has no"
        yield f"{subject} tensor files, so the values of weights were not compared."
        return
    for side in sides:
        if count := len(set(weight_labels(side.graph)) - side.digests.keys()):
            yield f"The {side.title} model lacks the values of {counted(count, 'weight')}."


def notes_on_exchanged_weights(old: ComparedModel, new: ComparedModel) -> Iterator[str]:
    """Weights are aligned by their values, so two files that were mixed up may show only as other operands."""
    moves = {
        (was, now): weight.label for weight, was in old.digests.items() if (now := new.digests.get(weight, was)) != was
    }
    exchanged = [sorted((label, moves[now, was])) for (was, now), label in moves.items() if (now, was) in moves]
    if exchanged:
        first, second = min(exchanged)
        others = len(exchanged) // 2 - 1
        likewise = f", as have {counted(others, 'more pair')}" if others else ""
        yield f"The weights `{first}` and `{second}` have exchanged their values{likewise}."


def notes_on_errors(*sides: ComparedModel) -> Iterator[str]:
    for side in sides:
        if side.analysis.has_errors:
            yield f"The {side.title} model has errors, and was compared as far as it is understood."


def _has_files(side: ComparedModel) -> bool:
    """Whether any weight has a file, be it a broken one."""
    return any(file_of(side.files, weight) for weight in weight_labels(side.graph))


def _has_weights(side: ComparedModel) -> bool:
    return any(step.weights for step in side.graph.steps)


def _without_files(side: ComparedModel) -> ComparedModel:
    analysis = side.analysis
    if _has_files(side):
        quant = analysis.quant.text if analysis.quant else None
        analysis = analyse_text(analysis.document.text, analysis.settings, quant)
    return ComparedModel(side.title, None, analysis, {})
