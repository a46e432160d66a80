"""The nodes of a statement's tree.

Statements that differ only in names and literals share one tree, so a node holds neither text nor offsets. A leaf has
the index of its text in `Statement.slots`, and `Statement.span(node)` finds a node's place on demand. The names of
called operations and of named arguments are part of the shared tree.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(eq_default=False)
def node(cls: type[_Class]) -> type[_Class]:
    return dataclass(slots=True, eq=False, repr=False)(cls)


KEYWORDS = frozenset(
    {"version", "extension", "graph", "fragment", "tensor", "integer", "scalar", "logical", "string", "true", "false"}
    | {"shape_of", "length_of", "range_of", "for", "in", "yield", "if", "else"}
)
BUILTINS = frozenset({"shape_of", "length_of", "range_of", "integer", "scalar", "logical", "string"})


class Type(NamedTuple):
    """A type of NNEF. `kind` is `tensor`, `array`, `tuple`, `?` or a type's name as written.

    That name may be misspelt, and so no type at all. `tensor<>` and a bare `tensor` have no items.
    """

    kind: str
    items: tuple[Type, ...] = ()

    def __str__(self) -> str:
        inner = ", ".join(map(str, self.items))
        return {"tensor": f"tensor<{inner}>", "array": f"{inner}[]", "tuple": f"({inner})"}.get(self.kind, self.kind)


class Group(tuple[Any, ...]):
    """The value of an NNEF tuple. The value of an array is a plain `tuple`."""

    __slots__ = ()


@node
class Node:
    """A part of a statement, placed by its tokens."""

    first: int
    last: int
    """Indices of the first and last token, both included."""


@node
class Word(Node):
    """An operator, or the name of an operation, argument or type. Unlike a `Name`, it holds its own text."""

    text: str


@node
class Name(Node):
    """An identifier. Its text is in `Statement.slots[slot]`."""

    slot: int


@node
class Literal(Node):
    """An unsigned number, a string, `true`, `false`, or a whole array of signed numbers, nested or in tuples."""

    slot: int


@node
class Array(Node):
    """An array such as `[a, b]`. A whole array of numbers is one `Literal` instead."""

    items: tuple[Expression, ...]


@node
class Tuple(Node):
    """A tuple: `(a, b)`, or `a, b` without parentheses."""

    items: tuple[Expression, ...]
    parenthesized: bool


@node
class Parentheses(Node):
    """One expression in parentheses."""

    inner: Expression


@node
class Unary(Node):
    """An operator before its operand, as in `-x`."""

    operator: Word
    operand: Expression


@node
class Binary(Node):
    """An operator between two operands, as in `a + b`."""

    operator: Word
    left: Expression
    right: Expression


@node
class Conditional(Node):
    """The expression `then if condition else otherwise`."""

    then: Expression
    condition: Expression
    otherwise: Expression


@node
class Comprehension(Node):
    """The expression `[for i in items if condition yield item]`. Each iterator is a target and its array."""

    iterators: tuple[tuple[Name | Tuple, Expression], ...]
    condition: Expression | None
    item: Expression


@node
class Subscript(Node):
    """One item of an array, a tuple or a string: `base[index]`."""

    base: Expression
    index: Expression


@node
class Range(Node):
    """A part of an array or a string: `base[begin:end]`."""

    base: Expression
    begin: Expression | None
    end: Expression | None


@node
class Argument(Node):
    """An argument of a call: `name = value`, or the value alone."""

    name: Word | None
    value: Expression


@node
class Call(Node):
    """A call of an operation, or of one of the `BUILTINS`."""

    name: Word
    generic: Word | None
    arguments: tuple[Argument, ...]


Expression: TypeAlias = (
    Name
    | Literal
    | Array
    | Tuple
    | Parentheses
    | Unary
    | Binary
    | Conditional
    | Comprehension
    | Subscript
    | Range
    | Call
)


@node
class Assignment(Node):
    """The statement `target = value;`."""

    target: Expression
    """Names, in arrays, tuples and parentheses only."""
    value: Expression


@node
class TypeSpec(Node):
    """A type as it is written in a header."""

    type: Type
    bare: bool
    """Whether a `tensor` in it lacks its angle brackets."""


@node
class ParameterNode(Node):
    """A parameter or a result. Only those of a graph may lack a type."""

    name: Name
    type: TypeSpec | None
    default: Expression | None


@node
class Header(Node):
    """`fragment` or `graph`, up to and including its `{`, or the `;` of a fragment without a body."""

    is_graph: bool
    name: Name
    generic: Node | None
    default_type: Word | None
    parameters: tuple[ParameterNode, ...]
    results: tuple[ParameterNode, ...]
    has_body: bool


@node
class Close(Node):
    """The `}` of a body."""


@node
class Version(Node):
    """The statement `version 1.0;`."""

    number: Literal


@node
class Extension(Node):
    """`extension`, a name and free text up to `;`, as tract allows."""

    name: Name
    rest: Name | None
    """Its slot holds all the text after the first name, stripped."""


@node
class QuantEntry(Node):
    """A statement of `graph.quant`."""

    tensor: Literal | Name
    """A `Name` only in tract's `i"..."` spelling."""
    call: Call


Root: TypeAlias = Assignment | Header | Close | Version | Extension | QuantEntry
_LEAVES = (Name, Literal, Word)


def children(parent: Node) -> Iterator[Node]:
    """The nodes directly below one, in the order of the text."""
    names: tuple[str, ...] = parent.__match_args__
    pending: list[object] = [getattr(parent, name) for name in names[2:]]
    found: list[Node] = []
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            found.append(value)
        elif type(value) is tuple:
            pending.extend(value)
    return iter(sorted(found, key=lambda child: child.first))


def walk(root: Node) -> Iterator[Node]:
    """A node and all below it, parents first."""
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        if not isinstance(current, _LEAVES):
            pending.extend(reversed(list(children(current))))


def iterator_names(comprehension: Comprehension) -> list[Name]:
    return [part for target, _ in comprehension.iterators for part in walk(target) if isinstance(part, Name)]


def unwrapped(expression: Expression) -> Expression:
    while isinstance(expression, Parentheses):
        expression = expression.inner
    return expression


def type_parts(whole: Type) -> Iterator[Type]:
    yield whole
    for item in whole.items:
        yield from type_parts(item)


def contains(whole: Type, kind: str) -> bool:
    return any(part.kind == kind for part in type_parts(whole))
