"""The valid syntax that tract and the Khronos parser refuse or misread, in a standard file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from nnef_lsp._analysis import ANY, Analysis, Fragment, local_types
from nnef_lsp._analysis.static.call_types import TypeChecker
from nnef_lsp._analysis.static.types import PRIMITIVES, tensor_of
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.flat import beyond_flat_syntax
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import BUILTINS, Expression, Node, Type, unwrapped
from nnef_lsp._targets.obstacles import Obstacle, differs, rejects

Span = tuple[int, int]
_Found = Iterator[tuple[Node, Obstacle]]

_TRACT_LITERAL_PREFIXES = ("inf", "true", "false")
_ORDERINGS = ("==", "!=", "<", "<=", ">", ">=")
_LARGEST_KHRONOS_INTEGER = 2**31 - 1
_SUSPECT_TEXT = re.compile(r"""[\\\f\v]|\dE|\d{10}|inf|true\w|false\w|"[^"\n]*'|'[^'\n]*\"""")
"""Only a statement with one of these has to be read token by token."""


def is_misread_name(name: str) -> bool:
    """tract takes the start of such a name for a literal."""
    return name.startswith(_TRACT_LITERAL_PREFIXES)


def spelling_obstacles(
    analysis: Analysis, index: int, target: str, fragment: Fragment | None = None, is_run: bool = True
) -> Iterator[tuple[Span, Obstacle]]:
    """Of one statement, which is in `fragment` or else in the graph. tract only parses one that is never run."""
    statement = analysis.document.statements[index]
    root = statement.form.tree
    if _SUSPECT_TEXT.search(statement.text):
        yield from _lexical(statement, target)
    found: _Found = iter(())
    if isinstance(root, tree.Header):
        found = _header(root, statement, target)
    elif isinstance(root, tree.Extension) and target == "khronos":
        if root.rest and re.search(
            r"\w\s+\w", statement.text[statement.span(root.name)[0] : statement.span(root.rest)[1]]
        ):
            found = iter(
                [(root.rest, rejects("the Khronos parser wants commas between extensions, or a statement each"))]
            )
    elif isinstance(root, tree.Assignment) and not _is_plain(root):
        types = _node_types(analysis, index, root, fragment)
        if target == "tract":
            found = _for_tract(root, statement, types, is_run)
        else:
            found = _for_khronos(root, statement, types, analysis.outputs if fragment is None else ())
    yield from ((statement.span(node), obstacle) for node, obstacle in found)


def _is_plain(assignment: tree.Assignment) -> bool:
    return isinstance(assignment.target, tree.Name) and beyond_flat_syntax(assignment.value) is None


def _lexical(statement: Statement, target: str) -> Iterator[tuple[Span, Obstacle]]:
    form = statement.form
    for token in statement.tokens():
        span, text = (token.start, token.end), token.text
        if token.kind == "comment" and statement.text.startswith("\f", token.end):
            yield span, rejects("the target does not end a comment at a form feed")
        elif token.kind == "string" and target == "khronos" and re.search(r"""\\['"]""", text[:-1]):
            yield span, rejects("the Khronos parser takes no escaped quote in a string")
        elif token.kind == "string" and target == "tract" and re.search(r"""(?<!\\)['"]""", text[1:-1]):
            yield span, rejects("tract takes no quote of either kind in a string unless it is escaped")
        elif token.kind in ("number", "array"):
            if target == "tract" and "E" in text:
                yield span, rejects("tract takes only a small `e` in a number")
            elif any(
                int(number) > _LARGEST_KHRONOS_INTEGER for number in re.findall(r"(?<![\d.])\d+(?![\d.eE])", text)
            ):
                yield span, differs("the target wraps integers at 32 bits")
    if target == "tract" and (found := re.search(r"[\f\v]", statement.text)):
        yield found.span(), rejects("tract takes no form feed or vertical tab as white space")
    if target == "tract" and form.tree:
        tokens = code_tokens(statement.text)
        for slot in form.reads:
            if is_misread_name(statement.slots[slot]):
                token = tokens[form.slot_tokens[slot]]
                yield (
                    (token.start, token.end),
                    rejects("tract cannot read a name that starts with `inf`, `true` or `false`"),
                )


def _header(header: tree.Header, statement: Statement, target: str) -> _Found:
    for parameter in (*header.parameters, *header.results):
        written = str(parameter.type.type) if parameter.type else ""
        if header.is_graph and written:
            yield parameter, rejects("the target takes neither types nor extents in the header of a graph")
        elif target == "tract" and ("tensor<>" in written or "[][]" in written):
            yield parameter, rejects("tract cannot read the types `tensor<>` and `[][]`")
        elif target == "tract" and parameter.default:
            start, end = statement.span(parameter.default)
            if re.search(r"[\[(]", statement.text[start + 1 : end]) and "string" not in written:
                yield parameter.default, rejects("tract cannot read a default value with nested arrays or tuples")


class _Recorder(TypeChecker):
    """Keeps the type of every expression."""

    recorded: dict[Node, Type]

    def infer(self, node: Expression, is_nested: bool = True) -> Type:
        self.recorded[node] = super().infer(node, is_nested)
        return self.recorded[node]


def _node_types(analysis: Analysis, index: int, root: tree.Assignment, fragment: Fragment | None) -> dict[Node, Type]:
    statement = analysis.document.statements[index]
    if fragment:
        names = local_types(analysis, fragment.name)
    else:
        names = {
            statement.slots[slot]: _type_in_graph(analysis, statement.slots[slot], index)
            for slot in statement.form.reads
        }
    recorder = _Recorder(analysis.definitions, statement, names, fragment)
    recorder.recorded = {}
    recorder.check(root)
    return recorder.recorded


def _type_in_graph(analysis: Analysis, name: str, reader: int) -> Type:
    tensor = analysis.tensor(name, reader)
    return PRIMITIVES["integer"] if tensor is None else tensor_of(PRIMITIVES.get(tensor.type or "", ANY))


def _for_tract(root: tree.Assignment, statement: Statement, types: Mapping[Node, Type], is_run: bool) -> _Found:
    for node in tree.walk(root.value):
        if isinstance(node, tree.Subscript) and isinstance(node.base, tree.Subscript):
            yield node, rejects("tract cannot read one subscript after another")
        elif is_run and (obstacle := _evaluated_by_tract(node, statement, types)):
            yield node, obstacle
    target = unwrapped(root.target)
    if is_run and isinstance(target, tree.Array | tree.Tuple):
        if not all(isinstance(item, tree.Name) for item in target.items):
            yield target, rejects("tract cannot assign to nested arrays and tuples")
    elif is_run and isinstance(root.value, tree.Call) and types.get(root.value, ANY).kind in ("array", "tuple"):
        yield target, rejects("tract cannot give one name to several results")


def _evaluated_by_tract(node: Node, statement: Statement, types: Mapping[Node, Type]) -> Obstacle | None:
    match node:
        case tree.Unary() if node.operator.text != "-" or not isinstance(node.operand, tree.Literal | tree.Binary):
            return rejects("tract has no unary operators, but for the sign of a number")
        case tree.Unary() if isinstance(node.operand, tree.Binary):
            return differs("tract applies a sign before `^`, and only to a number")
        case tree.Binary() if node.operator.text in ("&&", "||", "in"):
            return rejects(f"tract has no `{node.operator.text}`")
        case tree.Binary() if types.get(node, ANY).kind in ("array", "string"):
            return differs(f"on arrays, tract's `{node.operator.text}` works item by item, and does not join or repeat")
        case tree.Binary() if node.operator.text == "^" and types.get(node, ANY).kind == "integer":
            return rejects("tract has no `^` on integers")
        case tree.Conditional():
            return rejects("tract has no `if ... else`")
        case tree.Comprehension():
            return rejects("tract has no `for ... yield`")
        case tree.Range():
            return rejects("tract takes no range as a subscript")

        case tree.Call() if node.name.text in BUILTINS:
            return rejects(f"tract has no `{node.name.text}(...)`")
    return None


def _for_khronos(
    root: tree.Assignment, statement: Statement, types: Mapping[Node, Type], outputs: tuple[str, ...]
) -> _Found:
    value = unwrapped(root.value)
    is_output = any(statement.slots[slot] in outputs for slot in statement.form.targets)
    if is_output and (isinstance(value, tree.Name) or types.get(value, ANY).kind in PRIMITIVES):
        yield value, differs("for the Khronos parser this defines no tensor, so the output is missing; use `copy(...)`")
    nodes = list(tree.walk(root.value))
    # At the start of a positional argument the parser takes every `<` for a comparison, and elsewhere for a type.
    starts = {node.first for node in nodes if isinstance(node, tree.Argument) and node.name is None}
    for node in nodes:
        if isinstance(node, tree.Call) and node.generic and node.first in starts:
            yield (
                node,
                rejects("the Khronos parser cannot read a type argument at the start of another call's argument"),
            )
        elif isinstance(node, tree.Name) and node.first not in starts and _is_operation_before_less(node, statement):
            yield node, rejects("after the name of an operation, the Khronos parser takes `<` for the start of a type")
        elif obstacle := _evaluated_by_khronos(node, statement, types):
            yield node, obstacle


def _is_operation_before_less(name: tree.Name, statement: Statement) -> bool:
    following = code_tokens(statement.text)[name.last + 1]
    return following.text == "<" and lookup(statement.slots[name.slot], "khronos") is not None


def _evaluated_by_khronos(node: Node, statement: Statement, types: Mapping[Node, Type]) -> Obstacle | None:
    def kind(operand: Node) -> str:
        return types.get(operand, ANY).kind

    match node:
        case tree.Unary() if node.operator.text == "+":
            return rejects("the Khronos parser has no unary `+`")
        case tree.Unary() | tree.Binary() if node.operator.text in ("!", "&&", "||") and kind(node) == "tensor":
            return rejects("the Khronos parser has no `!`, `&&` or `||` on tensors; call `not`, `and` or `or`")
        case tree.Binary() if node.operator.text in _ORDERINGS and kind(node.left) in ("string", "logical"):
            return rejects("the Khronos parser cannot compare strings or logicals")
        case tree.Binary() if node.operator.text == "*" and kind(node.left) == "string":
            return rejects("the Khronos parser cannot repeat a string")
        case tree.Binary() if any(isinstance(side, tree.Array) and not side.items for side in (node.left, node.right)):
            return rejects("the Khronos parser takes no `[]` as an operand")
        case tree.Subscript() | tree.Range() if kind(node.base) == "string":
            return rejects("the Khronos parser takes no subscript on a string")
        case tree.Subscript() if kind(node.base) == "tuple":
            return differs("for the Khronos parser, a subscript on a tuple gives an array of the remaining items")
        case tree.Range(begin=tree.Literal() as begin, end=tree.Literal() as end):
            bounds = statement.slots[begin.slot], statement.slots[end.slot]
            if all(map(str.isdigit, bounds)) and int(bounds[0]) > int(bounds[1]):
                return rejects("the Khronos parser takes no range that ends before it begins")
        case tree.Call(arguments=(argument,)) if node.name.text == "string" and kind(argument.value) in (
            "scalar",
            "logical",
        ):
            return differs("the Khronos parser spells scalars and logicals in its own way in `string(...)`")
        case tree.Call(arguments=(argument,)) if node.name.text == "integer" and kind(argument.value) == "scalar":
            if not isinstance(argument.value, tree.Literal):
                effect = "differs" if isinstance(argument.value, tree.Unary) else "minor"
                return Obstacle(effect, "the Khronos parser rounds `integer(...)` towards zero, the standard down")  # type: ignore[arg-type]
    return None
