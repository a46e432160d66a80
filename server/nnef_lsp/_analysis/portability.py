"""What `--target` reports: all in a valid file that the other side cannot load or reads differently.

What the analysis reports anyway, such as text that the standard leaves unclear, is not repeated here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nnef_lsp._analysis.diagnostics import Diagnostic, Related, counted
from nnef_lsp._analysis.lowered import Step
from nnef_lsp._analysis.lowering import LoweringError, lower
from nnef_lsp._analysis.model import reanalyse
from nnef_lsp._analysis.obstacles import Obstacle, differs, obstacle_of, rejects, shape_of
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._analysis.spelling_obstacles import Span, called_fragments, spelling_obstacles
from nnef_lsp._codes.portability import TARGET_DIFFERS, TARGET_REJECTS
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.tree import Call, Literal, walk

_MOST_RELATED = 8
_Found = Iterator[tuple[Span, Obstacle]]
"""The spans are the document's."""


def portability(analysis: Analysis, target: str) -> Iterable[Diagnostic]:
    """One diagnostic for each kind of obstacle, at its first place."""
    if analysis.outline.graph is None or analysis.dialect.name == target == "tract":
        return
    places: dict[Obstacle, dict[Span, None]] = {}
    found = _of_standard_file(analysis, target) if analysis.dialect.typed else _of_tract_file(analysis)
    for span, obstacle in found:
        places.setdefault(obstacle, {})[span] = None
    for obstacle, spans in places.items():
        first, *others = sorted(spans)
        yield Diagnostic(
            TARGET_REJECTS if obstacle.effect == "rejects" else TARGET_DIFFERS,
            "information" if obstacle.effect == "rarely differs" else "warning",
            _worded(obstacle.message, target) + (f" (and in {counted(len(others), 'more place')})" if others else ""),
            *first,
            related=tuple(Related(*span, "also here") for span in others[:_MOST_RELATED]),
        )


def _worded(message: str, target: str) -> str:
    return message.replace("the target", "tract" if target == "tract" else "the Khronos parser")


def _of_standard_file(analysis: Analysis, target: str) -> _Found:
    yield from _spelling(analysis, target)
    yield from _unwritten_extents(analysis, target)
    # Neither side reads shape comments, so both see the sample sizes.
    plain = analysis.settings._replace(target=None, sizes={**analysis.samples, **analysis.settings.sizes})
    for step in _steps(reanalyse(analysis, plain)):
        if obstacle := _obstacle_of_step(step, target):
            yield _call_span(analysis, step.statement, step.operation), obstacle
    if target == "tract":
        yield from _interface_in_tract(analysis)


def _steps(analysis: Analysis) -> list[Step]:
    try:
        return lower(analysis).steps
    except LoweringError:
        return []


def _obstacle_of_step(step: Step, target: str) -> Obstacle | None:
    if step.custom:
        return rejects(f"tract cannot call `{step.operation}`, which has no body") if target == "tract" else None
    if (target, step.operation, step.generic) == ("khronos", "cast", "integer"):
        source = step.arguments["input"]
        if getattr(getattr(source, "inferred", None), "type", None) == "scalar":
            return Obstacle("rarely differs", "the Khronos executor casts towards zero, the standard down")
    return obstacle_of(target, step.operation, step.arguments)


def _spelling(analysis: Analysis, target: str) -> _Found:
    statements, outline = analysis.document.statements, analysis.outline
    used = called_fragments(
        analysis, frozenset(name for index in analysis.body for name in statements[index].form.calls)
    )
    owners = {index: block.name for block in outline.fragments for index in range(block.header, block.last + 1)}
    for index in range(len(statements)):
        name = owners.get(index)
        fragment = analysis.definitions.fragments[name] if name else None
        for (start, end), obstacle in spelling_obstacles(analysis, index, target, fragment, not name or name in used):
            offset = analysis.document.start(index)
            yield (offset + start, offset + end), obstacle


def _unwritten_extents(analysis: Analysis, target: str) -> _Found:
    for index in analysis.inputs.values():
        if 0 in (written_shape(analysis, index) or ()):
            yield _call_span(analysis, index, "external"), differs("the target takes an extent of 0 for an empty input")


def written_shape(analysis: Analysis, index: int) -> tuple[object, ...] | None:
    """The `shape` of a declaring statement, where that is a literal."""
    statement = analysis.document.statements[index]
    calls = (node for node in walk(statement.form.tree) if isinstance(node, Call)) if statement.form.tree else ()
    for argument in (argument for call in calls for argument in call.arguments):
        if argument.name and argument.name.text == "shape" and isinstance(argument.value, Literal):
            value = literal_value(statement.slots[argument.value.slot])
            return value if isinstance(value, tuple) else None
    return None


def _interface_in_tract(analysis: Analysis) -> _Found:
    assert analysis.outline.graph is not None
    header = _code_span(analysis, analysis.outline.graph.header)
    if (
        sorted(analysis.inputs) == sorted(analysis.definitions.inputs)
        and tuple(analysis.inputs) != analysis.definitions.inputs
    ):
        yield header, differs("tract takes the inputs in the order of their `external` statements, not of this list")
    if analysis.quant and any(statement.form.tree for statement in analysis.quant.statements):
        yield (
            header,
            differs("tract turns the tensors in `graph.quant` into integers; in the standard it is only a hint"),
        )


def _of_tract_file(analysis: Analysis) -> _Found:
    statements = analysis.document.statements
    marks = [index for index in analysis.outline.extensions if "".join(statements[index].slots).startswith("tract_")]
    for index in marks:
        yield _code_span(analysis, index), rejects("the Khronos parser refuses tract's extensions")
    foreign = set()
    for index, statement in enumerate(statements):
        for name in statement.form.calls - analysis.definitions.fragments.keys():
            if lookup(name, "tract") and not lookup(name, "khronos"):
                foreign.add(index)
                yield _call_span(analysis, index, name), rejects(f"`{name}` is tract's own, and not standard")
    yield from _standard_errors(analysis, {*marks, *foreign})
    for step in _steps(reanalyse(analysis, analysis.settings._replace(target=None))):
        if obstacle := _misread_as_standard(step):
            yield _call_span(analysis, step.statement, step.operation), obstacle


def _standard_errors(analysis: Analysis, reported: set[int]) -> _Found:
    """Reads the file as standard NNEF. The first error of each code speaks for the rest."""
    settings = analysis.settings._replace(dialect="khronos", target=None, levels={})
    first: dict[str, Obstacle] = {}
    for found in reanalyse(analysis, settings).diagnostics:
        if found.severity == "error" and not found.in_quant and analysis.document.index_at(found.start) not in reported:
            obstacle = first.setdefault(found.code.name, rejects(f"as standard NNEF, {found.message}"))
            yield (found.start, found.end), obstacle


def _misread_as_standard(step: Step) -> Obstacle | None:
    """Calls that are valid in both dialects, with different meanings."""
    if step.custom:
        return None
    if step.operation == "slice" and any(
        isinstance(each, int) and each < 0 for each in step.arguments.get("stride") or ()
    ):
        return differs("with a negative stride, tract cuts `begin:end` and reverses that; the standard walks backwards")
    if (
        step.operation == "conv"
        and len(shape_of(step.arguments["bias"])) == 1
        and shape_of(step.arguments["bias"]) != (1,)
    ):
        return rejects("the standard's `conv` takes a bias of [1, channels], not [channels]")
    if step.operation in ("deconv", "round", "max_pool_with_index", "max_pool", "box", "avg_pool"):
        obstacle = obstacle_of("tract", step.operation, step.arguments)
        return obstacle if obstacle and obstacle.effect == "differs" else None
    return None


def _code_span(analysis: Analysis, index: int) -> Span:
    start, end = analysis.document.statements[index].code_span()
    return analysis.document.start(index) + start, analysis.document.start(index) + end


def _call_span(analysis: Analysis, index: int, operation: str) -> Span:
    """The name in the call, in the statement or else in a fragment that it calls."""
    statements = analysis.document.statements
    candidates = [index]
    if operation not in statements[index].form.calls:
        used = called_fragments(analysis, statements[index].form.calls)
        candidates = [at for block in analysis.outline.fragments if block.name in used for at in block.body]
        candidates = [at for at in candidates if operation in statements[at].form.calls]
    # Of several calls in fragments, only the graph's statement is sure to be involved.
    root = statements[candidates[0]].form.tree if len(candidates) == 1 else None
    for node in walk(root) if root else ():
        if isinstance(node, Call) and node.name.text == operation:
            start, end = statements[candidates[0]].span(node.name)
            return analysis.document.start(candidates[0]) + start, analysis.document.start(candidates[0]) + end
    return _code_span(analysis, index)
