"""The standard's type rules for calls and assignments."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.expression_types import ExpressionChecker
from nnef_lsp._analysis.static.name_check import Checked
from nnef_lsp._analysis.static.spelling_rules import spelling_faults
from nnef_lsp._analysis.static.types import (
    ANY,
    GENERIC,
    PRIMITIVES,
    TYPE_NAMES,
    can_cast,
    describe,
    generic_candidates,
    is_mixed_tuple,
    meant_type,
    understood,
    with_generic,
)
from nnef_lsp._codes.language import INVALID_ASSIGNMENT, MISPLACED_OPERATION, TYPE_MISMATCH, UNKNOWN_GENERIC_TYPE
from nnef_lsp._codes.shapes import DEPRECATED, UNCLEAR_STANDARD
from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.traits import Traits
from nnef_lsp._syntax.flat import OPERATORS
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import (
    Argument,
    Array,
    Assignment,
    Call,
    Expression,
    Name,
    Node,
    Tuple,
    Type,
    Word,
    contains,
    unwrapped,
)
from nnef_lsp._wording import counted


class TypeChecker(ExpressionChecker):
    """Checks one assignment by all of the standard's static rules, and infers the types of the names it assigns."""

    value: Expression | None = None
    """The whole right side."""

    def check(self, assignment: Assignment) -> Checked:
        form = self.statement.form
        self.findings += spelling_faults(form, assignment, OPERATORS in self.definitions.extensions)
        self.value = unwrapped(assignment.value)
        self.assigned: dict[int, Type] = {}
        self._unpack(assignment.target, self.infer(self.value, is_nested=False), self.value)
        return Checked(tuple(self.findings), self.is_sound, tuple(self.assigned[slot] for slot in form.targets))

    def infer_call(self, call: Call, is_nested: bool) -> Type:
        callee = self.resolve(call)
        if callee is None:
            for argument in call.arguments:
                self.infer(argument.value)
            return ANY
        signature = callee.signature
        if not isinstance(callee, Fragment) and _belongs_in_graph(callee.traits):
            self._check_place(call)
        binding = bind(call, callee, self.definitions.dialect, self.implied)
        if not (call.arguments or binding.findings or self.implied):
            message = f"a call needs at least one argument, even if each parameter of `{callee.name}` has a default"
            self.findings.append(Finding(SYNTAX_ERROR, message, call))
        given = {position: argument for position, argument in enumerate(binding.arguments) if argument}
        actual = {position: self.infer(argument.value) for position, argument in given.items()}
        # An empty array says nothing about the generic type of a fragment. An operation's rule reports it by itself.
        telling = {at: actual[at] for at in given if not (isinstance(callee, Fragment) and _is_empty(given[at].value))}
        generic = self._generic(call, signature, telling)
        for position, argument in given.items():
            # Where the arguments do not match the parameters, one without a name may be meant for another.
            if argument.name or not binding.findings:
                self.check_argument(argument, actual[position], signature.parameters[position], generic, signature)
        results = [with_generic(understood(result.type), generic) for result in signature.results]
        result = results[0] if len(results) == 1 else Type("tuple", tuple(results))
        if is_nested and result.kind != "tensor" and contains(result, "tensor"):
            message = f"`{callee.name}` gives more than one tensor, so it cannot be nested in an expression"
            return self.fail(Finding(MISPLACED_OPERATION, message, call.name, help="assign its results to names first"))
        return result

    def check_argument(
        self, argument: Argument, actual: Type, parameter: Parameter, generic: Type, signature: Signature
    ) -> None:
        wanted = with_generic(understood(parameter.type), GENERIC if generic is ANY else generic)
        self.expect(argument.value, actual, wanted, f"`{parameter.name}` of `{signature.name}`")
        if argument.name and contains(wanted, "tensor") and not self.implied:
            message = f"naming a tensor argument is deprecated: pass `{parameter.name}` by position"
            self.findings.append(Finding(DEPRECATED, message, argument.name))

    def _check_place(self, call: Call) -> None:
        name = call.name.text
        if self.fragment:
            message = f"`{name}` can be used in the graph only, not in a fragment"
            self.fail(Finding(MISPLACED_OPERATION, message, call.name))
        elif name == "external" and call is not self.value:
            message = "the standard forbids `external` inside an expression: it has to define an input of the graph"
            self.fail(Finding(MISPLACED_OPERATION, message, call.name))

    def _generic(self, call: Call, signature: Signature, actual: Mapping[int, Type]) -> Type:
        if not signature.generic:
            if call.generic:
                message = f"`{signature.name}` is not generic, so this type means nothing"
                self.findings.append(Finding(UNCLEAR_STANDARD, message, call.generic))
            return ANY
        if call.generic:
            return self._written_generic(call.generic)
        if signature.default_type:
            return PRIMITIVES.get(signature.default_type, ANY)
        parameters = signature.parameters
        found = [each for at, given in actual.items() for each in generic_candidates(given, parameters[at].type)]
        # The first candidate decides the type. An argument that disagrees with it gets a type mismatch later.
        has_other_fault = not all(can_cast(given, understood(parameters[at].type)) for at, given in actual.items())
        if found or has_other_fault or self.implied or not self.is_sound:
            return next((each for each in found if each is not ANY), ANY)
        message = f"nothing says which type `{signature.name}` gives: write it, as in `{signature.name}<scalar>(...)`"
        return self.fail(Finding(UNKNOWN_GENERIC_TYPE, message, call.name))

    def _written_generic(self, written: Word) -> Type:
        if written.text not in PRIMITIVES:
            meant = meant_type(written.text)
            advice = f"did you mean `{meant}`?" if meant else f"the item types are {', '.join(TYPE_NAMES)}"
            message = f"there is no item type `{written.text}`"
            return self.fail(Finding(TYPE_MISMATCH, message, written, help=advice, replacement=meant))
        if written.text == "?" and not (self.fragment and _is_meant_generic(self.fragment.signature)):
            message = "`?` stands for a type only inside a generic fragment"
            return self.fail(Finding(UNKNOWN_GENERIC_TYPE, message, written))
        return PRIMITIVES[written.text]

    def _unpack(self, target: Expression, actual: Type, source: Expression | None) -> None:
        """`source` is the part of the right side that gives this target its value, where there is one."""
        target = unwrapped(target)
        if isinstance(target, Name):
            self.assigned[target.slot] = self._assign(target, actual, source)
        elif isinstance(target, Array | Tuple):
            sources = source.items if isinstance(source, Array | Tuple) else ()
            for index, item_type in enumerate(self._item_types(target, actual)):
                self._unpack(
                    target.items[index], item_type, sources[index] if len(sources) == len(target.items) else None
                )

    def _item_types(self, target: Array | Tuple, actual: Type) -> tuple[Type, ...]:
        count, actual = len(target.items), self.settled(target, actual)
        if isinstance(target, Array) and actual.kind == "array":
            return actual.items * count
        if isinstance(target, Tuple) and actual.kind == "tuple" and len(actual.items) == count:
            return actual.items
        if actual is not ANY:
            needs = {
                "array": "an array of names, as in `[a, b]`",
                "tuple": f"{counted(len(actual.items), 'name')}, as in `a, b`",
            }
            message = f"the right side is {describe(actual)}, so the left side is {needs.get(actual.kind, 'one name')}"
            self.fail(Finding(INVALID_ASSIGNMENT, message, target))
        return (ANY,) * count

    def _assign(self, name: Name, actual: Type, source: Expression | None) -> Type:
        if self.fragment is None:
            return self._assign_in_graph(name, self.settled(source or name, actual))
        text = self.statement.slots[name.slot]
        if result := next((each for each in self.fragment.signature.results if each.name == text), None):
            self.expect(source or name, actual, understood(result.type), f"the result `{text}`")
            return understood(result.type)
        actual = self.settled(source or name, actual)
        callee = self.value.name.text if isinstance(self.value, Call) else ""
        if contains(actual, "array") and _hides_length(callee, self.definitions):
            message = f"one name cannot take the array from `{callee}`, whose length is not written"
            self.findings.append(Finding(INVALID_ASSIGNMENT, message, name, help="name each tensor: `[a, b] = ...`"))
        elif isinstance(source, Call) and actual.kind == "tuple":
            message = "the Khronos parser does not let one name take several results"
            self.findings.append(Finding(UNCLEAR_STANDARD, message, name, help="name each: `a, b = ...`"))
        elif isinstance(source, Tuple) and is_mixed_tuple(actual):
            self.findings.append(Finding(TYPE_MISMATCH, "a tuple holds tensors or attributes, not both", source))
        return actual

    def _assign_in_graph(self, name: Name, actual: Type) -> Type:
        if actual is ANY or actual.kind == "tensor":
            return actual
        advice = "use `constant`, or write the value where it is read"
        if contains(actual, "tensor"):
            advice = f"name each tensor: `{'[a, b]' if actual.kind == 'array' else 'a, b'} = ...`"
        message = f"`{{0}}` would be {describe(actual)}, but the standard has each name in the graph be one tensor"
        return self.fail(Finding(INVALID_ASSIGNMENT, message, name, (name,), help=advice))


class _RecordingChecker(TypeChecker):
    """Keeps the type of every expression that it infers."""

    recorded: dict[Node, Type]

    def infer(self, node: Expression, is_nested: bool = True) -> Type:
        self.recorded[node] = super().infer(node, is_nested)
        return self.recorded[node]


def types_of_nodes(
    definitions: Definitions, statement: Statement, names: Mapping[str, Type], fragment: Fragment | None
) -> dict[Node, Type]:
    """The static type of each expression in an assignment, given the types of the names that it reads."""
    checker = _RecordingChecker(definitions, statement, names, fragment)
    checker.recorded = {}
    if isinstance(statement.form.tree, Assignment):
        checker.check(statement.form.tree)
    return checker.recorded


def _belongs_in_graph(traits: Traits) -> bool:
    return traits.is_input or traits.is_variable or traits.updates_variable


def _is_empty(value: Expression) -> bool:
    return isinstance(value, Array) and not value.items


def _is_meant_generic(signature: Signature) -> bool:
    """Whether it is generic, or has `?` and only lacks the `<?>`. That slip is reported once, in the header."""
    return signature.generic or any(contains(each.type, "?") for each in (*signature.parameters, *signature.results))


def _hides_length(name: str, definitions: Definitions, callers: frozenset[str] = frozenset()) -> bool:
    """Whether a call returns an array that comes straight from a primitive, so that its length is not written."""
    callee = definitions.callee(name)
    if not isinstance(callee, Fragment):
        return callee is not None and callee.traits.hides_length
    arrays = {result.name for result in callee.signature.results if result.type.kind == "array"}
    if callee.body is None or name in callers:
        return callee.body is None and bool(arrays)
    return any(
        _hides_length(summary_of(statement.form).operation, definitions, callers | {name})
        for statement in callee.body
        if not arrays.isdisjoint(statement.assigned_names)
    )
