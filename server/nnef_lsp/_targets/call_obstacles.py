"""Finds the obstacles among the operations that one statement of the graph comes to, fragments included."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Fragment, summary_of
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.fragment_calls import Expansion
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._dims import Poly, substitute
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ops.effect import Effect
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._targets.obstacles import BACKWARDS, Arguments, Obstacle, differs, obstacle_of, rejects, shape_of

_WINDOWS = ("deconv", "max_pool_with_index", "max_pool", "box", "avg_pool")


class CallJudge(Evaluator):
    """Evaluates statements again and watches."""

    def __init__(self, analysis: Analysis, target: str) -> None:
        super().__init__(analysis.definitions, analysis.checks)
        self._analysis = analysis
        self._target = target
        self._reader = StatementEvaluator(self)
        self._found: dict[tuple[str, Obstacle], None] = {}

    def obstacles(self, index: int) -> tuple[tuple[str, Obstacle], ...]:
        """Each with the name of its operation."""
        statement, reader = self._analysis.document.statements[index], self._reader
        names = [statement.slots[slot] for slot in statement.form.reads]
        values = [
            reader.globals.get(name) if (value := self._analysis.graph.value(name, index)) is None else value
            for name in names
        ]
        summary, self._found = summary_of(statement.form), {}
        with deep_recursion():
            if statement.form.tree and reader.check(statement, summary, values).is_sound:
                reader.run(statement, summary, Frame(statement, dict(zip(names, values, strict=True))))
        return tuple(self._found)

    def expand(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        """Never from the cache, which would hide the calls in the body."""
        return self.run_body(fragment, arguments, generic, matcher)

    def invoke(
        self, callee: Fragment | Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Value:
        if isinstance(callee, Fragment) and callee.body is None and self._target == "tract":
            self._found[callee.name, rejects(f"tract cannot call `{callee.name}`, which has no body")] = None
        return super().invoke(callee, arguments, generic, site, frame)

    def apply_operation(
        self, operation: Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Effect:
        effect = super().apply_operation(operation, arguments, generic, site, frame)
        is_standard = self.definitions.dialect.typed
        values = arguments if is_standard else self.coerced(operation, arguments)
        named = {each.name: self._as_seen(value) for each, value in zip(site.signature.parameters, values, strict=True)}
        obstacle = (
            self._in_standard_file(operation.name, named, generic)
            if is_standard
            else _in_tract_file(operation.name, named)
        )
        if obstacle:
            self._found[operation.name, obstacle] = None
        return effect

    def _as_seen(self, value: Value) -> Value:
        """Neither side reads shape comments, so both see the sample sizes."""
        if isinstance(value, Tensor):
            return TensorRef(Tensor(value.type, self._as_seen(value.shape)))
        if isinstance(value, tuple):
            return tuple(map(self._as_seen, value))
        return substitute(value, self._analysis.samples) if isinstance(value, Poly) else value

    def _in_standard_file(self, operation: str, arguments: Arguments, generic: str | None) -> Obstacle | None:
        if (self._target, operation, generic) == ("khronos", "cast", "integer"):
            is_scalar = isinstance(arguments["input"], TensorRef) and arguments["input"].inferred.type == "scalar"
            return (
                Obstacle("minor", "the Khronos executor casts towards zero, the standard down") if is_scalar else None
            )
        return obstacle_of(self._target, operation, arguments)


def _in_tract_file(operation: str, arguments: Arguments) -> Obstacle | None:
    """The standard operations to which tract gives another meaning."""
    if operation == "conv" and len(bias := shape_of(arguments["bias"])) == 1 and bias != (1,):
        return rejects("the standard's `conv` takes a bias of [1, channels], not [channels]")
    if operation == "slice" and isinstance(stride := arguments.get("stride"), tuple):
        is_backwards = any(isinstance(step, int) and step < 0 for step in stride)
        return differs(BACKWARDS) if is_backwards else None
    obstacle = obstacle_of("tract", operation, arguments) if operation in _WINDOWS else None
    return obstacle if obstacle and obstacle.effect == "differs" else None
