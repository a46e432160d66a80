"""The work of `Model.diff`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from nnef_lsp._api import arguments
from nnef_lsp._api.diff import ChangePlace, ModelChange, ModelDiff, RunDifference, TensorDifference
from nnef_lsp._api.errors import ARGUMENTS, NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._api.summary import cost_from
from nnef_lsp._api.values import ByName
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._insight.blocks import whole_cost
from nnef_lsp._insight.diff.change import Change
from nnef_lsp._insight.diff.comparison import ModelComparison, compare_models
from nnef_lsp._insight.diff.digests import digests_of
from nnef_lsp._insight.diff.repeats import RepeatedChange
from nnef_lsp._insight.diff.sides import ComparedModel
from nnef_lsp._insight.diff.weights import LabelPair, ValueChange
from nnef_lsp._insight.shown_sizes import sizes_for_both
from nnef_lsp._ir.lowering import lower
from nnef_lsp._syntax.document import Document

if TYPE_CHECKING:
    from nnef_lsp._api.running import ArraySource, RunRequest
    from nnef_lsp._runtime.diff.parting import TensorPair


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


def compare_loaded(old: LoadedModel, new: LoadedModel, progress: Progress | None = None) -> ModelComparison:
    """Raises `NnefError`, or `ModelError` for a tensor file that cannot be read."""
    return compare_models(_compared("old", old, progress), _compared("new", new, progress), _measure)


def diff_from(found: ModelComparison, run: DiffRunRequest | None = None) -> ModelDiff:
    """With `run` it runs both models, and may raise as `compare_loaded` does."""
    documents = found.old.analysis.document, found.new.analysis.document
    old_cost, new_cost = cost_from(whole_cost(found.old.graph)), cost_from(whole_cost(found.new.graph))
    return ModelDiff(
        changes=tuple(_model_change(each, documents) for each in found.changes),
        old_cost=old_cost,
        new_cost=new_cost,
        notes=found.notes,
        run=_run_difference(found.old, found.new, run) if run else None,
        _sizes={} if old_cost == new_cost else sizes_for_both(found.old.analysis, found.new.analysis),
    )


def _compared(title: str, loaded: LoadedModel, progress: Progress | None) -> ComparedModel:
    if not loaded.has_graph:
        worst, _ = loaded.worst_diagnostics(1)
        cause = "".join(f": {each.message}" for each in worst)
        raise NnefError(f"`{loaded.graph_name}` has no graph to compare{cause}")
    digests = digests_of(loaded.files, lower(loaded.analysis), progress)
    return ComparedModel(title, loaded.files, loaded.analysis, digests)


def _measure(old: ModelFiles, new: ModelFiles, pairs: Collection[LabelPair]) -> Mapping[LabelPair, ValueChange]:
    """NumPy is imported only if a weight has changed."""
    from nnef_lsp._runtime.diff.weights import value_changes

    return value_changes(old, new, pairs)


def _model_change(repeated: RepeatedChange, documents: tuple[Document, Document]) -> ModelChange:
    def place(change: Change) -> ChangePlace:
        sites = list(zip((change.old, change.new), documents, strict=True))
        main = [None if site.statement is None else text.line_number(site.statement) for site, text in sites]
        lines = [tuple(dict.fromkeys(map(text.line_number, site.statements))) for site, text in sites]
        return ChangePlace(name=change.name, old_line=main[0], new_line=main[1], old_lines=lines[0], new_lines=lines[1])

    first = repeated.first
    return ModelChange(kind=first.kind, message=first.message, places=tuple(map(place, (first, *repeated.others))))


def _run_difference(old: ComparedModel, new: ComparedModel, run: DiffRunRequest) -> RunDifference:
    from nnef_lsp._api.running import refusals_converted
    from nnef_lsp._runtime.diff.runs import run_both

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
        found = run_both(old, new, run.request._replace(inputs=inputs))
    return RunDifference(
        sizes=ByName(found.sizes),
        outputs=ByName({pair.new.name: difference(pair) for pair in found.outputs}),
        first=difference(found.first) if found.first else None,
        notes=tuple(found.notes),
    )
