"""Makes the tree's nodes as lark reduces the grammar's rules: a method for each rule, given all its children."""

from typing import Any, NamedTuple

import lark

from nnef_lsp._codes import Code
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED, SYNTAX_ERROR
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.limits import MAX_NESTING
from nnef_lsp._syntax.literals import plain_name

UNNUMBERED = -1
"""The slot of a name or literal until `parser.py` numbers the slots of the whole tree."""


class Leaf(NamedTuple):
    """A token as lark sees it. `first` and `last` are both its index, so that it has a place as a node has."""

    type: str
    text: str
    first: int
    last: int


class RejectedError(Exception):
    """The grammar matched the tokens from `first` to `last`, but they break another rule or a limit."""

    def __init__(self, code: Code, message: str, first: int, last: int) -> None:
        super().__init__(message)
        self.code, self.message, self.first, self.last = code, message, first, last


class _Type(NamedTuple):
    spec: tree.TypeSpec
    depth: int


def _place(parts: list[Any]) -> tuple[int, int]:
    return parts[0].first, parts[-1].last


def _nodes(parts: list[Any]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, tree.Node))


def _word(leaf: Leaf) -> tree.Word:
    return tree.Word(leaf.first, leaf.last, plain_name(leaf.text))


def _compound_type(kind: str, first: int, last: int, items: list[_Type]) -> _Type:
    depth = 1 + max((item.depth for item in items), default=0)
    if depth > MAX_NESTING:
        raise RejectedError(LIMIT_EXCEEDED, f"this type is nested more than {MAX_NESTING} deep", first, last)
    written = tree.Type(kind, tuple(item.spec.type for item in items))
    return _Type(tree.TypeSpec(first, last, written, any(item.spec.bare for item in items)), depth)


class TreeBuilder(lark.Transformer[Any, Any]):
    """Builds the tree of one statement. lark calls the method that is named after the rule it has just matched."""

    def version(self, parts: list[Any]) -> tree.Version:
        return tree.Version(*_place(parts), parts[1])

    def extension(self, parts: list[Any]) -> tree.Extension:
        return tree.Extension(*_place(parts), parts[1], parts[2])

    def close(self, parts: list[Any]) -> tree.Close:
        return tree.Close(*_place(parts))

    def quant_entry(self, parts: list[Any]) -> tree.QuantEntry:
        return tree.QuantEntry(*_place(parts), parts[0], parts[2])

    def fragment_header(self, parts: list[Any]) -> tree.Header:
        _, name, generic, parameters, _, results, end = parts
        marker, default = generic or (None, None)
        return tree.Header(*_place(parts), False, name, marker, default, parameters, results, end.text == "{")

    def graph_header(self, parts: list[Any]) -> tree.Header:
        _, name, inputs, _, outputs, _ = parts
        return tree.Header(*_place(parts), True, name, None, None, inputs, outputs, True)

    def generic(self, parts: list[Any]) -> tuple[tree.Node, tree.Word | None]:
        return tree.Node(*_place(parts)), _word(parts[3]) if len(parts) > 3 else None

    def declarations(self, parts: list[Any]) -> tuple[tree.ParameterNode, ...]:
        return _nodes(parts)

    def parameter(self, parts: list[Any]) -> tree.ParameterNode:
        name = parts[0]
        spec = parts[2].spec if len(parts) > 2 else None
        default = parts[4] if len(parts) > 4 else None
        return tree.ParameterNode(name.first, (default or spec or name).last, name, spec, default)

    def named_type(self, parts: list[Any]) -> _Type:
        name = parts[0].text
        # A type that is called `array` or `tuple` must not pass for one.
        kind = f"{name} " if name in ("array", "tuple") else name
        return _Type(tree.TypeSpec(*_place(parts), tree.Type(kind), name == "tensor"), 0)

    def tensor_type(self, parts: list[Any]) -> _Type:
        if parts[0].text != "tensor":
            message = f"`{parts[0].text}` takes no `<...>`; a tensor's type is written like `tensor<scalar>`"
            raise RejectedError(SYNTAX_ERROR, message, parts[0].first, parts[0].last)
        return _compound_type("tensor", *_place(parts), [parts[2]] if parts[2] else [])

    def array_type(self, parts: list[Any]) -> _Type:
        return _compound_type("array", parts[0].spec.first, parts[-1].last, parts[:1])

    def tuple_type(self, parts: list[Any]) -> _Type:
        return _compound_type("tuple", *_place(parts), parts[1::2])

    def assignment(self, parts: list[Any]) -> tree.Assignment:
        return tree.Assignment(*_place(parts), parts[0], parts[2])

    def bare_tuple(self, parts: list[Any]) -> tree.Tuple:
        return tree.Tuple(*_place(parts), _nodes(parts), False)

    def group(self, parts: list[Any]) -> tree.Tuple:
        return tree.Tuple(*_place(parts), _nodes(parts), True)

    def array(self, parts: list[Any]) -> tree.Array:
        return tree.Array(*_place(parts), _nodes(parts))

    def parentheses(self, parts: list[Any]) -> tree.Parentheses:
        return tree.Parentheses(*_place(parts), parts[1])

    def conditional(self, parts: list[Any]) -> tree.Conditional:
        return tree.Conditional(*_place(parts), parts[0], parts[2], parts[4])

    def binary(self, parts: list[Any]) -> tree.Binary:
        return tree.Binary(*_place(parts), _word(parts[1]), parts[0], parts[2])

    def unary(self, parts: list[Any]) -> tree.Unary:
        return tree.Unary(*_place(parts), _word(parts[0]), parts[1])

    def subscript(self, parts: list[Any]) -> tree.Subscript:
        return tree.Subscript(*_place(parts), parts[0], parts[2])

    def range(self, parts: list[Any]) -> tree.Range:
        return tree.Range(*_place(parts), parts[0], parts[2], parts[4])

    def comprehension(self, parts: list[Any]) -> tree.Comprehension:
        iterators = tuple((part[0], part[2]) for part in parts if isinstance(part, list))
        *condition, item = _nodes(parts)
        return tree.Comprehension(*_place(parts), iterators, condition[0] if condition else None, item)

    def iterator(self, parts: list[Any]) -> list[Any]:
        return parts

    def call(self, parts: list[Any]) -> tree.Call:
        return tree.Call(*_place(parts), _word(parts[0]), parts[1], _nodes(parts[2:]))

    def type_argument(self, parts: list[Any]) -> tree.Word:
        return _word(parts[1])

    def named_argument(self, parts: list[Any]) -> tree.Argument:
        return tree.Argument(*_place(parts), _word(parts[0]), parts[2])

    def positional_argument(self, parts: list[Any]) -> tree.Argument:
        return tree.Argument(*_place(parts), None, parts[0])

    def name(self, parts: list[Any]) -> tree.Name:
        return tree.Name(*_place(parts), UNNUMBERED)

    def literal(self, parts: list[Any]) -> tree.Literal:
        return tree.Literal(*_place(parts), UNNUMBERED)
