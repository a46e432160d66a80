"""Shape comments that assert the shape of a result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from nnef_lsp import _dims as dims
from nnef_lsp._analysis.definitions.comment_values import Lookup, divisors_in, extent_of, invalid_comment
from nnef_lsp._analysis.definitions.contracts import Contract
from nnef_lsp._analysis.diagnostics import Finding, Spot
from nnef_lsp._analysis.evaluate.frames import Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher, PatternCheck
from nnef_lsp._codes import Code
from nnef_lsp._codes.symbols import BROKEN_CONTRACT, INVALID_COMMENT, SHAPE_ASSERTION, UNPROVED_SHAPE
from nnef_lsp._dims import UNKNOWN, Facts, TooComplex, show
from nnef_lsp._ops.values import Value, shape_of
from nnef_lsp._syntax.comments import Formula, FormulaError, ShapeComment, directives
from nnef_lsp._syntax.statement import Statement


def shape_comments(statement: Statement) -> Iterator[tuple[ShapeComment, str | None]]:
    """The shape comments after a statement, each with the assigned name that it is about, or None if unclear."""
    assigned = statement.assigned_names
    for directive in directives(statement):
        if isinstance(directive, ShapeComment) and directive.trailing:
            name = directive.name or (assigned[0] if len(assigned) == 1 else None)
            yield directive, name if name in assigned else None


def assert_shapes(frame: Frame, values: Mapping[str, Value], matcher: Matcher) -> set[str]:
    """Checks the shape comments after a statement, and returns the names whose comments cannot hold."""
    return {
        name
        for comment, name in shape_comments(frame.statement)
        if name is not None and not _assert(frame, SHAPE_ASSERTION, comment, name, values[name], matcher)
    }


def assert_results(frame: Frame, contract: Contract, matcher: Matcher) -> None:
    """Checks the results of a fragment's body against the shapes that its contract promises."""
    for name, comment in contract.results.items():
        _assert(frame, BROKEN_CONTRACT, comment, name, frame.names.get(name, UNKNOWN), matcher)


def _assert(frame: Frame, code: Code, comment: ShapeComment, name: str, value: Value, matcher: Matcher) -> bool:
    """Checks one shape comment against a value, and returns whether it may hold."""
    try:
        comparisons = matcher.match(comment, shape_of(value))
        demand_divisors(frame, matcher.facts, comment.extents, matcher.lookup)
    except FormulaError as error:
        frame.findings.append(invalid_comment(error))
        return True
    except TooComplex:
        message = "this has more terms than can be compared, so it is not checked"
        frame.findings.append(Finding(UNPROVED_SHAPE, message, (comment.start, comment.end)))
        return True
    author = "contract" if code is BROKEN_CONTRACT else "comment"
    verdicts = []
    for found in comparisons:
        message = f"`{{0}}` {found.found}, where the {author} says {found.said}"
        finding = Finding(code, message, found.span, (name,), replacement=_correction(found))
        verdicts.append(frame.demand(matcher.facts, found.condition, finding, "fit", found.compared))
    return all(verdicts)


def _correction(found: PatternCheck) -> str | None:
    is_one_extent = found.axis is not None and found.formula is not None and found.formula.op != ".."
    return show(found.compared[0]) if is_one_extent else None


def demand_divisors(
    frame: Frame, facts: Facts, formulas: Iterable[Formula], lookup: Lookup, at: Spot | None = None
) -> None:
    """Demands that the divisors in some formulas are positive. `at` is the place for formulas from elsewhere."""
    for divisor in (divisor for formula in formulas for divisor in divisors_in(formula)):
        value = extent_of(divisor, lookup)
        message = f"the divisor {dims.show(value)} has to be positive"
        finding = Finding(INVALID_COMMENT, message, at or (divisor.start, divisor.end))
        frame.demand(facts, dims.at_least(value, 1), finding, "size")
