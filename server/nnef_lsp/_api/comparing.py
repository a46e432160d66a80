"""The work of `Model.diff`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from nnef_lsp._analysis import Analysis, analyse_text
from nnef_lsp._api import arguments
from nnef_lsp._api.diff import ChangePlace, ModelChange, ModelDiff, RunDifference, TensorDifference
from nnef_lsp._api.errors import ARGUMENTS, NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._api.summary import cost_from
from nnef_lsp._api.values import ByName
from nnef_lsp._api.weight_changes import weight_changes
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._insight import diff
from nnef_lsp._insight.blocks import whole_cost
from nnef_lsp._insight.diff.digests import digests_of, file_of
from nnef_lsp._insight.diff.nodes import weight_labels
from nnef_lsp._ir.lowering import lower
from nnef_lsp._syntax.document import Document
from nnef_lsp._wording import counted

if TYPE_CHECKING:
    from nnef_lsp._api.running import ArraySource, RunRequest
    from nnef_lsp._runtime.diff.runs import TensorPair


class DiffRunRequest(NamedTuple):
    """How to run both models."""

    request: RunRequest
    arrays: ArraySource
    names: OptionNames


def run_on_given(inputs: object, rtol: object, atol: object, seed: object) -> DiffRunRequest:
    """From the arguments of `Model.diff`."""
    from nnef_lsp._api.running import RunRequest, Tolerance, given_arrays

    relative, absolute = (
        None if value is None else arguments.checked_tolerance(name, value)
        for name, value in (("rtol", rtol), ("atol", atol))
    )
    request = RunRequest(
        tolerance=Tolerance.given(relative, absolute), seed=arguments.whole_number("seed", seed, LARGEST_SEED)
    )
    return DiffRunRequest(request, partial(given_arrays, arguments.checked_mapping("inputs", inputs), {}), ARGUMENTS)


class _Side(NamedTuple):
    title: str
    files: ModelFiles | None
    analysis: Analysis
    digests: Mapping[diff.WeightLabel, Hashable]


def diff_loaded(
    old: LoadedModel, new: LoadedModel, run: DiffRunRequest | None = None, progress: Progress | None = None
) -> ModelDiff:
    """Raises `NnefError`, or `ModelError` for a tensor file that cannot be read."""
    before, after = _side("old", old, progress), _side("new", new, progress)
    notes = list(_notes_on_weights(before, after))
    unshared_errors = list(_unshared_errors(before, after))
    if _has_files(before) != _has_files(after) and all(map(_has_weights, (before, after))):
        # Small tensor files give attributes their values, so a model would differ from its own text.
        before, after = _without_files(before), _without_files(after)
    aligned = diff.align(lower(before.analysis), lower(after.analysis), before.digests, after.digests)
    changes = [*diff.changes_in(aligned), *weight_changes(aligned, before.files, after.files)]
    broken = [side.title for side in (before, after) if side.analysis.has_errors]
    # An error may hide what the statements require, which leaves what is assumed.
    analyses = before.analysis, after.analysis
    required = [
        [it.condition for it in (each.definitions.assumptions if broken else each.requires)] for each in analyses
    ]
    changes += diff.accepted_sizes_change(aligned, *required)
    changes = changes or unshared_errors
    notes += [f"The {title} model has errors, and was compared as far as it is understood." for title in broken]
    documents = before.analysis.document, after.analysis.document
    return ModelDiff(
        changes=tuple(_model_change(each, documents) for each in diff.gathered(aligned, changes)),
        old_cost=cost_from(whole_cost(aligned.old.graph)),
        new_cost=cost_from(whole_cost(aligned.new.graph)),
        notes=(*diff.output_shape_notes(aligned), *notes),
        run=_run_difference(before, after, run) if run else None,
    )


def _side(title: str, loaded: LoadedModel, progress: Progress | None) -> _Side:
    if not loaded.has_graph:
        raise NnefError(f"`{loaded.graph_name}` has no graph to compare")
    return _Side(title, loaded.files, loaded.analysis, digests_of(loaded.files, lower(loaded.analysis), progress))


def _unshared_errors(old: _Side, new: _Side) -> Iterator[diff.Change]:
    """A model that no runtime loads is not the same as a sound one, even if no output needs the faulty part."""
    if old.analysis.has_errors != new.analysis.has_errors:
        side = old if old.analysis.has_errors else new
        [error], _ = side.analysis.worst_diagnostics(1)
        at = None if error.in_quant else side.analysis.document.index_at(error.start)
        sites = [
            diff.ChangeSite(at, (at,)) if it is side and at is not None else diff.ChangeSite(None) for it in (old, new)
        ]
        yield diff.Change(
            "operation", sites[0], sites[1], "", f"only the {side.title} model has an error: {error.message}"
        )


def _has_files(side: _Side) -> bool:
    """Whether any weight has a file, be it a broken one."""
    return any(file_of(side.files, weight) for weight in weight_labels(lower(side.analysis)))


def _has_weights(side: _Side) -> bool:
    return any(step.weights for step in lower(side.analysis).steps)


def _without_files(side: _Side) -> _Side:
    analysis = side.analysis
    if _has_files(side):
        analysis = analyse_text(
            analysis.document.text, analysis.settings, analysis.quant.text if analysis.quant else None
        )
    return _Side(side.title, None, analysis, {})


def _notes_on_weights(*sides: _Side) -> Iterator[str]:
    if bare := [side.title for side in sides if not _has_files(side) and _has_weights(side)]:
        subject = "Neither model has" if len(bare) == 2 else f"The {bare[0]} model has no"
        yield f"{subject} tensor files, so the values of weights were not compared."
        return
    for side in sides:
        if count := len(set(weight_labels(lower(side.analysis))) - side.digests.keys()):
            yield f"The {side.title} model lacks the values of {counted(count, 'weight')}."


def _model_change(repeated: diff.RepeatedChange, documents: tuple[Document, Document]) -> ModelChange:
    def place(change: diff.Change) -> ChangePlace:
        sites = list(zip((change.old, change.new), documents, strict=True))
        main = [None if site.statement is None else text.line_number(site.statement) for site, text in sites]
        lines = [tuple(dict.fromkeys(map(text.line_number, site.statements))) for site, text in sites]
        return ChangePlace(name=change.name, old_line=main[0], new_line=main[1], old_lines=lines[0], new_lines=lines[1])

    first = repeated.first
    return ModelChange(kind=first.kind, message=first.message, places=tuple(map(place, (first, *repeated.others))))


def _run_difference(old: _Side, new: _Side, run: DiffRunRequest) -> RunDifference:
    from nnef_lsp._api.running import refusals_converted
    from nnef_lsp._runtime.diff.runs import ComparedModel, run_both

    def difference(pair: TensorPair) -> TensorDifference:
        comparison = pair.comparison
        return TensorDifference(
            old_name=pair.old.name,
            new_name=pair.new.name,
            old_line=old.analysis.document.line_number(pair.old_statement),
            new_line=new.analysis.document.line_number(pair.new_statement),
            old_shape=pair.old_shape,
            new_shape=pair.new_shape,
            agrees=comparison.agrees,
            largest_difference=comparison.largest,
            relative_error=comparison.relative_error,
            cosine=comparison.cosine,
        )

    with refusals_converted(run.names):
        inputs, _ = run.arrays(list(new.analysis.inputs))
        found = run_both(ComparedModel(*old), ComparedModel(*new), run.request._replace(inputs=inputs))
    return RunDifference(
        sizes=ByName(found.sizes),
        outputs=ByName({pair.new.name: difference(pair) for pair in found.outputs}),
        first=difference(found.first) if found.first else None,
        notes=tuple(found.notes),
    )
