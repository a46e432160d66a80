"""What `--target` reports: all in a valid file that the other side cannot load or reads differently.

What the analysis reports anyway, such as text that the standard leaves unclear, is not repeated here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from nnef_lsp._analysis import Analysis, Analyzer, Diagnostic, Outcome, Related
from nnef_lsp._codes.portability import TARGET_DIFFERS, TARGET_REJECTS
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Call, Literal, walk
from nnef_lsp._targets.call_obstacles import CallJudge
from nnef_lsp._targets.obstacles import Obstacle, differs, rejects
from nnef_lsp._targets.spelling_obstacles import Span, spelling_obstacles
from nnef_lsp._wording import counted

_MOST_RELATED = 8
_PROPERTIES = "tract_core_properties"

_Place = Span | str | None
"""In a statement: a span of its text, the call of an operation, or all of it."""
_Found = Iterator[tuple[int, _Place, Obstacle]]


class _Judged(NamedTuple):
    outcome: Outcome
    obstacles: tuple[tuple[_Place, Obstacle], ...]


class _Memory(NamedTuple):
    """What was found in the last version of a document, so that an edit is judged only where it changes something."""

    grounds: object
    statements: dict[Statement, _Judged]
    as_standard: Analyzer


_MEMORIES: WeakKeyDictionary[object, _Memory] = WeakKeyDictionary()
"""By the fragment checks, which the versions of a document share for as long as its definitions stay the same."""


def portability(analysis: Analysis, target: str) -> Iterable[Diagnostic]:
    """One diagnostic for each kind of obstacle, at its first place."""
    if analysis.outline.graph is None or analysis.dialect.name == target == "tract":
        return []
    grounds = (target, analysis.samples, analysis.outputs)
    # It is taken out while in use, since a trial edit may be analysed on another thread.
    earlier = _MEMORIES.pop(analysis.checks, None)
    earlier = (
        earlier if earlier and earlier.grounds == grounds else _Memory(grounds, {}, Analyzer(is_second_opinion=True))
    )
    memory = earlier._replace(statements={})
    found = list(_in_graph(analysis, target, earlier.statements, memory.statements))
    if analysis.dialect.typed:
        found += _around_graph(analysis, target)
    else:
        found += _marks_of_tract(analysis)
        found += _standard_errors(analysis, memory.as_standard, found)
    _MEMORIES[analysis.checks] = memory
    places: dict[Obstacle, list[tuple[int, _Place]]] = {}
    for index, place, obstacle in found:
        places.setdefault(obstacle, []).append((index, place))
    return [
        _folded(analysis, target, obstacle, sorted(each, key=lambda at: at[0])) for obstacle, each in places.items()
    ]


def _folded(analysis: Analysis, target: str, obstacle: Obstacle, places: list[tuple[int, _Place]]) -> Diagnostic:
    first, *others = sorted({_span(analysis, *place) for place in places[: _MOST_RELATED + 1]})
    message = obstacle.message.replace("the target", "tract" if target == "tract" else "the Khronos parser")
    # Many statements may reach one call in a fragment.
    more = len(places) - 1 if others else 0
    return Diagnostic(
        TARGET_REJECTS if obstacle.effect == "rejects" else TARGET_DIFFERS,
        "information" if obstacle.effect == "minor" else "warning",
        message + (f" (and in {counted(more, 'more place')})" if more else ""),
        *first,
        related=tuple(Related(*span, "also here") for span in others),
    )


def _in_graph(
    analysis: Analysis, target: str, earlier: dict[Statement, _Judged], now: dict[Statement, _Judged]
) -> _Found:
    judge, graph = CallJudge(analysis, target), analysis.graph
    # Statements that share their outcome pass the same arguments.
    calls: dict[int, tuple[tuple[str, Obstacle], ...]] = {}
    for index, order in zip(analysis.body, graph.orders, strict=True):
        statement, outcome = analysis.document.statements[index], graph.outcomes[order]
        judged = earlier.get(statement)
        if judged is None or judged.outcome is not outcome:
            if id(outcome) not in calls:
                calls[id(outcome)] = judge.obstacles(index)
            own = (
                spelling_obstacles(analysis, index, target)
                if analysis.dialect.typed
                else _foreign_calls(analysis, index)
            )
            judged = _Judged(outcome, (*own, *calls[id(outcome)]))
        now[statement] = judged
        for place, obstacle in judged.obstacles:
            yield index, place, obstacle


def _around_graph(analysis: Analysis, target: str) -> _Found:
    statements, outline, body = analysis.document.statements, analysis.outline, analysis.body
    assert outline.graph is not None
    forms = {statement.form for statement in statements[body.start : body.stop]} if outline.fragments else ()
    used = analysis.definitions.reached_from(frozenset(name for form in forms for name in form.calls))
    owners = {index: block.name for block in outline.fragments for index in range(block.header, block.last + 1)}
    for index in (*range(body.start), *range(body.stop, len(statements))):
        name = owners.get(index)
        fragment = analysis.definitions.fragments[name] if name else None
        for span, obstacle in spelling_obstacles(analysis, index, target, fragment, not name or name in used):
            yield index, span, obstacle
    for index in analysis.inputs.values():
        if 0 in (written_shape(analysis, index) or ()):
            yield index, "external", differs("the target takes an extent of 0 for an empty input, not an unknown size")
    header = outline.graph.header
    if target == "tract" and tuple(analysis.inputs) != analysis.definitions.inputs:
        yield header, None, differs("tract takes the inputs in the order of their `external` statements, not this one")
    if target == "tract" and analysis.quant and any(statement.form.tree for statement in analysis.quant.statements):
        yield (
            header,
            None,
            differs("tract makes integers of the tensors in `graph.quant`; in the standard it is a hint"),
        )


def written_shape(analysis: Analysis, index: int) -> tuple[object, ...] | None:
    """The `shape` of a declaring statement, where that is a literal."""
    statement = analysis.document.statements[index]
    calls = (node for node in walk(statement.form.tree) if isinstance(node, Call)) if statement.form.tree else ()
    for argument in (argument for call in calls for argument in call.arguments):
        if argument.name and argument.name.text == "shape" and isinstance(argument.value, Literal):
            value = literal_value(statement.slots[argument.value.slot])
            return value if isinstance(value, tuple) else None
    return None


def _foreign_calls(analysis: Analysis, index: int) -> Iterator[tuple[str, Obstacle]]:
    for name in sorted(analysis.document.statements[index].form.calls - analysis.definitions.fragments.keys()):
        if lookup(name, "tract") and not lookup(name, "khronos"):
            yield name, rejects(f"`{name}` is tract's own, and not standard")


def _marks_of_tract(analysis: Analysis) -> _Found:
    for index in analysis.outline.extensions:
        if "".join(analysis.document.statements[index].slots).startswith("tract_"):
            yield index, None, rejects("the Khronos parser refuses tract's extensions")
    for block in analysis.outline.fragments:
        if block.name == _PROPERTIES:
            yield block.header, None, rejects(f"`{_PROPERTIES}` is not a valid fragment of standard NNEF")
        else:
            yield from ((index, *found) for index in block.body for found in _foreign_calls(analysis, index))


def _standard_errors(analysis: Analysis, analyzer: Analyzer, found: list[tuple[int, _Place, Obstacle]]) -> _Found:
    """Reads the file as standard NNEF. The first error of each code speaks for the rest."""
    reported = {index for index, _, obstacle in found if obstacle.effect == "rejects"}
    reported.update(index for block in analysis.outline.fragments if block.name == _PROPERTIES for index in block.body)
    settings = analysis.settings._replace(dialect="khronos", target=None, levels={})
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
        obstacle = rejects(f"as standard NNEF, {first.message.partition(' (and ')[0]}")
        index, *others = sorted(set(places[code]))
        offset = analysis.document.start(index)
        yield index, (first.start - offset, first.end - offset), obstacle
        yield from ((other, None, obstacle) for other in others)


def _span(analysis: Analysis, index: int, place: _Place) -> Span:
    if isinstance(place, str):
        index, place = _call_of(analysis, index, place)
    start, end = place or analysis.document.statements[index].code_span()
    return analysis.document.start(index) + start, analysis.document.start(index) + end


def _call_of(analysis: Analysis, index: int, operation: str) -> tuple[int, Span | None]:
    """The name in the call, in the statement or else in a fragment that it calls."""
    statements = analysis.document.statements
    candidates = [index]
    if operation not in statements[index].form.calls:
        used = analysis.definitions.reached_from(statements[index].form.calls)
        candidates = [at for block in analysis.outline.fragments if block.name in used for at in block.body]
        candidates = [at for at in candidates if operation in statements[at].form.calls]
    # Of several calls in fragments, only the graph's statement is sure to be involved.
    root = statements[candidates[0]].form.tree if len(candidates) == 1 else None
    for node in walk(root) if root else ():
        if isinstance(node, Call) and node.name.text == operation:
            return candidates[0], statements[candidates[0]].span(node.name)
    return index, None
