"""What `--target` reports: the parts of a valid file that the target cannot load, or reads differently.

What the analysis reports anyway, such as text that the standard leaves unclear, is not repeated here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress
from operator import is_not, itemgetter
from typing import NamedTuple, TypeAlias

from nnef_lsp._analysis import Analysis, Analyzer, Diagnostic, Outcome, Related, label_of
from nnef_lsp._codes import Code, Severity
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT, TARGET_DIFFERS, TARGET_REJECTS
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.releases import NEWEST
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Call, Literal, Node, walk
from nnef_lsp._targets.call_obstacles import CallJudge
from nnef_lsp._targets.khronos.tract_files import foreign_calls, marks_of_tract, standard_errors
from nnef_lsp._targets.obstacles import PROFILES
from nnef_lsp._targets.profile import (
    LocatedObstacle,
    Obstacle,
    ObstaclePlace,
    PlacedObstacle,
    Span,
    TargetProfile,
    differs,
)
from nnef_lsp._targets.spelling_obstacles import spelling_obstacles
from nnef_lsp._wording import counted

_MOST_RELATED = 8

_InStatement: TypeAlias = tuple[PlacedObstacle, ...]
_Places: TypeAlias = list[tuple[int, ObstaclePlace]]


class _Memory(NamedTuple):
    """What was found in one version of a document, so that an edit is judged only where it changes something."""

    grounds: object
    outcomes: dict[Statement, Outcome]
    """The obstacles of a statement hold for as long as its outcome stays the same."""
    obstacles: dict[Statement, _InStatement]
    """Only the statements that have any."""
    as_standard: Analyzer


def portability(analysis: Analysis, target: str) -> Iterable[Diagnostic]:
    """One diagnostic for each kind of obstacle, at its first place."""
    if analysis.outline.graph is None:
        return []
    profile = PROFILES[target]
    found = [*_obstacles(analysis, target), *profile.in_older_releases(analysis), *profile.in_submodels(analysis)]
    diagnostics = [_folded(analysis, *each) for each in _by_obstacle(found, analysis.settings.release).items()]
    if analysis.quant and analysis.dialect is KHRONOS:
        in_quant = _by_obstacle(profile.in_quant(analysis.quant), analysis.settings.release)
        diagnostics += [_folded_in_quant(analysis, analysis.quant, *each) for each in in_quant.items()]
    return diagnostics


def obstacle_diagnostics(analysis: Analysis, found: Iterable[LocatedObstacle]) -> list[tuple[int, Diagnostic]]:
    """One diagnostic for each kind of obstacle, after the index of its first statement."""
    kinds = _by_obstacle(found, analysis.settings.release)
    return [(places[0][0], _folded(analysis, obstacle, places)) for obstacle, places in kinds.items()]


def _by_obstacle(found: Iterable[LocatedObstacle], release: str | None) -> dict[Obstacle, _Places]:
    """The places of each obstacle that concerns the release, in the order of the text."""
    places: dict[Obstacle, _Places] = {}
    for index, place, obstacle in sorted(found, key=itemgetter(0)):
        if release is None or release in obstacle.releases:
            places.setdefault(obstacle, []).append((index, place))
    return places


def _obstacles(analysis: Analysis, target: str) -> list[LocatedObstacle]:
    is_native = analysis.dialect.name == target == TRACT.name
    if is_native and not (analysis.inventory and analysis.inventory.bundled):
        return []
    # The versions of a document share their fragment checks for as long as its definitions stay the same.
    grounds = (target, analysis.checks, analysis.samples, analysis.outputs, analysis.inventory)
    earlier = analysis.target_memory.content
    if not isinstance(earlier, _Memory) or earlier.grounds != grounds:
        earlier = _Memory(grounds, {}, {}, Analyzer(is_second_opinion=True))
    found, memory = _in_graph(analysis, target, earlier, is_native)
    if analysis.dialect is KHRONOS:
        found += _around_graph(analysis, target)
    elif not is_native:
        found += marks_of_tract(analysis)
        found += _in_spelling_and_files(analysis, PROFILES[target])
        found += list(standard_errors(analysis, memory.as_standard, found))
    analysis.target_memory.content = memory
    return found


def _folded(analysis: Analysis, obstacle: Obstacle, places: _Places) -> Diagnostic:
    first, *others = sorted({_span(analysis, *place) for place in places[: _MOST_RELATED + 1]})
    # Many statements may reach one call in a fragment.
    more = len(places) - 1 if others else 0
    return Diagnostic(
        *_graded(obstacle, analysis.settings.release),
        _with_count(obstacle, more),
        *first,
        related=tuple(Related(*span, "also here") for span in others),
    )


def _folded_in_quant(analysis: Analysis, quant: Document, obstacle: Obstacle, places: _Places) -> Diagnostic:
    """It has no related places, since those are always in the graph's file."""
    index, node = places[0]
    assert isinstance(node, Node)
    start, end = (quant.start(index) + offset for offset in quant.statements[index].span(node))
    code, severity = _graded(obstacle, analysis.settings.release)
    return Diagnostic(code, severity, _with_count(obstacle, len(places) - 1), start, end, in_quant=True)


def _with_count(obstacle: Obstacle, more: int) -> str:
    return obstacle.message + (f" (and in {counted(more, 'more place')})" if more else "")


def _graded(obstacle: Obstacle, release: str | None) -> tuple[Code, Severity]:
    if obstacle.effect != "rejects":
        return TARGET_DIFFERS, "information" if obstacle.effect == "minor" else "warning"
    code = TARGET_REJECTS if NEWEST in obstacle.releases else NEEDS_NEWER_TRACT
    return code, "error" if release and obstacle.is_certain else "warning"


def _in_graph(
    analysis: Analysis, target: str, earlier: _Memory, is_native: bool
) -> tuple[list[LocatedObstacle], _Memory]:
    """`map` and `compress` go over all statements at C speed. Python sees only those with changes or obstacles."""
    judge, graph, body = CallJudge(analysis, target), analysis.graph, analysis.body
    statements = analysis.document.statements[body.start : body.stop]
    outcomes = list(map(graph.outcomes.__getitem__, graph.orders))
    obstacles = earlier.obstacles.copy()
    # Statements that share their outcome pass the same arguments.
    calls: dict[int, _InStatement] = {}
    for index in compress(body, map(is_not, outcomes, map(earlier.outcomes.get, statements))):
        statement, outcome = statements[index - body.start], outcomes[index - body.start]
        obstacles[statement] = _in_files(analysis, statement, outcome, target, is_native)
        if is_native:
            continue
        if id(outcome) not in calls:
            calls[id(outcome)] = judge.obstacles(index)
        own = (
            spelling_obstacles(analysis, index, target)
            if analysis.dialect is KHRONOS
            else foreign_calls(analysis, index)
        )
        obstacles[statement] += (*own, *calls[id(outcome)])
    hindered = {index: statements[index - body.start] for index in compress(body, map(obstacles.get, statements))}
    found = [(index, *each) for index, statement in hindered.items() for each in obstacles[statement]]
    kept = {statement: obstacles[statement] for statement in hindered.values()}
    by_statement = dict(zip(statements, outcomes, strict=True))
    return found, _Memory(earlier.grounds, by_statement, kept, earlier.as_standard.fork())


def _in_files(analysis: Analysis, statement: Statement, outcome: Outcome, target: str, is_native: bool) -> _InStatement:
    profile = PROFILES[target]
    for variable in outcome.variables:
        label = label_of(statement, variable)
        file = analysis.inventory.tensor(label) if analysis.inventory else None
        if file and file.entry is not None:
            advice = f"`nnef-lsp export --target {target}` writes them as `.dat` files"
            obstacle = profile.without_safetensors
            return ((None, obstacle._replace(message=f"{obstacle.message}; {advice}")),)
        if file and not is_native and (found := profile.in_tensor_file(label, file)):
            return ((variable.at.node, found),)
    return ()


def _around_graph(analysis: Analysis, target: str) -> Iterator[LocatedObstacle]:
    statements, outline, body = analysis.document.statements, analysis.outline, analysis.body
    assert outline.graph is not None
    profile = PROFILES[target]
    owners = {index: block.name for block in outline.fragments for index in range(block.header, block.last + 1)}
    for index in (*range(body.start), *range(body.stop, len(statements))):
        name = owners.get(index)
        fragment = analysis.definitions.fragments[name] if name else None
        for span, obstacle in spelling_obstacles(
            analysis, index, target, fragment, index not in analysis.idle_statements
        ):
            yield index, span, obstacle
    for index in analysis.inputs.values():
        if 0 in (written_shape(analysis, index) or ()):
            yield (
                index,
                "external",
                differs(f"{profile.reader} takes an extent of 0 for an empty input, not an unknown size"),
            )
    yield from ((outline.graph.header, None, obstacle) for obstacle in profile.in_model(analysis))
    yield from _in_other_files(analysis, profile)


def _in_spelling_and_files(analysis: Analysis, profile: TargetProfile) -> Iterator[LocatedObstacle]:
    """The obstacles of a file in tract's dialect that it would have in any dialect."""
    for index in analysis.document.oddly_spelt:
        found = profile.in_tokens(analysis.document.statements[index], index not in analysis.idle_statements)
        yield from ((index, *each) for each in found)
    yield from _in_other_files(analysis, profile)


def _in_other_files(analysis: Analysis, profile: TargetProfile) -> list[LocatedObstacle]:
    return [(0, None, obstacle) for obstacle in profile.in_files(analysis.inventory)] if analysis.inventory else []


def written_shape(analysis: Analysis, index: int) -> tuple[object, ...] | None:
    """The `shape` of a declaring statement, where that is a literal."""
    statement = analysis.document.statements[index]
    if statement.form.tree is None:
        return None
    calls = (node for node in walk(statement.form.tree) if isinstance(node, Call))
    for argument in (argument for call in calls for argument in call.arguments):
        if argument.name and argument.name.text == "shape" and isinstance(argument.value, Literal):
            value = literal_value(statement.slots[argument.value.slot])
            return value if isinstance(value, tuple) else None
    return None


def _span(analysis: Analysis, index: int, place: ObstaclePlace) -> Span:
    if isinstance(place, str):
        index, place = _call_of(analysis, index, place)
    elif isinstance(place, Node):
        place = analysis.document.statements[index].span(place)
    start, end = place or analysis.document.statements[index].code_span()
    return analysis.document.start(index) + start, analysis.document.start(index) + end


def _call_of(analysis: Analysis, index: int, operation: str) -> tuple[int, Span | None]:
    """Where a statement calls an operation: in its own text, or else in a fragment that it reaches."""
    statements = analysis.document.statements
    candidates = [index]
    if operation not in statements[index].form.calls:
        used = analysis.definitions.reached_from(statements[index].form.calls)
        candidates = [at for block in analysis.outline.fragments if block.name in used for at in block.body]
        candidates = [at for at in candidates if operation in statements[at].form.calls]
    # Of several calls in fragments, only the graph's statement is sure to be involved.
    if len(candidates) == 1 and (root := statements[candidates[0]].form.tree):
        for node in walk(root):
            if isinstance(node, Call) and node.name.text == operation:
                return candidates[0], statements[candidates[0]].span(node.name)
    return index, None
