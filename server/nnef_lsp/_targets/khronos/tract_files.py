"""What keeps a file in tract's dialect from being read as standard NNEF."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nnef_lsp._analysis import Analysis, Analyzer
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.names import PROPERTIES
from nnef_lsp._ops.registry import lookup
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.profile import LocatedObstacle, Obstacle, rejects
from nnef_lsp._targets.tract.calls import BACKWARDS, in_call


def in_standard_call(call: JudgedCall) -> Obstacle | None:
    """Judges a call of a standard operation to which tract gives another meaning."""
    if call.name == "conv" and len(bias := call.shape("bias")) == 1 and bias != (1,):
        return rejects("the standard's `conv` takes a bias of [1, channels], not [channels]")
    if call.name == "slice":
        return BACKWARDS if call.has_negative("stride") else None
    if call.name == "deconv" or call.operation.traits.family == "pool":
        # What tract misreads in a standard file, the standard misreads in a file of tract's.
        obstacle = in_call(call)
        return obstacle if obstacle and obstacle.effect == "differs" else None
    return None


def foreign_calls(analysis: Analysis, index: int) -> Iterator[tuple[str, Obstacle]]:
    for name in sorted(analysis.document.statements[index].form.calls - analysis.definitions.fragments.keys()):
        if lookup(name, TRACT.name) and not lookup(name, KHRONOS.name):
            yield name, rejects(f"`{name}` is tract's own, and not standard")


def marks_of_tract(analysis: Analysis) -> Iterator[LocatedObstacle]:
    for index in analysis.outline.extensions:
        if "".join(analysis.document.statements[index].slots).startswith("tract_"):
            yield index, None, rejects("the Khronos parser refuses tract's extensions")
    for block in analysis.outline.fragments:
        if block.name == PROPERTIES:
            yield block.header, None, rejects(f"`{PROPERTIES}` is not a valid fragment of standard NNEF")
        else:
            yield from ((index, *found) for index in block.body for found in foreign_calls(analysis, index))


def standard_errors(
    analysis: Analysis, analyzer: Analyzer, found: Iterable[LocatedObstacle]
) -> Iterator[LocatedObstacle]:
    """The errors that the file has as standard NNEF, in statements that nothing `found` rejects already.

    The first error of each code lends its message to the others.
    """
    reported = {index for index, _, obstacle in found if obstacle.effect == "rejects"}
    reported.update(index for block in analysis.outline.fragments if block.name == PROPERTIES for index in block.body)
    settings = analysis.settings._replace(dialect=KHRONOS.name, target=None, levels={})
    standard = analyzer.analyse(analysis.document, settings, None, analysis.definitions.files)
    places: dict[str, list[int]] = {}
    for index, finding in standard.findings:
        if finding.level == "error" and index not in reported:
            places.setdefault(finding.code.name, []).append(index)
    firsts = {(min(indices), code) for code, indices in places.items()}
    rendered = standard.chosen_diagnostics(
        lambda _, index, code, severity: (index, code) in firsts and severity == "error"
    )
    for code, first in {each.code.name: each for each in reversed(rendered)}.items():
        obstacle = rejects(f"as standard NNEF, {first.lone_message}")
        index, *others = sorted(set(places[code]))
        offset = analysis.document.start(index)
        yield index, (first.start - offset, first.end - offset), obstacle
        yield from ((other, None, obstacle) for other in others)
