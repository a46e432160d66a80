"""What some release of tract refuses inside a submodel. It is reported on the statement that calls the submodel."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Analysis, Analyzer, submodel_of
from nnef_lsp._analysis.replay import Replay
from nnef_lsp._dims import postponements
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._ops.names import SUBMODEL
from nnef_lsp._ops.releases import RELEASES, Releases, before, tract_named
from nnef_lsp._targets.profile import LocatedObstacle, rejects

_LACKING: dict[str, Releases] = {"tract_nnef": (), "tract_core": before("0.23")}
"""The releases that load a submodel without a registry. Every release lacks the registries that are not here."""


def in_submodels(analysis: Analysis) -> Iterator[LocatedObstacle]:
    for index, label in _calls(analysis):
        if (inner := submodel_of(analysis, label)) is None:
            continue
        for registry in sorted(inner.definitions.registries):
            if releases := _LACKING.get(registry, RELEASES):
                who = "tract" if releases == RELEASES else tract_named(releases)
                message = f"by default, {who} cannot load the registry `{registry}` in a submodel, as `{label}` needs"
                yield index, SUBMODEL, rejects(message, releases)
        for message, releases in _refusals(inner, analysis).items():
            yield index, SUBMODEL, rejects(f"in the submodel `{label}`, {message}", releases)


def _calls(analysis: Analysis) -> Iterator[tuple[int, str]]:
    """The index of each statement of the graph that comes to a submodel, with that submodel's label."""
    if not any(SUBMODEL in form.calls for form in analysis.document.census.forms):
        return
    callers = {name for name, fragment in analysis.definitions.fragments.items() if SUBMODEL in fragment.calls}
    replay = Replay(analysis)
    for index in analysis.body:
        called = analysis.document.statements[index].form.calls
        may_call = SUBMODEL in called or not callers.isdisjoint(analysis.definitions.reached_from(called))
        if may_call and (trace := replay.in_graph(index)):
            for call in trace.calls_at_any_depth():
                if call.callee.name == SUBMODEL and isinstance(label := call.arguments["label"], str):
                    yield index, label


def _refusals(inner: Analysis, outer: Analysis) -> dict[str, Releases]:
    """The first error that each release finds in a submodel. They are kept, since an edit of `outer` changes none."""
    found: dict[str, Releases] | None = inner.derived_so_far(_refusals)
    if found is not None:
        return found
    postponed, refusals = postponements(), dict[str, Releases]()
    for release in RELEASES:
        settings = inner.settings._replace(target=f"{TRACT.name}@{release}")
        judged = Analyzer(outer.target_check).analyse(inner.document, settings, inner.quant, inner.definitions.files)
        for error in judged.chosen_diagnostics(lambda _, __, ___, severity: severity == "error", 1):
            refusals[error.message] = (*refusals.get(error.message, ()), release)
    return inner.derived(_refusals, lambda: refusals) if postponements() == postponed else refusals
