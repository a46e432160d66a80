"""Matches shapes against the patterns of shape comments, binding the symbols that have no value yet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nnef_lsp._analysis.formulas import extent_of, names_in, parts_of
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, at_least, equal, show, show_shape, substitute, symbol
from nnef_lsp._ops.values import Shape
from nnef_lsp._syntax.comments import Formula, ShapeComment

_UNSOLVED = "?"


class Comparison(NamedTuple):
    """An extent, or with no axis a whole shape, against what a pattern says of it."""

    condition: Condition
    span: tuple[int, int]
    actual: Dim
    wanted: Dim
    axis: int | None
    text: str
    """Completes a sentence that starts with the tensor's name."""


class Matcher:
    def __init__(self, facts: Facts, bound: dict[str, Dim]) -> None:
        self.facts = facts
        self.bound = bound
        self.runs: dict[str, Shape] = {}
        """What each `..S` stands for."""

    def lookup(self, name: str) -> Dim:
        return self.bound.get(name, UNKNOWN)

    def bind_names(self, pattern: ShapeComment, shape: Shape | None) -> None:
        """Symbols that stand alone come first, as formulas in any pattern may use them."""
        for formula, extents, _ in _line_up(pattern.extents, shape) or ():
            if formula.op == "..":
                self.runs.setdefault(str(formula.value), extents)
            elif formula.op == "name" and extents[0] is not UNKNOWN:
                self.bound.setdefault(str(formula.value), extents[0])

    def match(self, pattern: ShapeComment, shape: Shape | None) -> list[Comparison]:
        """All that has to hold and is not obviously true."""
        if shape is None:
            return []
        self.bind_names(pattern, shape)
        lined_up = _line_up(pattern.extents, shape)
        if lined_up is None:
            fixed = sum(formula.op != ".." for formula in pattern.extents)
            wanted = f"{fixed} or more" if fixed < len(pattern.extents) else str(fixed)
            text = f"is {show_shape(shape)}, of rank {len(shape)}, where the comment has rank {wanted}"
            return [Comparison(False, (pattern.start, pattern.end), len(shape), fixed, None, text)]
        found = [each for formula, extents, axis in lined_up for each in self._compare(formula, extents, axis)]
        return [each for each in found if each.condition is not UNKNOWN and not self.facts.quick(each.condition)]

    def shape(self, pattern: ShapeComment) -> Shape | None:
        extents: list[Dim] = []
        for formula in pattern.extents:
            if formula.op != "..":
                extents.append(UNKNOWN if formula.op == "_" else self.facts.simplify(extent_of(formula, self.lookup)))
            elif (run := self.runs.get(str(formula.value))) is not None:
                extents += run
            else:
                return None
        return tuple(extents)

    def solve(self, formula: Formula, value: Dim) -> Condition:
        """Binds the one unbound symbol of a linear formula, as `k` of `2*k + 1`. Returns that it is large enough."""
        unbound = {name for name in names_in(formula) if name not in self.bound}
        if len(unbound) != 1 or value is UNKNOWN or any(part.op == "_" for part in parts_of(formula)):
            return True
        line = extent_of(formula, lambda name: self.bound.get(name, symbol(_UNSOLVED)))
        offset, at_one = (substitute(line, {_UNSOLVED: point}) for point in (0, 1))
        slope = at_one - offset
        if line is UNKNOWN or line != slope * symbol(_UNSOLVED) + offset or not self.facts.quick(at_least(slope, 1)):
            return True
        solution = self.bound[unbound.pop()] = self.facts.simplify((value - offset) // slope)
        return at_least(solution, self.facts.least)

    def _compare(self, formula: Formula, extents: Shape, axis: int) -> list[Comparison]:
        span = (formula.start, formula.end)
        if formula.op == "_":
            return []
        if formula.op == "..":
            run = self.runs[str(formula.value)]
            if len(run) != len(extents):
                text = f"has {show_shape(extents)} where `..{formula.value}` is {show_shape(run)}"
                return [Comparison(False, span, len(extents), len(run), None, text)]
            return [_equality(span, *pair, at) for at, pair in enumerate(zip(extents, run, strict=True), axis)]
        large_enough = self.solve(formula, extents[0])
        wanted = self.facts.simplify(extent_of(formula, self.lookup))
        too_small = f"has {show(extents[0])} on axis {axis}, too small for the comment"
        return [_equality(span, extents[0], wanted, axis), Comparison(large_enough, span, 0, 0, None, too_small)]


def _equality(span: tuple[int, int], actual: Dim, wanted: Dim, axis: int) -> Comparison:
    text = f"has {show(actual)} on axis {axis}, where the comment says {show(wanted)}"
    return Comparison(equal(actual, wanted), span, actual, wanted, axis, text)


def _line_up(pattern: Sequence[Formula], shape: Shape | None) -> list[tuple[Formula, Shape, int]] | None:
    """Each formula with its extents and their first axis; None if the rank is unknown or does not fit."""
    runs = sum(formula.op == ".." for formula in pattern)
    spare = -1 if shape is None else len(shape) - (len(pattern) - runs)
    if shape is None or spare < 0 or (spare and not runs):
        return None
    found, axis = [], 0
    for formula in pattern:
        width, spare = (spare, 0) if formula.op == ".." else (1, spare)
        found.append((formula, shape[axis : axis + width], axis))
        axis += width
    return found
