"""The contract of a fragment: the shapes of its parameters and results, and what it assumes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.formulas import condition_of, extent_of, names_in
from nnef_lsp._analysis.patterns import Comparison, Matcher
from nnef_lsp._codes.symbols import INVALID_COMMENT
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, Poly, all_of, show, symbol
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.comments import Assume, Formula, FormulaError, ShapeComment, directives
from nnef_lsp._syntax.statement import Statement


class Contract(NamedTuple):
    parameters: dict[str, ShapeComment]
    results: dict[str, ShapeComment]
    """The comments of both stand above the header."""
    assumptions: tuple[tuple[Statement, Formula], ...]
    problems: tuple[Placed, ...]


class Breach(NamedTuple):
    """Something that a call has to meet."""

    condition: Condition
    parameter: str | None
    message: str
    source: Placed
    comparison: Comparison | None = None


def read_contract(signature: Signature, statements: Sequence[Statement]) -> Contract | None:
    parameters: dict[str, ShapeComment] = {}
    results: dict[str, ShapeComment] = {}
    assumptions, problems = [], []
    for statement in statements:
        for directive in directives(statement):
            try:
                if isinstance(directive, Assume):
                    for formula in directive.conditions:
                        condition_of(formula, symbol)
                        assumptions.append((statement, formula))
                elif isinstance(directive, ShapeComment) and statement is statements[0]:
                    name = _subject(directive, signature, parameters.keys() | results.keys())
                    is_result = any(result.name == name for result in signature.results)
                    (results if is_result else parameters)[name] = directive
            except FormulaError as error:
                problems.append(Placed(statement, Finding(INVALID_COMMENT, error.message, (error.start, error.end))))
    if not (parameters or results or assumptions or problems):
        return None
    return Contract(parameters, results, tuple(assumptions), tuple(problems))


def _subject(comment: ShapeComment, signature: Signature, described: set[str]) -> str:
    tensors = [each.name for each in (*signature.parameters, *signature.results) if each.type.kind == "tensor"]
    if comment.name not in tensors:
        listed = ", ".join(f"`{name}`" for name in tensors)
        message = f"a shape above `{signature.name}` starts with the name of one of its tensors: {listed}"
        raise FormulaError(message, comment.start, comment.end)
    if comment.name in described:
        raise FormulaError(f"`{comment.name}` has a shape already", comment.start, comment.end)
    if sum(formula.op == ".." for formula in comment.extents) > 1:
        raise FormulaError("a shape can have one `..` only", comment.start, comment.end)
    for formula in comment.extents:
        if formula.op not in ("_", ".."):
            extent_of(formula, symbol)
    return str(comment.name)


def matcher_for(facts: Facts, arguments: Mapping[str, Value], signature: Signature) -> Matcher:
    """Starts with the integer parameters bound."""
    integers = [parameter.name for parameter in signature.parameters if parameter.type.kind == "integer"]
    return Matcher(facts, {name: _as_extent(arguments[name]) for name in integers})


def _as_extent(value: Value) -> Dim:
    if isinstance(value, Tensor) and value.items and len(value.items) == 1:
        value = value.items[0]
    return value if isinstance(value, int | Poly) else UNKNOWN


def shape_of(value: Value) -> tuple[Dim, ...] | None:
    return value.shape if isinstance(value, Tensor) else None


def admit(contract: Contract, header: Statement, matcher: Matcher, arguments: Mapping[str, Value]) -> Iterator[Breach]:
    """Binds the contract's symbols to a call's extents, and yields what the call is not seen to meet."""
    for name, pattern in contract.parameters.items():
        matcher.bind_names(pattern, shape_of(arguments[name]))
    for name, pattern in contract.parameters.items():
        for found in matcher.match(pattern, shape_of(arguments[name])):
            source = Placed(header, Finding(INVALID_COMMENT, f"the contract of `{name}`", found.span))
            yield Breach(found.condition, name, f"`{{0}}` {found.text}", source, found)
    for statement, formula in contract.assumptions:
        values = [
            f"{name} = {show(matcher.bound[name])}"
            for name in dict.fromkeys(names_in(formula))
            if name in matcher.bound
        ]
        condition = all_of([_introduce(formula, matcher), condition_of(formula, matcher.lookup)])
        if condition is not UNKNOWN and not matcher.facts.quick(condition):
            message = f"it assumes `{statement.text[formula.start : formula.end]}`, and here {', '.join(values)}"
            source = Placed(statement, Finding(INVALID_COMMENT, "the assumption", (formula.start, formula.end)))
            yield Breach(condition, None, message, source)


def _introduce(formula: Formula, matcher: Matcher) -> Condition:
    """Binds the `k` of `H == 4*k`."""
    if formula.op != "==":
        return True
    left, right = formula.operands
    pairs = ((left, right), (right, left))
    return all_of([matcher.solve(side, extent_of(other, matcher.lookup)) for side, other in pairs])
