"""The standard's flat syntax, and the two extensions that go beyond it."""

from __future__ import annotations

from nnef_lsp._syntax.tree import BUILTINS, Array, Call, Expression, Literal, Name, Node, Tuple, Unary


def beyond_flat_syntax(value: Expression) -> Expression | None:
    """The first part of a right side that is more than one call on names and literals."""
    if not isinstance(value, Call) or value.name.text in BUILTINS:
        return value
    return next(filter(None, (beyond_literals(argument.value, Name) for argument in value.arguments)), None)


def beyond_literals(value: Expression, allowed: type[Node] = Literal) -> Expression | None:
    """The first part that is no literal, array, tuple or `allowed` node."""
    if isinstance(value, Array | Tuple):
        return next(filter(None, (beyond_literals(item, allowed) for item in value.items)), None)
    is_negative = isinstance(value, Unary) and value.operator.text == "-" and isinstance(value.operand, Literal)
    return None if is_negative or isinstance(value, (Literal, allowed)) else value


FRAGMENTS = "KHR_enable_fragment_definitions"


OPERATORS = "KHR_enable_operator_expressions"


STANDARD_EXTENSIONS = (FRAGMENTS, OPERATORS)
