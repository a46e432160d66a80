"""The standard's type rules for operators, arrays, subscripts, branches, loops and built-in functions."""

from __future__ import annotations

from abc import ABC, abstractmethod

from nnef_lsp._analysis.diagnostics import Finding, Spot
from nnef_lsp._analysis.static.name_check import NameChecker
from nnef_lsp._analysis.static.operator_names import BINARY_OPERATIONS, UNARY_OPERATIONS
from nnef_lsp._analysis.static.spelling_rules import keyword_faults
from nnef_lsp._analysis.static.types import (
    ANY,
    INTEGER,
    LOGICAL,
    MIXED,
    PRIMITIVES,
    SCALAR,
    STRING,
    TYPE_NAMES,
    array_of,
    can_cast,
    common_type,
    describe,
    literal_type,
    mismatched_item,
    tensor_of,
)
from nnef_lsp._codes.language import DUPLICATE_NAME, INVALID_EXPRESSION, TYPE_MISMATCH, UNKNOWN_ARGUMENT
from nnef_lsp._codes.shapes import DEPRECATED, UNCLEAR_STANDARD
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.tree import BUILTINS, Expression, Type, contains, iterator_names, unwrapped
from nnef_lsp._wording import counted

_ARITHMETIC = ("+", "-", "*", "/", "^")
_LOGIC = ("&&", "||")
_KINDS = {tree.Array: "array", tree.Tuple: "tuple"}


class ExpressionChecker(NameChecker, ABC):
    """Infers the type of an expression, and reports where it breaks a rule. `TypeChecker` adds calls to this."""

    @abstractmethod
    def infer_call(self, call: tree.Call, is_nested: bool) -> Type: ...

    def infer(self, node: Expression, is_nested: bool = True) -> Type:
        match node:
            case tree.Name():
                return self.types.get(self.statement.slots[node.slot]) or self.undefined(node)
            case tree.Literal():
                return literal_type(self.statement.slots[node.slot]) or MIXED
            case tree.Call():
                return self._builtin(node) if node.name.text in BUILTINS else self.infer_call(node, is_nested)
            case tree.Array():
                return self._array(node)
            case tree.Tuple():
                return self._tuple(node)
            case tree.Parentheses():
                return self.infer(node.inner, is_nested)
            case tree.Unary():
                return self._unary(node)
            case tree.Binary():
                return self._binary(node)
            case tree.Conditional():
                return self._conditional(node, is_nested)
            case tree.Comprehension():
                return self._comprehension(node)
            case tree.Subscript() | tree.Range():
                return self._subscript(node)

    def expect(self, node: Expression, actual: Type, wanted: Type, subject: str) -> None:
        """Reports the smallest part of an expression that cannot be cast. `subject` names what wants the type."""
        if can_cast(actual, wanted):
            return
        spot, found, needed = self._culprit(unwrapped(node), actual, wanted)
        if needed is wanted:
            message = f"{subject} is {describe(wanted)}, but this is {describe(found)}"
        else:
            message = (
                f"{subject} is {describe(wanted)}, so this must be {describe(needed)}, but it is {describe(found)}"
            )
        self.fail(self._with_advice(Finding(TYPE_MISMATCH, message, spot), found, needed))

    def _with_advice(self, finding: Finding, found: Type, needed: Type) -> Finding:
        if found == INTEGER and can_cast(SCALAR, needed):
            advice = "an integer never becomes a scalar: write a decimal point, or use `scalar(...)`"
            return finding._replace(help=advice, cause="integer-for-scalar")
        if found.kind == needed.kind == "tensor" and needed.items and needed.items[0].kind in TYPE_NAMES:
            return finding._replace(help=f"convert it with `cast<{needed.items[0]}>(...)`")
        return finding

    def _culprit(self, node: Expression, actual: Type, wanted: Type) -> tuple[Spot, Type, Type]:
        """The smallest part of an expression that does not fit, with its type and the type that is wanted there."""
        if isinstance(node, tree.Literal):
            if found := mismatched_item(literal_value(self.statement.slots[node.slot]), wanted):
                return Spot(node, found[0]), found[1], found[2]
        elif isinstance(node, tree.Array | tree.Tuple) and wanted.kind == _KINDS[type(node)]:
            items = wanted.items * len(node.items) if wanted.kind == "array" else wanted.items
            if len(items) != len(node.items):
                return Spot(node), actual, wanted
            for item, item_wanted in zip(node.items, items, strict=True):
                if not can_cast(item_type := self._infer_again(item), item_wanted):
                    return self._culprit(unwrapped(item), item_type, item_wanted)
        return Spot(node), actual, wanted

    def _infer_again(self, node: Expression) -> Type:
        count = len(self.findings)
        found = self.infer(node)
        del self.findings[count:]
        return found

    def _array(self, node: tree.Array) -> Type:
        common: Type | None = ANY
        items = [self.infer(item) for item in node.items]
        for item in items:
            common = common and common_type(common, item)
        return array_of(common) if common else MIXED._replace(items=(items[0],))

    def _tuple(self, node: tree.Tuple) -> Type:
        return Type("tuple", tuple([self.infer(item) for item in node.items]))

    def settled(self, node: Expression, actual: Type) -> Type:
        """Reports an array of mixed items in a place that wants no certain type, and gives the type to go on with."""
        if contains(actual, MIXED.kind):
            return self.fail(Finding(TYPE_MISMATCH, "the items of an array need one type", node))
        return actual

    def _operand(self, node: Expression) -> Type:
        return self.settled(node, self.infer(node))

    def _unary(self, node: tree.Unary) -> Type:
        operator, operand = node.operator.text, self._operand(node.operand)
        allowed = (LOGICAL,) if operator == "!" else (SCALAR, INTEGER)
        if operand is ANY or operand in allowed or (operand.kind == "tensor" and operator == "+"):
            return operand
        if operand.kind == "tensor":
            self.expect(node.operand, operand, tensor_of(allowed[0]), f"the operand of `{UNARY_OPERATIONS[operator]}`")
            return tensor_of(allowed[0])
        return self.fail(Finding(TYPE_MISMATCH, f"`{operator}` does not apply to {describe(operand)}", node))

    def _binary(self, node: tree.Binary) -> Type:
        operator, left, right = node.operator.text, self._operand(node.left), self._operand(node.right)
        if operator == "in":
            is_comparable = right.kind == "array" and common_type(left, right.items[0]) and not contains(left, "tensor")
            if right is ANY or is_comparable:
                return LOGICAL
        elif left.kind == "tensor" or right.kind == "tensor":
            wanted = tensor_of(LOGICAL if operator in _LOGIC else SCALAR)
            subject = f"on tensors, `{operator}` is `{BINARY_OPERATIONS[operator]}`, whose operand"
            operand, actual = (node.right, right) if can_cast(left, wanted) else (node.left, left)
            self.expect(operand, actual, wanted, subject)
            return tensor_of(SCALAR if operator in _ARITHMETIC else LOGICAL)
        elif left is ANY or right is ANY:
            return ANY
        elif result := self._on_attributes(node, left, right):
            return result
        finding = Finding(TYPE_MISMATCH, f"`{operator}` does not apply to {describe(left)} and {describe(right)}", node)
        if {left, right} == {INTEGER, SCALAR}:
            spot = Spot(node.left if left == INTEGER else node.right)
            finding = self._with_advice(finding._replace(at=spot), INTEGER, SCALAR)
        return self.fail(finding)

    def _on_attributes(self, node: tree.Binary, left: Type, right: Type) -> Type | None:
        operator = node.operator.text
        if operator == "*" and right == INTEGER and left.kind in ("array", "string"):
            return left
        if operator == "*" and left == INTEGER and right.kind in ("array", "string"):
            message = "the standard puts the count of repeats on the right, and the Khronos parser crashes on this"
            self.findings.append(Finding(UNCLEAR_STANDARD, message, node))
            return right
        if operator == "+" and left.kind == right.kind and left.kind in ("array", "string"):
            return common_type(left, right)
        if left != right:
            return None
        if operator in _LOGIC:
            return LOGICAL if left == LOGICAL else None
        if operator in ("==", "!="):
            return LOGICAL if left.kind in PRIMITIVES else None
        if left not in (INTEGER, SCALAR):
            return None
        return left if operator in _ARITHMETIC else LOGICAL

    def _conditional(self, node: tree.Conditional, is_nested: bool) -> Type:
        self._condition(node.condition)
        then = self.settled(node.then, self.infer(node.then, is_nested))
        otherwise = self.settled(node.otherwise, self.infer(node.otherwise, is_nested))
        message = f"the branches need a common type, but they are {describe(then)} and {describe(otherwise)}"
        return common_type(then, otherwise) or self.fail(Finding(TYPE_MISMATCH, message, node))

    def _condition(self, node: Expression) -> None:
        actual = self.infer(node)
        if actual.kind == "tensor":
            message = "a condition has to be known before the graph runs, so it cannot be a tensor"
            self.fail(Finding(TYPE_MISMATCH, message, node, help="`select` chooses between tensors item by item"))
        else:
            self.expect(node, actual, LOGICAL, "a condition")

    def _comprehension(self, node: tree.Comprehension) -> Type:
        outer, bound = self.types, {}
        self._check_iterator_names(node)
        for target, source in node.iterators:
            iterated = self._operand(source)
            if iterated.kind not in ("array", "any"):
                message = f"only an array can be iterated, but this is {describe(iterated)}"
                self.fail(Finding(TYPE_MISMATCH, message, source))
            item = iterated.items[0] if iterated.kind == "array" else ANY
            names = [part for part in tree.walk(target) if isinstance(part, tree.Name)]
            is_unpacked = item.kind == "tuple" and len(item.items) == len(names)
            unpacked = item.items if is_unpacked else (ANY,) * len(names)
            kinds = (item,) if isinstance(target, tree.Name) else unpacked
            bound.update({self.statement.slots[name.slot]: kind for name, kind in zip(names, kinds, strict=True)})
        self.types = {**outer, **bound}
        if node.condition:
            self._condition(node.condition)
        item = self._operand(node.item)
        self.types = outer
        return array_of(item)

    def _check_iterator_names(self, node: tree.Comprehension) -> None:
        seen = set()
        for name in iterator_names(node):
            text = self.statement.slots[name.slot]
            if text in seen:
                self.fail(Finding(DUPLICATE_NAME, "`{0}` is already an iterator of this loop", name, (name,)))
            elif text in self.types:
                message = "this iterator hides another `{0}`, which the Khronos parser refuses"
                self.findings.append(Finding(UNCLEAR_STANDARD, message, name, (name,), help="rename it"))
            self.findings += keyword_faults(self.statement, [name])
            seen.add(text)

    def _subscript(self, node: tree.Subscript | tree.Range) -> Type:
        base = self._operand(node.base)
        indices = (node.index,) if isinstance(node, tree.Subscript) else (node.begin, node.end)
        for index in filter(None, indices):
            self.expect(index, self.infer(index), INTEGER, "a subscript")
        if base.kind == "tuple":
            return self._tuple_item(node, base)
        if base.kind == "array" and isinstance(node, tree.Subscript):
            return base.items[0]
        if base.kind in ("array", "string", "any"):
            return base
        advice = "`slice` and `gather` take parts of a tensor" if base.kind == "tensor" else ""
        return self.fail(Finding(TYPE_MISMATCH, f"{describe(base)} takes no subscript", node, help=advice))

    def _tuple_item(self, node: tree.Subscript | tree.Range, base: Type) -> Type:
        if isinstance(node, tree.Range) or not isinstance(node.index, tree.Literal):
            return self.fail(Finding(TYPE_MISMATCH, "the subscript of a tuple has to be an integer literal", node))
        index = literal_value(self.statement.slots[node.index.slot])
        if not isinstance(index, int):
            return ANY
        if index >= len(base.items):
            message = f"there is no item {index} in a tuple of {counted(len(base.items), 'item')}"
            return self.fail(Finding(INVALID_EXPRESSION, message, node.index))
        return base.items[index]

    def _builtin(self, call: tree.Call) -> Type:
        name = call.name.text
        if len(call.arguments) != 1 or call.arguments[0].name or call.generic:
            return self.fail(Finding(UNKNOWN_ARGUMENT, f"`{name}` takes one argument, without a name", call))
        argument = call.arguments[0].value
        actual = self._operand(argument)
        if name == "shape_of":
            message = "`shape_of` is deprecated, and the Khronos parser refuses it"
            self.findings.append(Finding(DEPRECATED, message, call.name, cause="shape-of"))
            return array_of(INTEGER)
        is_conversion = name in PRIMITIVES
        if actual is not ANY and actual.kind not in (PRIMITIVES if is_conversion else ("array", STRING.kind)):
            takes = "a number, a logical or a string" if is_conversion else "an array or a string"
            advice = f"`cast<{name}>` converts a tensor" if is_conversion and actual.kind == "tensor" else ""
            message = f"`{name}` takes {takes}, but this is {describe(actual)}"
            self.fail(Finding(TYPE_MISMATCH, message, argument, help=advice))
        return PRIMITIVES.get(name) or (INTEGER if name == "length_of" else array_of(INTEGER))
