"""Reads the signature of a fragment from its header, with the comments around it as its documentation."""

from __future__ import annotations

import re

from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement

_TRAILING_COMMENT = re.compile(r"[ \t,)]*+;?[ \t]*+#(?!:)([^\r\n]*)")
_CHOICE = re.compile(r"'([^']*)'")


def signature_of(statement: Statement) -> Signature:
    """The signature in a statement whose tree is a `Header`."""
    header = statement.form.tree
    assert isinstance(header, tree.Header)
    return Signature(
        statement.slots[header.name.slot],
        tuple(_parameter(statement, parameter) for parameter in header.parameters),
        tuple(_parameter(statement, result) for result in header.results),
        header.generic is not None,
        header.default_type.text if header.default_type else None,
        _doc_above(statement.text[: statement.span(header)[0]]),
    )


def shipped_signature(declaration: str) -> Signature:
    """Shipped comments also say which parameters are optional, and which strings they allow."""
    signature = signature_of(Document.parse(declaration).statements[0])
    parameters = tuple(
        parameter._replace(
            required=parameter.required and not parameter.doc.startswith("Optional"),
            choices=tuple(_CHOICE.findall(re.split("[Oo]ne of", parameter.doc + " one of")[1])),
        )
        for parameter in signature.parameters
    )
    return signature._replace(parameters=parameters)


def _parameter(statement: Statement, node: tree.ParameterNode) -> Parameter:
    comment = _TRAILING_COMMENT.match(statement.text, statement.span(node)[1])
    return Parameter(
        statement.slots[node.name.slot],
        node.type.type if node.type else tree.Type("tensor"),
        required=node.default is None,
        default=None if node.default is None else _constant(statement, node.default),
        doc=comment[1].strip() if comment else "",
    )


def _constant(statement: Statement, node: tree.Expression) -> Value | None:
    """None for an expression that is more than a literal."""
    match node:
        case tree.Literal():
            return literal_value(statement.slots[node.slot])
        case tree.Parentheses():
            return _constant(statement, node.inner)
        case tree.Unary() if node.operator.text in "+-":
            number = _constant(statement, node.operand)
            if type(number) is int or type(number) is float:
                return -number if node.operator.text == "-" else number
        case tree.Array() | tree.Tuple():
            items = [value for item in node.items if (value := _constant(statement, item)) is not None]
            if len(items) == len(node.items):
                return tuple(items) if isinstance(node, tree.Array) else tree.Group(items)
    return None


def _doc_above(leading: str) -> str:
    """The comment lines that touch the header, less shape comments, with a line for each paragraph or list item."""
    lines: list[str] = []
    for line in reversed(leading.replace("\r", "").split("\n")[:-1]):
        line = line.strip()
        if not line.startswith("#"):
            break
        if not line.startswith("#:"):
            lines.append(line.lstrip("#").strip())
    return re.sub(r"(?<=\S)\n(?![\n*-])", " ", "\n".join(reversed(lines))).strip()
