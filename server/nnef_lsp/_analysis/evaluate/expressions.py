"""Evaluates expressions that have passed the static check. `Evaluator` adds the evaluation of calls."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import ChainMap

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.evaluate import operators
from nnef_lsp._analysis.evaluate.branches import either_branch
from nnef_lsp._analysis.evaluate.coercion import as_tensor, as_tract_tensor
from nnef_lsp._analysis.evaluate.frames import Frame
from nnef_lsp._analysis.evaluate.operators import Invalid, LimitExceeded
from nnef_lsp._analysis.static.operator_names import BINARY_OPERATIONS, UNARY_OPERATIONS
from nnef_lsp._analysis.static.tract.findings import gap_finding
from nnef_lsp._analysis.static.tract.syntax import SEVERAL_RESULTS
from nnef_lsp._codes.language import INVALID_ASSIGNMENT, INVALID_EXPRESSION
from nnef_lsp._dims import UNKNOWN, Facts, Poly, TooComplex, at_least, equal, show
from nnef_lsp._ops.division import whole_quotient
from nnef_lsp._ops.values import Repeated, Tensor, Value
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.tree import BUILTINS, Expression, Group, iterator_names, unwrapped
from nnef_lsp._wording import counted

MOST_WORK = 2_000_000
"""The work allowed for one statement of the graph and all that it calls. A unit takes a microsecond or two."""


class ExpressionEvaluator(ABC):
    """Evaluates literals, names, operators, subscripts, branches and loops, and counts the work."""

    def __init__(self, definitions: Definitions, facts: Facts) -> None:
        self.definitions = definitions
        self.facts = facts
        self.dialect = definitions.dialect
        self.globals = definitions.globals
        self.work_left = MOST_WORK

    @abstractmethod
    def call(self, node: tree.Call, frame: Frame) -> Value: ...

    @abstractmethod
    def operate(self, name: str, node: tree.Unary | tree.Binary, operands: list[Value], frame: Frame) -> Value:
        """Applies the operation that an operator stands for."""

    def to_tensor(self, value: Value) -> Tensor:
        return as_tract_tensor(value) if self.dialect.arrays_are_tensors else as_tensor(value)

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise LimitExceeded("expanding this takes more steps than the limit allows")

    def assign(self, assignment: tree.Assignment, frame: Frame) -> tuple[Value, ...]:
        """A value for each name on the left side."""
        values: list[Value] = []
        result = self.evaluate(assignment.value, frame)
        self._unpack(assignment.target, result, values, frame)
        if self.dialect.arrays_are_tensors:
            if isinstance(result, tuple) and _names_several_results(assignment, result):
                frame.findings.append(gap_finding(SEVERAL_RESULTS, assignment.target))
            try:
                return tuple([value if _has_no_tensor_form(value) else self.to_tensor(value) for value in values])
            except Invalid as error:
                frame.findings.append(Finding(INVALID_EXPRESSION, str(error), assignment.value))
                return (UNKNOWN,) * len(values)
        return tuple(values)

    def evaluate(self, node: Expression, frame: Frame) -> Value:
        if type(node) is tree.Literal:
            return literal_value(frame.statement.slots[node.slot])
        if type(node) is tree.Name:
            name = frame.statement.slots[node.slot]
            value = frame.names.get(name)
            # The static check lets an unbound name pass only where tract makes a symbol of it.
            return self.globals.get(name, self.definitions.extent(name)) if value is None else value
        try:
            return self._compound(node, frame)
        except Invalid as error:
            frame.findings.append(Finding(INVALID_EXPRESSION, str(error), node))
        except TooComplex:
            pass
        return UNKNOWN

    def _compound(self, node: Expression, frame: Frame) -> Value:
        match node:
            case tree.Call():
                if node.name.text not in BUILTINS or self.definitions.callee(node.name.text):
                    return self.call(node, frame)
                argument = self.evaluate(node.arguments[0].value, frame) if node.arguments else UNKNOWN
                return self._counted(operators.builtin(node.name.text, argument, self.facts))
            case tree.Array():
                return tuple(self._items(node, frame))
            case tree.Tuple():
                return Group(self._items(node, frame))
            case tree.Parentheses():
                return self.evaluate(node.inner, frame)
            case tree.Unary():
                return self._unary(node, frame)
            case tree.Binary():
                return self._binary(node, frame)
            case tree.Conditional():
                condition = _known(self.evaluate(node.condition, frame))
                if not isinstance(condition, bool):
                    return self._undecided(node, frame)
                return self.evaluate(node.then if condition else node.otherwise, frame)
            case tree.Comprehension():
                return self._comprehension(node, frame)
            case tree.Subscript():
                return self._subscript(node, frame)
            case tree.Range():
                return self._range(node, frame)
        return self.evaluate(node, frame)

    def _undecided(self, node: tree.Conditional, frame: Frame) -> Value:
        """The value of an `if` whose condition is not known to be true or false."""
        if not self.dialect.has_whole_standard:
            return UNKNOWN
        callees = [self.definitions.callee(each.name.text) for each in tree.walk(node) if isinstance(each, tree.Call)]
        if any(isinstance(callee, Fragment) for callee in callees):
            return UNKNOWN
        return either_branch(node, self.evaluate, self.facts, frame)

    def _items(self, node: tree.Array | tree.Tuple, frame: Frame) -> list[Value]:
        """The values of the items. Nested arrays count as work, since repeating `(k, k)` doubles the size each time."""
        items = [self.evaluate(item, frame) for item in node.items]
        nested = [item for item in items if isinstance(item, tuple)]
        while nested:
            inner = nested.pop()
            self.spend(8 + len(inner) // 16)
            nested += [item for item in inner if isinstance(item, tuple)]
        return items

    def _counted(self, value: Value) -> Value:
        self.spend(1 + len(value) // 16 if isinstance(value, tuple | str) else 1)
        return value

    def _unary(self, node: tree.Unary, frame: Frame) -> Value:
        sign, operand = node.operator.text, self.evaluate(node.operand, frame)
        if isinstance(operand, Tensor | tuple):
            return self.operate(UNARY_OPERATIONS[sign], node, [operand], frame)
        if not isinstance(operand, int | float | Poly):
            return UNKNOWN
        return (not operand) if sign == "!" else -operand if sign == "-" else operand

    def _binary(self, node: tree.Binary, frame: Frame) -> Value:
        sign, left = node.operator.text, self.evaluate(node.left, frame)
        if sign in ("&&", "||"):
            return self._logic(node, left, frame)
        right = self.evaluate(node.right, frame)
        if isinstance(left, Repeated) or isinstance(right, Repeated):
            return UNKNOWN
        if sign != "in" and self._is_on_tensors(sign, left, right):
            return self.operate(BINARY_OPERATIONS[sign], node, [left, right], frame)
        if sign == "/" and isinstance(right, Poly):
            finding = Finding(INVALID_EXPRESSION, f"the divisor {show(right)} has to be positive", node.right)
            if self.facts.quick(at_least(0, right)):
                return UNKNOWN
            frame.demand(self.facts, at_least(right, 1), finding, "size")
        is_symbolic = isinstance(left, Poly) or isinstance(right, Poly)
        if sign == "/" and is_symbolic and right != 0 and self.dialect.simplifies_quotients:
            return self._simplified_quotient(node, left, right, frame)
        if sign == "in":
            self._counted(right)
        return self._counted(operators.binary(sign, left, right, self.facts))

    def _simplified_quotient(self, node: tree.Binary, left: Value, right: Value, frame: Frame) -> Value:
        if not (isinstance(left, int | Poly) and isinstance(right, int | Poly)):
            return UNKNOWN
        quotient = whole_quotient(self.facts, left, right)
        if quotient.holds_if is not True:
            fault = quotient.fault
            frame.demand(self.facts, quotient.holds_if, Finding(fault.code, fault.message, node), "size")
        return self._counted(quotient.value)

    def _is_on_tensors(self, sign: str, left: Value, right: Value) -> bool:
        if type(left) is Tensor or type(right) is Tensor:
            return True
        if not self.dialect.arrays_are_tensors:
            return False
        # tract's arrays are tensors, and so are its comparisons of symbols.
        is_symbolic = isinstance(left, Poly) or isinstance(right, Poly)
        return type(left) is tuple or type(right) is tuple or (is_symbolic and sign not in "+-*/^")

    def _logic(self, node: tree.Binary, left: Value, frame: Frame) -> Value:
        deciding = node.operator.text == "||"
        # Where the left side decides, the right side may be invalid, as in `length_of(a) > 0 && a[0] > 1`, and is
        # skipped. It is not skipped if it reads a tensor, because the result is then a tensor too.
        if left is UNKNOWN or (left is deciding and not _reads_tensor(node.right, frame)):
            return left
        right = self.evaluate(node.right, frame)
        if isinstance(left, Tensor) or isinstance(right, Tensor):
            return self.operate(BINARY_OPERATIONS[node.operator.text], node, [left, right], frame)
        return left if left is deciding else right

    def _comprehension(self, node: tree.Comprehension, frame: Frame) -> Value:
        iterated = [self.evaluate(source, frame) for _, source in node.iterators]
        sources = [source for source in iterated if isinstance(source, tuple)]
        if len(sources) < len(iterated):
            return UNKNOWN
        if len(lengths := dict.fromkeys(map(len, sources))) > 1:
            raise Invalid(f"iterated arrays need one length, but these have {' and '.join(map(str, lengths))} items")
        targets = [target for target, _ in node.iterators]
        names = [frame.statement.slots[name.slot] for name in iterator_names(node)]
        bound: dict[str, Value] = {}
        outer, items = frame.names, []
        frame.names = ChainMap(bound, outer)
        try:
            for row in zip(*sources, strict=True):
                self.spend(3 + (node.last - node.first) // 8)
                values: list[Value] = []
                for target, value in zip(targets, row, strict=True):
                    self._unpack(target, value, values, frame)
                bound.update(zip(names, values, strict=True))
                found = len(frame.findings)
                keeps = self.evaluate(node.condition, frame) if node.condition else True
                if keeps is True:
                    items.append(self.evaluate(node.item, frame))
                if not isinstance(keeps, bool) or any(each.level == "error" for each in frame.findings[found:]):
                    return UNKNOWN
        finally:
            frame.names = outer
        return tuple(items)

    def _subscript(self, node: tree.Subscript, frame: Frame) -> Value:
        base, index = self.evaluate(node.base, frame), _known(self.evaluate(node.index, frame))
        if isinstance(base, Tensor):
            count = base.shape[0] if base.shape else UNKNOWN
        else:
            count = len(base) if isinstance(base, tuple | str) else UNKNOWN
        if isinstance(index, int) and isinstance(count, int) and not 0 <= index < count:
            advice = "subscripts count from 0, never from the end" if index < 0 else ""
            message = f"there is no item {index}: `{{0}}` has {counted(count, 'item')}"
            frame.findings.append(Finding(INVALID_EXPRESSION, message, node.index, (node.base,), help=advice))
            return UNKNOWN
        if isinstance(base, Tensor):
            return self._item_of_tensor(base, index)
        return base[index] if isinstance(base, tuple | str) and isinstance(index, int) else UNKNOWN

    def _item_of_tensor(self, base: Tensor, index: Value) -> Value:
        """A subscript on a tensor, which tract allows. It has known items if the tensor has."""
        if not base.shape:
            return UNKNOWN
        count = base.shape[0]
        if not (base.items and isinstance(index, int) and isinstance(count, int) and 0 <= index < count):
            return Tensor(base.type, base.shape[1:], base.dtype, is_constant=base.is_constant)
        width = len(base.items) // count
        items = base.items[index * width : (index + 1) * width]
        return Tensor(base.type, base.shape[1:], base.dtype, items, is_forgotten=base.is_forgotten)

    def _range(self, node: tree.Range, frame: Frame) -> Value:
        base = self.evaluate(node.base, frame)
        if not isinstance(base, tuple | str):
            return UNKNOWN
        begin = self.evaluate(node.begin, frame) if node.begin else 0
        end = self.evaluate(node.end, frame) if node.end else len(base)
        if not isinstance(begin, int) or not isinstance(end, int):
            return UNKNOWN
        if min(begin, end) < 0 or (begin < end and end > len(base)):
            raise Invalid(f"the range {begin}:{end} is not within {counted(len(base), 'item')}")
        return self._counted(base[begin:end])

    def _unpack(self, target: Expression, value: Value, values: list[Value], frame: Frame) -> None:
        if type(target) is tree.Name:
            values.append(value)
            return
        target = unwrapped(target)
        if not isinstance(target, tree.Array | tree.Tuple):
            values.append(value)
            return
        count = len(target.items)
        if isinstance(value, Repeated):
            finding = Finding(
                INVALID_ASSIGNMENT, f"the right side has {show(value.count)} items, but this has {count}", target
            )
            fits = frame.demand(self.facts, equal(value.count, count), finding, "fit", (value.count, count))
            value = (value.item,) * count if fits else UNKNOWN
        elif self.dialect.unwraps_single_results and count == 1 and not isinstance(value, tuple):
            value = (value,)
        given = len(value) if isinstance(value, tuple) else 1
        if value is not UNKNOWN and (given != count or not isinstance(value, tuple)):
            message = f"the right side has {counted(given, 'item')}, but this has {counted(count, 'name')}"
            frame.findings.append(Finding(INVALID_ASSIGNMENT, message, target))
            value = UNKNOWN
        for index, item in enumerate(target.items):
            self._unpack(item, value[index] if isinstance(value, tuple) else UNKNOWN, values, frame)


def _known(value: Value) -> Value:
    """The item of a tensor that has just one, and any other value as it is."""
    return value.items[0] if isinstance(value, Tensor) and value.items and len(value.items) == 1 else value


def _names_several_results(assignment: tree.Assignment, results: tuple[Value, ...]) -> bool:
    is_one_call = isinstance(assignment.target, tree.Name) and isinstance(assignment.value, tree.Call)
    return is_one_call and len(results) > 1 and all(isinstance(each, Tensor) for each in results)


def _has_no_tensor_form(value: Value) -> bool:
    if isinstance(value, tuple):
        return type(value) is Group or (bool(value) and type(value[0]) is Group)
    return value is UNKNOWN or isinstance(value, Repeated)


def _reads_tensor(node: tree.Node, frame: Frame) -> bool:
    """Whether an expression may be a tensor. The argument of a built-in function does not make it one."""
    if isinstance(node, tree.Name):
        return isinstance(frame.names.get(frame.statement.slots[node.slot]), Tensor)
    if isinstance(node, tree.Call):
        return node.name.text not in BUILTINS
    return any(_reads_tensor(child, frame) for child in tree.children(node))
