"""The contract of a fragment: the shapes of its parameters and results, and what it assumes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nnef_lsp._analysis.definitions.comment_values import condition_of, extent_of, idle_assumptions, invalid_comment
from nnef_lsp._analysis.diagnostics import Placed
from nnef_lsp._dims import symbol
from nnef_lsp._ops.signature import Signature
from nnef_lsp._syntax.comments import Assume, Formula, FormulaError, ShapeComment, directives
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.statement import Statement


class Contract(NamedTuple):
    """What the `#:` comments of a fragment say about its shapes."""

    parameters: dict[str, ShapeComment]
    results: dict[str, ShapeComment]
    """Like `parameters`, by name. The offsets in these comments are those of the header's text."""
    assumptions: tuple[tuple[Statement, Formula], ...]
    problems: tuple[Placed, ...]

    @property
    def fixes_ranks(self) -> bool:
        """Whether the shape of each parameter that has one lists all of its axes."""
        return all(formula.op != ".." for pattern in self.parameters.values() for formula in pattern.extents)

    def formulas(self, header: Statement) -> Iterator[tuple[Statement, Formula]]:
        for pattern in (*self.parameters.values(), *self.results.values()):
            yield from ((header, formula) for formula in pattern.extents)
        yield from self.assumptions


def read_contract(signature: Signature, statements: Sequence[Statement]) -> Contract | None:
    parameters: dict[str, ShapeComment] = {}
    results: dict[str, ShapeComment] = {}
    assumptions, problems = [], []
    used = {parameter.name for parameter in signature.parameters if parameter.type.kind == "integer"}
    for statement in statements:
        for directive in directives(statement):
            if isinstance(directive, ShapeComment):
                used.update(name for formula in directive.extents for name in names_in(formula))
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
                problems.append(Placed(statement, invalid_comment(error)))
    problems += idle_assumptions(assumptions, used, f"no shape or integer parameter of `{signature.name}`")
    if not (parameters or results or assumptions or problems):
        return None
    return Contract(parameters, results, tuple(assumptions), tuple(problems))


def _subject(comment: ShapeComment, signature: Signature, described: set[str]) -> str:
    """The name of the tensor that a shape comment is about. Raises `FormulaError` if the comment is not valid."""
    tensors = [each.name for each in (*signature.parameters, *signature.results) if each.type.kind == "tensor"]
    if comment.name not in tensors:
        listed = ", ".join(f"`{name}`" for name in tensors)
        message = f"a shape above `{signature.name}` starts with the name of one of its single tensors: {listed}"
        raise FormulaError(message, comment.start, comment.end)
    if comment.name in described:
        raise FormulaError(f"`{comment.name}` has a shape already", comment.start, comment.end)
    if sum(formula.op == ".." for formula in comment.extents) > 1:
        raise FormulaError("a shape can have one `..` only", comment.start, comment.end)
    for formula in comment.extents:
        if formula.op not in ("_", ".."):
            extent_of(formula, symbol)
    return str(comment.name)
