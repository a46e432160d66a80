"""Checks the call of a fragment against its contract, and gives its results the shapes that the contract promises."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nnef_lsp._analysis.definitions.comment_values import condition_of, divisors_in, extent_of
from nnef_lsp._analysis.definitions.contracts import Contract
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Extent, Finding, Need, Placed
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher, PatternCheck
from nnef_lsp._codes.symbols import BROKEN_CONTRACT, UNPROVED_SHAPE
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, TooComplex, all_of, at_least, show
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Shape, Tensor, Value, shape_of
from nnef_lsp._syntax.comments import Formula, FormulaError
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.statement import Statement


def matcher_for(facts: Facts, arguments: Mapping[str, Value], signature: Signature) -> Matcher:
    """A matcher for one call, in which each integer parameter is already a symbol with its argument's value."""
    integers = [parameter.name for parameter in signature.parameters if parameter.type.kind == "integer"]
    return Matcher(facts, {name: _as_extent(arguments[name]) for name in integers})


def _as_extent(value: Value) -> Dim:
    if isinstance(value, Tensor) and value.items and len(value.items) == 1:
        value = value.items[0]
    return value if isinstance(value, int | Poly) else UNKNOWN


def admit(fragment: Fragment, arguments: Mapping[str, Value], matcher: Matcher, site: CallSite, frame: Frame) -> bool:
    """Binds the contract's symbols to a call's extents, and makes its demands. False if one can never hold."""
    contract = fragment.contract
    if contract is None:
        return True
    shapes = {name: shape_of(arguments[name]) for name in contract.parameters}
    patterns = [(pattern, shapes[name]) for name, pattern in contract.parameters.items()]
    matcher.bind(patterns, [formula for _, formula in contract.assumptions])
    try:
        return all(
            frame.demand(matcher.facts, need.condition, need.finding, need.kind, need.compared)
            for need in _Call(fragment, contract, matcher, site).needs(shapes)
        )
    except FormulaError as error:
        message = f"in the contract of `{fragment.name}`, {error.message}"
        frame.findings.append(Finding(BROKEN_CONTRACT, message, site.head))
        return False
    except TooComplex:
        message = f"here the contract of `{fragment.name}` has more terms than can be compared, so it is not checked"
        frame.findings.append(Finding(UNPROVED_SHAPE, message, site.head))
        return True


def completed(shape: Shape | None, promised: Shape | None) -> Shape | None:
    """The shape that the body gives, with its unknown parts taken from the shape that the contract promises."""
    if shape is None or promised is None or len(shape) != len(promised):
        return promised if shape is None else shape
    return tuple(wanted if extent is UNKNOWN else extent for extent, wanted in zip(shape, promised, strict=True))


class _Call(NamedTuple):
    """Words what a contract demands of one call."""

    fragment: Fragment
    contract: Contract
    matcher: Matcher
    site: CallSite

    def needs(self, shapes: Mapping[str, Shape | None]) -> Iterator[Need]:
        """All that the contract demands. Divisors come first, since other formulas may have no value without them."""
        for statement, formula in self.contract.formulas(self.fragment.header):
            yield from (self._divisor(statement, divisor) for divisor in divisors_in(formula))
        for name, pattern in self.contract.parameters.items():
            yield from (self._argument(name, found) for found in self.matcher.match(pattern, shapes[name]))
        yield from (self._assumption(statement, formula) for statement, formula in self.contract.assumptions)
        # Where there is a body, its own operations demand inputs that are large enough to give valid results.
        if self.fragment.body is None:
            for name, pattern in self.contract.results.items():
                yield from (self._result(name, formula) for formula in pattern.extents if formula.op not in ("_", ".."))

    def _divisor(self, statement: Statement, divisor: Formula) -> Need:
        message = f"divides by `{_text(statement, divisor)}`, which has to be positive"
        condition = at_least(extent_of(divisor, self.matcher.lookup), 1)
        return Need(condition, self._on_call(message, statement, divisor), "size")

    def _assumption(self, statement: Statement, formula: Formula) -> Need:
        matcher, solved = self.matcher, self.matcher.solved_in(formula)
        condition = all_of([condition_of(formula, matcher.lookup), matcher.in_range(solved)])
        whole = f" for a whole {' and '.join(solved)} from {matcher.facts.least} up" if solved else ""
        return Need(
            condition, self._on_call(f"assumes `{_text(statement, formula)}`{whole}", statement, formula), "fit"
        )

    def _result(self, name: str, formula: Formula) -> Need:
        header, least = self.fragment.header, self.matcher.facts.least
        message = f"gives `{name}` the extent `{_text(header, formula)}`, which has to be at least {least}"
        condition = at_least(extent_of(formula, self.matcher.lookup), least)
        return Need(condition, self._on_call(message, header, formula), "size")

    def _on_call(self, message: str, statement: Statement, formula: Formula) -> Finding:
        bound, solved = self.matcher.bound, self.matcher.solved_in(formula)
        names = [name for name in dict.fromkeys(names_in(formula)) if name in bound and name not in solved]
        values = ", ".join(f"its {name} is {show(bound[name])}" for name in names)
        sides = tuple(side for name in names for side in self._source_of(name))
        message = f"`{self.fragment.name}` {message}" + (f", and here {values}" if values else "")
        clause = _clause(statement, (formula.start, formula.end))
        return Finding(BROKEN_CONTRACT, message, self.site.head, sides=sides, related=(clause,))

    def _argument(self, name: str, found: PatternCheck) -> Need:
        header, spot, said = self.fragment.header, self.site.spot(Place(name)), found.said
        sides = [Extent(spot, found.axis, found.compared[0])] if spot and found.axis is not None else []
        if (formula := found.formula) and not self.matcher.solved_in(formula) and formula.op != "int":
            said = f"`{_text(header, formula)}`, which here is {said}"
            sides += (side for each in dict.fromkeys(names_in(formula)) for side in self._source_of(each))
        message = f"`{{0}}` {found.found}, where the contract of `{self.fragment.name}` says {said}"
        at, clause = spot or self.site.head, _clause(header, found.span)
        finding = Finding(BROKEN_CONTRACT, message, at, (spot or name,), sides=tuple(sides), related=(clause,))
        return Need(found.condition, finding, "fit", found.compared)

    def _source_of(self, name: str) -> Iterator[Extent]:
        parameter, axis = self.matcher.sources.get(name, (None, 0))
        if parameter and (spot := self.site.spot(Place(parameter))):
            yield Extent(spot, axis, self.matcher.bound[name])


def _clause(statement: Statement, span: tuple[int, int]) -> Placed:
    return Placed(statement, Finding(BROKEN_CONTRACT, "the contract says so here", span))


def _text(statement: Statement, formula: Formula) -> str:
    return statement.text[formula.start : formula.end]
