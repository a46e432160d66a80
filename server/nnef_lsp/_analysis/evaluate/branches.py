"""Evaluates an `if` whose condition holds for some sizes and not for others, so that both branches count."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeGuard

from nnef_lsp._analysis.diagnostics import Need
from nnef_lsp._analysis.evaluate.frames import Frame
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, Poly, any_of, at_least, equal, negate
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Binary, Conditional, Expression, unwrapped

_MARGINS: dict[str, Callable[[Dim, Dim], Dim]] = {
    ">": lambda left, right: left - right,
    ">=": lambda left, right: left - right + 1,
    "<": lambda left, right: right - left,
    "<=": lambda left, right: right - left + 1,
}
"""For each comparison, a formula of its two sides that is positive exactly where the comparison holds."""


def either_branch(
    node: Conditional, evaluate: Callable[[Expression, Frame], Value], facts: Facts, frame: Frame
) -> Value:
    """The value of such an `if`. It is unknown unless the condition is one comparison of extents.

    The branches must call no fragment, since a recursion that the condition ends would not end here.
    """
    test = unwrapped(node.condition)
    if not isinstance(test, Binary) or test.operator.text not in (*_MARGINS, "==", "!="):
        return UNKNOWN
    left, right = (evaluate(side, Frame(frame.statement, frame.names)) for side in (test.left, test.right))
    if not isinstance(left, int | Poly) or not isinstance(right, int | Poly):
        return UNKNOWN
    choice = _choice(test.operator.text, left, right, facts)
    then, then_macs = _guarded(node.then, choice.condition, evaluate, frame)
    otherwise, other_macs = _guarded(node.otherwise, negate(choice.condition), evaluate, frame)
    frame.macs += choice.extent(then_macs, other_macs)
    # Where a branch is invalid, the sizes that lead to it are not accepted.
    if then is None or otherwise is None:
        return next((value for value in (then, otherwise) if value is not None), UNKNOWN)
    return choice.value(then, otherwise)


def _guarded(
    branch: Expression, guard: Condition, evaluate: Callable[[Expression, Frame], Value], frame: Frame
) -> tuple[Value | None, Dim]:
    """The value of a branch, or None if it is invalid, and its multiply-adds. Its demands apply under the guard."""
    own = Frame(frame.statement, frame.names, frame.generic)
    value = evaluate(branch, own)
    if error := next((finding for finding in own.findings if finding.level == "error"), None):
        frame.needs.append(Need(negate(guard), error, "fit"))
        return None, 0
    frame.findings += own.findings
    frame.needs += (need._replace(condition=any_of([negate(guard), need.condition])) for need in own.needs)
    return value, own.macs


class _Choice(NamedTuple):
    """Merges the values of two branches into one that is right at every size."""

    facts: Facts
    condition: Condition
    indicator: Dim
    """1 where the condition holds, and 0 elsewhere."""

    def value(self, then: Value, otherwise: Value) -> Value:
        if isinstance(then, Tensor) and isinstance(otherwise, Tensor):
            if then.shape is None or otherwise.shape is None or len(then.shape) != len(otherwise.shape):
                return Tensor(then.type, None)
            return Tensor(then.type, tuple(map(self.extent, then.shape, otherwise.shape)))
        if type(then) is type(otherwise) and then == otherwise:
            return then
        if type(then) is tuple and type(otherwise) is tuple and len(then) == len(otherwise):
            return tuple(map(self.value, then, otherwise))
        # Rules never take a formula for a special value like the 0 or -1 of `reshape`, so only positive ones merge.
        if self._is_positive(then) and self._is_positive(otherwise):
            return self.extent(then, otherwise)
        return UNKNOWN

    def _is_positive(self, value: Value) -> TypeGuard[Dim]:
        return (type(value) is int or type(value) is Poly) and bool(self.facts.quick(at_least(value, 1)))

    def extent(self, then: Dim, otherwise: Dim) -> Dim:
        if then == otherwise or UNKNOWN in (then, otherwise):
            return then if then == otherwise else UNKNOWN
        holding, failing = self.facts.assume(self.condition), self.facts.assume(negate(self.condition))
        if holding.quick(at_least(then, otherwise)) and failing.quick(at_least(otherwise, then)):
            return self.facts.maximum(then, otherwise)
        if holding.quick(at_least(otherwise, then)) and failing.quick(at_least(then, otherwise)):
            return self.facts.minimum(then, otherwise)
        return otherwise + (then - otherwise) * self.indicator


def _choice(sign: str, left: Dim, right: Dim, facts: Facts) -> _Choice:
    if sign in _MARGINS:
        margin = _MARGINS[sign](left, right)
        return _Choice(facts, at_least(margin, 1), facts.minimum(facts.maximum(margin, 0), 1))
    differs = facts.minimum(facts.maximum(left - right, right - left), 1)
    same = equal(left, right)
    return _Choice(facts, same, 1 - differs) if sign == "==" else _Choice(facts, negate(same), differs)
