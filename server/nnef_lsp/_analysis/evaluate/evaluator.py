"""Evaluates statements and the calls in them, within limits on work and depth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, Spot
from nnef_lsp._analysis.evaluate.coercion import PRIMITIVE_CLASSES, coercers
from nnef_lsp._analysis.evaluate.expressions import MOST_WORK
from nnef_lsp._analysis.evaluate.fragment_calls import FragmentEvaluator
from nnef_lsp._analysis.evaluate.frames import CallSite, DeclaredShape, Frame
from nnef_lsp._analysis.evaluate.operators import LimitExceeded
from nnef_lsp._analysis.evaluate.resources import resource_value
from nnef_lsp._analysis.outcomes import Variable
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._analysis.static.types import PRIMITIVES
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, symbols_of
from nnef_lsp._ops.attribute_forms import attribute_faults
from nnef_lsp._ops.effect import Effect, Fault, Place
from nnef_lsp._ops.registry import Operation, apply, lookup
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Repeated, Tensor, Value
from nnef_lsp._syntax.tree import Assignment, Binary, Call, Group, Header, Unary, walk

Arguments: TypeAlias = Sequence[Value | None]
"""The arguments of a call in the order of its parameters. None is one that is left out and has no default."""

_DEEPEST_SCANS = 20
"""A `scan` reaches its body through its rule, which takes room on the C stack."""
_MOST_SITES = 8192


class Evaluator(FragmentEvaluator):
    """Evaluates assignments to values. It applies the rules of operations, and is the `Host` that they ask."""

    explain = False
    body_macs: Dim = 0
    """The multiply-adds of the body that `call_fragment` last evaluated."""

    def __init__(self, definitions: Definitions, checks: FragmentChecks, facts: Facts | None = None) -> None:
        super().__init__(definitions, checks, facts or definitions.rule_facts)
        self.budget = MOST_WORK
        self._sites: dict[Call, tuple[Fragment | Operation, CallSite]] = {}
        self._applying: list[tuple[CallSite, Frame]] = []

    def run(self, assignment: Assignment, frame: Frame) -> tuple[Value, ...]:
        """Evaluates an outermost statement. One that exceeds the limits gets a finding, and unknown values."""
        self.work_left = self.budget
        try:
            values = self.assign(assignment, frame)
        except (LimitExceeded, RecursionError) as error:
            message = str(error) if isinstance(error, LimitExceeded) else "this nests deeper than the limit allows"
            self._open.clear()
            self._applying.clear()
            if self.work_left < self.budget * 0.99:
                # Later statements get less, so that a file with many such statements is still refused quickly.
                self.budget = max(self.budget // 4, MOST_WORK // 2000)
            frame.findings[:] = [Finding(LIMIT_EXCEEDED, message, assignment.value)]
            frame.needs.clear()
            frame.macs = UNKNOWN
            return (UNKNOWN,) * len(frame.statement.form.targets)
        # `x if false else 1.0` has the type of a tensor, whichever branch gives its value.
        return tuple([self.to_tensor(value) if isinstance(value, PRIMITIVE_CLASSES) else value for value in values])

    def call(self, node: Call, frame: Frame) -> Value:
        prepared = self._sites.get(node) or self._prepare(node)
        if prepared is None:
            return UNKNOWN
        callee, site = prepared
        signature = site.signature
        arguments: list[Value | None] = [
            parameter.default if given is None else self.evaluate(given, frame)
            for parameter, given in zip(signature.parameters, site.arguments, strict=True)
        ]
        if isinstance(callee, Fragment) and None in arguments:
            arguments = [self._default(callee, at) if value is None else value for at, value in enumerate(arguments)]
        generic = signature.default_type if node.generic is None else node.generic.text
        if generic == "?":
            generic = frame.generic
        if frame.shape is not None and node is frame.shape.call and not isinstance(callee, Fragment):
            self._declare(frame.shape, site, arguments, frame)
        return self.invoke(callee, arguments, generic if generic in PRIMITIVES else None, site, frame)

    def operate(self, name: str, node: Unary | Binary, operands: list[Value], frame: Frame) -> Value:
        operation = lookup(name, self.dialect.name)
        assert operation is not None
        nodes = (node.operand,) if isinstance(node, Unary) else (node.left, node.right)
        return self.invoke(operation, operands, None, CallSite(node, operation.signature, nodes), frame)

    def invoke(
        self, callee: Fragment | Operation, arguments: Arguments, generic: str | None, site: CallSite, frame: Frame
    ) -> Value:
        self.spend(20)
        if isinstance(callee, Fragment):
            results = self.apply_fragment(callee, _by_name(site.signature, arguments), generic, site, frame)
            return results[0] if len(results) == 1 else Group(results)
        effect = self.apply_operation(callee, arguments, generic, site, frame)
        if effect.faults:
            frame.findings += map(site.finding, _distinct(effect.faults))
        frame.needs += map(site.need, effect.demands)
        if effect.macs != 0:
            frame.macs += effect.macs
        if callee.traits.is_variable and isinstance(effect.result, Tensor):
            self._note_variable(site, arguments, effect.result, frame)
        if self.dialect.unwraps_single_results and type(effect.result) is tuple and len(effect.result) == 1:
            # Left as an array, the one result would be stacked into a tensor with one more axis.
            return effect.result[0]
        return Repeated(*effect.repeated) if effect.repeated else effect.result

    def apply_operation(
        self, operation: Operation, arguments: Arguments, generic: str | None, site: CallSite, frame: Frame
    ) -> Effect:
        self._applying.append((site, frame))
        effect = apply(operation, self.coerced(operation, arguments), generic, self)
        self._applying.pop()
        if (faults := attribute_faults(operation, arguments, self)) and not any(
            each.is_error for each in effect.faults
        ):
            return effect._replace(faults=(*effect.faults, *faults))
        return effect

    def coerced(self, operation: Operation, arguments: Arguments) -> tuple[Value | None, ...]:
        values = list(arguments)
        for position, coerce in coercers(operation, self.dialect):
            if (value := values[position]) is not None:
                values[position] = coerce(value)
        return tuple(values)

    def is_symbolic(self, extent: Dim) -> bool:
        return isinstance(extent, Poly) and not self.definitions.symbols.keys().isdisjoint(symbols_of(extent))

    def fragment(self, name: str) -> Signature | None:
        callee = self.definitions.callee(name)
        return callee.signature if isinstance(callee, Fragment) and not callee.is_broken else None

    def call_fragment(self, name: str, arguments: Mapping[str, Value]) -> dict[str, Value]:
        fragment = self.definitions.callee(name)
        assert isinstance(fragment, Fragment)
        if len(self._applying) > _DEEPEST_SCANS:
            raise LimitExceeded(f"scans nest more than {_DEEPEST_SCANS} deep")
        signature = fragment.signature
        outer, frame = self._applying[-1]
        site = CallSite(outer.node, signature, (None,) * len(signature.parameters))
        given = _by_name(signature, [arguments.get(each.name, each.default) for each in signature.parameters])
        # Only the calling rule knows how often the body runs, so it gets the body's multiply-adds and the frame none.
        macs, results = frame.macs, self.apply_fragment(fragment, given, None, site, frame)
        self.body_macs, frame.macs = frame.macs - macs, macs
        return {result.name: value for result, value in zip(signature.results, results, strict=True)}

    def submodel(self, label: str, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
        call_submodel = self.definitions.files.submodel
        if call_submodel is None:
            return None
        outputs, error = call_submodel(label, inputs)
        if error:
            site, frame = self._applying[-1]
            frame.findings.append(error._replace(at=site.spot(Place("label")) or site.head))
        return outputs

    def resource(self, label: str, key: str) -> Value:
        inventory = self.definitions.files.inventory
        return resource_value(inventory.resource(label), key) if inventory else UNKNOWN

    def _prepare(self, node: Call) -> tuple[Fragment | Operation, CallSite] | None:
        callee = self.definitions.callee(node.name.text)
        if callee is None or (isinstance(callee, Fragment) and callee.is_broken):
            return None
        given = bind(node, callee, self.definitions.dialect).values
        if len(self._sites) > _MOST_SITES:
            self._sites.clear()
        self._sites[node] = callee, CallSite(node, callee.signature, given)
        return self._sites[node]

    def _default(self, fragment: Fragment, position: int) -> Value:
        """A default that is more than a literal, such as tract's `-inf`. Its faults are reported in the header."""
        header = fragment.header.form.tree
        assert isinstance(header, Header)
        node = header.parameters[position].default
        # Nothing has checked a call in a default, and it might be that of the fragment itself.
        if node is None or any(isinstance(part, Call) for part in walk(node)):
            return UNKNOWN
        return self.evaluate(node, Frame(fragment.header, {}))

    def _declare(self, shape: DeclaredShape, site: CallSite, arguments: list[Value | None], frame: Frame) -> None:
        external = lookup("external", self.dialect.name)
        assert external is not None
        position = [parameter.name for parameter in site.signature.parameters].index("shape")
        written = external.conformers[0](self.coerced(external, [arguments[position]])[0])
        if isinstance(written, tuple):
            extents = tuple([extent if isinstance(extent, int | Poly) else UNKNOWN for extent in written])
            arguments[position] = shape.replace(extents, site, frame)
        else:
            arguments[position] = UNKNOWN

    def _note_variable(self, site: CallSite, arguments: Arguments, tensor: Tensor, frame: Frame) -> None:
        label, node = arguments[1], site.arguments[1]
        if isinstance(label, Tensor) and label.items:
            label = label.items[0]
        if isinstance(label, str) and node:
            frame.variables.append(Variable(label, Spot(node), tensor))


def _by_name(signature: Signature, arguments: Arguments) -> dict[str, Value]:
    """The arguments of a fragment. One that has no value is unknown."""
    pairs = zip(signature.parameters, arguments, strict=True)
    return {parameter.name: UNKNOWN if value is None else value for parameter, value in pairs}


def _distinct(faults: Sequence[Fault]) -> list[Fault]:
    """The first fault of each code in each place, since a window that is too large on two axes is one mistake."""
    first: dict[object, Fault] = {}
    for fault in faults:
        first.setdefault((fault.code.name, fault.at, fault.severity), fault)
    return list(first.values())
