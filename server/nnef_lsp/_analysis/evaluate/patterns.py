"""Matches shapes against the patterns of shape comments, binding the symbols that have no value yet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nnef_lsp._analysis.definitions.comment_values import extent_of
from nnef_lsp._dims import (
    UNKNOWN,
    Condition,
    Dim,
    Facts,
    TooComplex,
    all_of,
    at_least,
    equal,
    show,
    show_shape,
    substitute,
    symbol,
)
from nnef_lsp._ops.values import Shape
from nnef_lsp._syntax.comments import Formula, FormulaError, ShapeComment
from nnef_lsp._syntax.formula_parser import names_in, parts_of

_UNSOLVED = "?"


class PatternCheck(NamedTuple):
    """A comparison of one extent, or of a whole shape if there is no axis, with what a pattern says of it."""

    condition: Condition
    span: tuple[int, int]
    found: str
    """Completes a sentence that starts with the tensor's name."""
    said: str
    """What the pattern has instead."""
    axis: int | None = None
    compared: tuple[Dim, ...] = ()
    """With an axis: the actual extent, and then the wanted one, unless the pattern only asks for a form like `2*k`."""
    formula: Formula | None = None


class Matcher:
    """Holds the values of the symbols in some shape comments, and compares shapes with those comments."""

    def __init__(self, facts: Facts, bound: dict[str, Dim]) -> None:
        self.facts = facts
        self.bound = bound
        self.runs: dict[str, Shape] = {}
        """What each `..S` stands for."""
        self.sources: dict[str, tuple[str | None, int]] = {}
        """For a symbol that stands alone in a pattern: the tensor and the axis that bound it."""
        self._solved_from: dict[str, Formula] = {}

    def lookup(self, name: str) -> Dim:
        return self.bound.get(name, UNKNOWN)

    def bind(self, patterns: Iterable[tuple[ShapeComment, Shape | None]], facts: Iterable[Formula] = ()) -> None:
        """Gives the symbols of some patterns their values from the shapes, and from equations among the `facts`.

        Symbols that stand alone on an axis come first. Then formulas and equations are solved in whatever order works.
        """
        formulas: list[tuple[Formula, Dim]] = []
        for pattern, shape in patterns:
            for formula, extents, axis in _line_up(pattern.extents, shape) or ():
                name = str(formula.value)
                if formula.op == "..":
                    self.runs.setdefault(name, extents)
                elif formula.op != "name":
                    formulas.append((formula, extents[0]))
                elif extents[0] is not UNKNOWN and name not in self.bound:
                    self.bound[name], self.sources[name] = extents[0], (pattern.name, axis)
        equations = list(_equations(facts))
        while any(self._solve(*each) for each in formulas) or any(
            self._solve(side, self._value(other)) for side, other in equations
        ):
            pass

    def match(self, pattern: ShapeComment, shape: Shape | None) -> list[PatternCheck]:
        """The comparisons of a shape with a pattern that have to hold, and are not obviously true."""
        if shape is None:
            return []
        self.bind([(pattern, shape)])
        lined_up = _line_up(pattern.extents, shape)
        if lined_up is None:
            fixed = sum(formula.op != ".." for formula in pattern.extents)
            said = f"rank {fixed} or more" if fixed < len(pattern.extents) else f"rank {fixed}"
            found = f"is {show_shape(shape)}, of rank {len(shape)}"
            return [PatternCheck(False, (pattern.start, pattern.end), found, said)]
        every = [each for formula, extents, axis in lined_up for each in self._compare(formula, extents, axis)]
        return [each for each in every if each.condition is not UNKNOWN and not self.facts.quick(each.condition)]

    def shape(self, pattern: ShapeComment) -> Shape | None:
        extents: list[Dim] = []
        for formula in pattern.extents:
            if formula.op != "..":
                extents.append(self.facts.simplify(self._value(formula)))
            elif (run := self.runs.get(str(formula.value))) is not None:
                extents += run
            else:
                return None
        return tuple(extents)

    def solved_in(self, formula: Formula) -> list[str]:
        """The symbols that got their value by solving this formula, as `k` does from `2*k + 1`."""
        parts = list(parts_of(formula))
        return [name for name, source in self._solved_from.items() if any(part is source for part in parts)]

    def in_range(self, names: Iterable[str]) -> Condition:
        return all_of([at_least(self.bound[name], self.facts.least) for name in names])

    def _value(self, formula: Formula) -> Dim:
        """The value of a formula. It is unknown for `_`, and for a faulty one, which `_compare` reports."""
        try:
            return extent_of(formula, self.lookup)
        except FormulaError:
            return UNKNOWN

    def _solve(self, formula: Formula, value: Dim) -> bool:
        """Binds the one unbound symbol of a formula that is linear in it, and returns whether it could."""
        unbound = {name for name in names_in(formula) if name not in self.bound}
        if len(unbound) != 1 or value is UNKNOWN:
            return False
        try:
            line = extent_of(formula, lambda name: self.bound.get(name, symbol(_UNSOLVED)))
            offset, at_one = (substitute(line, {_UNSOLVED: point}) for point in (0, 1))
            slope = at_one - offset
            is_linear = line is not UNKNOWN and line == slope * symbol(_UNSOLVED) + offset
            if not is_linear or not self.facts.quick(at_least(slope, 1)):
                return False
            solution = self.facts.simplify((value - offset) // slope)
        except (FormulaError, TooComplex, ZeroDivisionError):
            return False
        (name,) = unbound
        self.bound[name], self._solved_from[name] = solution, formula
        return True

    def _compare(self, formula: Formula, extents: Shape, axis: int) -> list[PatternCheck]:
        if formula.op == "_":
            return []
        if formula.op == "..":
            run = self.runs[str(formula.value)]
            if len(run) != len(extents):
                span = (formula.start, formula.end)
                return [PatternCheck(False, span, f"has {show_shape(extents)}", show_shape(run), formula=formula)]
            return [_equality(formula, *pair, at) for at, pair in enumerate(zip(extents, run, strict=True), axis)]
        found = _equality(formula, extents[0], self.facts.simplify(extent_of(formula, self.lookup)), axis)
        if solved := self.solved_in(formula):
            # The wanted value was solved from this very extent, so the message shows the formula and not that value.
            condition = all_of([found.condition, self.in_range(solved)])
            form = show(extent_of(formula, lambda name: symbol(name) if name in solved else self.lookup(name)))
            said = f"{form}, for a whole {' and '.join(solved)} from {self.facts.least} up"
            return [found._replace(condition=condition, said=said, compared=extents)]
        return [found]


def _equality(formula: Formula, actual: Dim, wanted: Dim, axis: int) -> PatternCheck:
    span, found = (formula.start, formula.end), f"has {show(actual)} on axis {axis}"
    return PatternCheck(equal(actual, wanted), span, found, show(wanted), axis, (actual, wanted), formula)


def _equations(facts: Iterable[Formula]) -> Iterator[tuple[Formula, Formula]]:
    """The sides of each equation that the facts state, both ways round."""
    for fact in facts:
        if fact.op == "and":
            yield from _equations(fact.operands)
        elif fact.op == "==":
            left, right = fact.operands
            yield from ((left, right), (right, left))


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
