"""Integer formulas and conditions: those of shape comments, with Python's precedence, and those of `tract_assert`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nnef_lsp._syntax.limits import MAX_DIGITS, MAX_FORMULA_NESTING, MAX_FORMULA_TOKENS


class Formula(NamedTuple):
    """A node in the tree of a parsed formula or condition.

    `op` is `int`, `name`, `_`, `..`, `neg`, `not`, a binary operator, `min`, `max` or `broadcast`.
    Only `min`, `max` and `broadcast` may have more than two operands. The span includes parentheses around it.
    """

    op: str
    operands: tuple[Formula, ...]
    value: int | str | None
    start: int
    end: int


class FormulaError(ValueError):
    """A formula cannot be read. `start` and `end` are the offsets of the part that is wrong."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.message, self.start, self.end = message, start, end


_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_CONDITIONS = frozenset({*_COMPARISONS, "and", "or", "not"})
_SIGNS = r"\d[\w.]*|\.\.|\*\*|//|[<>=!]=|&&|\|\||\S"


def _binary(op: str, left: Formula, right: Formula) -> Formula:
    return Formula(op, (left, right), None, left.start, right.end)


class _Cursor:
    """The tokens and rules that the two readers share. `word` is the next token, and empty at the end."""

    pattern: str
    functions: tuple[str, ...]
    advice: tuple[tuple[str, str], ...]

    def __init__(self, text: str, start: int, end: int) -> None:
        self._tokens = re.compile(self.pattern).finditer(text, start, end)
        self.word = ""
        self.start = self.end = self.previous_start = self.previous_end = start
        self._nesting = self._taken = 0
        self.take()

    def take(self) -> str:
        taken, self.previous_start, self.previous_end = self.word, self.start, self.end
        self._taken += 1
        if self._taken > MAX_FORMULA_TOKENS:
            raise self.error(f"this formula has more than {MAX_FORMULA_TOKENS} names, numbers and signs")
        found = next(self._tokens, None)
        self.word = found[0] if found else ""
        if found:
            self.start, self.end = found.span()
        return taken

    def skip(self, word: str) -> bool:
        return self.word == word and bool(self.take())

    def expect(self, word: str, wanted: str) -> None:
        if not self.skip(word):
            raise self.unexpected(wanted)

    def finish(self, wanted: str) -> None:
        if self.word:
            raise self.unexpected(wanted)

    def error(self, message: str) -> FormulaError:
        return FormulaError(message, self.start, self.end)

    def unexpected(self, wanted: str) -> FormulaError:
        if advice := dict(self.advice).get(self.word):
            return self.error(advice)
        return self.error(f"expected {wanted}, found `{self.word[:40]}`" if self.word else f"expected {wanted}")

    def nested(self, read: Callable[[], Formula]) -> Formula:
        self._nesting += 1
        if self._nesting > MAX_FORMULA_NESTING:
            raise self.error(f"this formula is nested more than {MAX_FORMULA_NESTING} deep")
        formula = read()
        self._nesting -= 1
        return formula

    def chain(self, operators: dict[str, str], read: Callable[[], Formula]) -> Formula:
        left = read()
        while self.word in operators:
            left = _binary(operators[self.take()], left, read())
        return left

    def prefixed(self, op: str, read: Callable[[], Formula]) -> Formula:
        start = self.start
        self.take()
        operand = self.nested(read)
        return Formula(op, (operand,), None, start, operand.end)

    def is_name(self) -> bool:
        return self.word.isascii() and self.word[:1].isidentifier()

    def integer(self) -> Formula:
        if not (self.word.isascii() and self.word.isdigit()):
            if re.fullmatch(r"[0-9]+[A-Za-z_]\w*", self.word):
                raise self.error(f"`{self.word[:40]}` is neither a number nor a name; a product needs its `*`")
            raise self.unexpected("a whole number")
        if len(self.word) > MAX_DIGITS:
            raise self.error(f"this number has more than {MAX_DIGITS:,} digits")
        return Formula("int", (), int(self.take()), self.previous_start, self.previous_end)

    def atom(self, read_inner: Callable[[], Formula]) -> Formula:
        start = self.start
        if self.skip("("):
            inner = self.nested(read_inner)
            self.expect(")", "`)`")
            return inner._replace(start=start, end=self.previous_end)
        if self.word[:1].isdigit():
            return self.integer()
        if not self.is_name():
            raise self.unexpected("a number or a symbol")
        name = self.take()
        if self.word != "(":
            return Formula("name", (), name, start, self.previous_end)
        if name not in self.functions:
            known = " and ".join(f"`{function}`" for function in self.functions)
            raise FormulaError(f"`{name[:40]}` is not a function here; there are {known}", start, self.previous_end)
        self.take()
        operands = [self.nested(read_inner)]
        while self.skip(","):
            operands.append(self.nested(read_inner))
        self.expect(")", "`,` or `)`")
        if len(operands) == 1:
            return operands[0]._replace(start=start, end=self.previous_end)
        return Formula(name, tuple(operands), None, start, self.previous_end)


class CommentReader(_Cursor):
    """Reads part of a shape comment."""

    pattern = rf"[^\W\d]\w*|{_SIGNS}"
    functions = ("min", "max")
    advice = (
        ("=", "write `==` to compare"),
        ("^", "a power is written `**` in a shape comment"),
        ("&&", "write `and` in a shape comment"),
        ("||", "write `or` in a shape comment"),
        ("!", "write `not` in a shape comment"),
        ("?", "write `_` for an extent that is left open"),
        ("_", "`_` stands for a whole extent, so it cannot be part of a formula"),
    )

    def is_name(self) -> bool:
        return super().is_name() and self.word not in ("and", "or", "not", "_")

    def shape(self) -> tuple[Formula, ...]:
        self.expect("[", "a shape in brackets, like `[N, 3, H, W]`")
        extents = [] if self.word == "]" else self._list(self._extent)
        self.expect("]", "`,` or `]`")
        self.finish("nothing after the shape but a `# remark`")
        ellipses = [extent for extent in extents if extent.op == ".."]
        if len(ellipses) > 1:
            raise FormulaError("a shape can have only one `..`", ellipses[1].start, ellipses[1].end)
        return tuple(extents)

    def conditions(self) -> tuple[Formula, ...]:
        conditions = self._list(self._disjunction)
        self.finish("`,` and another condition")
        return tuple(_checked(condition, is_condition=True) for condition in conditions)

    def _list(self, read: Callable[[], Formula]) -> list[Formula]:
        items = [read()]
        while self.skip(","):
            self._taken = 0
            items.append(read())
        return items

    def _extent(self) -> Formula:
        start = self.start
        if self.skip("_"):
            if self.word not in (",", "]", ""):
                raise FormulaError(dict(self.advice)["_"], start, self.previous_end)
            return Formula("_", (), None, start, self.previous_end)
        if self.skip(".."):
            if not self.is_name():
                raise self.unexpected("a name for these extents, as in `..S`")
            return Formula("..", (), self.take(), start, self.previous_end)
        return _checked(self._disjunction(), is_condition=False)

    def _disjunction(self) -> Formula:
        return self.chain({"or": "or"}, lambda: self.chain({"and": "and"}, self._negation))

    def _negation(self) -> Formula:
        if self.word == "not":
            return self.prefixed("not", self._negation)
        left = self._sum()
        whole = None
        while self.word in _COMPARISONS:
            comparison = _binary(self.take(), left, self._sum())
            whole = comparison if whole is None else _binary("and", whole, comparison)
            left = comparison.operands[1]
        return whole or left

    def _sum(self) -> Formula:
        products = {"*": "*", "%": "%", "//": "//", "/": "//"}
        return self.chain({"+": "+", "-": "-"}, lambda: self.chain(products, self._signed))

    def _signed(self) -> Formula:
        if self.word == "-":
            return self.prefixed("neg", self._signed)
        if self.skip("+"):
            return self.nested(self._signed)
        base = self.atom(self._disjunction)
        return _binary("**", base, self.nested(self._signed)) if self.skip("**") else base


def _checked(formula: Formula, *, is_condition: bool) -> Formula:
    """Refuses a condition in the place of an integer, and the reverse, although Python allows both."""
    if (formula.op in _CONDITIONS) != is_condition:
        message = "expected a condition, like `H % 2 == 0`" if is_condition else "expected a size, found a condition"
        raise FormulaError(message, formula.start, formula.end)
    for operand in formula.operands:
        _checked(operand, is_condition=formula.op in ("and", "or", "not"))
    return formula


class AssertionReader(_Cursor):
    """Reads the text of `extension tract_assert`, past its scenario."""

    pattern = rf"[A-Za-z_](?:[A-Za-z0-9_.]|/(?=[A-Za-z]))*|{_SIGNS}"
    functions = ("min", "max", "broadcast")
    advice = (
        ("=", "write `==` to compare"),
        ("!=", "tract's assertions have no `!=`"),
        ("%", "tract's assertions have no `%`; write the input's extent as a multiple, like `8*H`"),
        ("&&", "tract takes one comparison for each `tract_assert`"),
        ("||", "tract takes one comparison for each `tract_assert`"),
    )

    def assertion(self) -> Formula:
        left = self._expression()
        if self.word not in _COMPARISONS or self.word == "!=":
            raise self.unexpected("a comparison, like `S >= 1`")
        comparison = _binary(self.take(), left, self._expression())
        if self.word in _COMPARISONS:
            raise self.error("tract takes one comparison for each `tract_assert`")
        self.finish("the end of the assertion")
        return comparison

    def _expression(self) -> Formula:
        return self.chain({"#": "broadcast"}, self._sum)

    def _sum(self) -> Formula:
        return self.chain({"+": "+", "-": "-"}, lambda: self.chain({"*": "*"}, self._quotient))

    def _quotient(self) -> Formula:
        left = self._signed()
        while self.skip("/"):
            left = _binary("//", left, self.integer())
        return left

    def _signed(self) -> Formula:
        return self.prefixed("neg", self._signed) if self.word == "-" else self.atom(self._expression)


def parts_of(formula: Formula) -> Iterator[Formula]:
    pending = [formula]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(current.operands))


def names_in(formula: Formula) -> list[str]:
    return [str(part.value) for part in parts_of(formula) if part.op == "name"]
