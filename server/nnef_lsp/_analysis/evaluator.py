"""Evaluates calls: an operation by its rule, and a fragment by its body and its contract."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nnef_lsp._analysis.assertions import assert_results, assert_shapes
from nnef_lsp._analysis.binding import bind
from nnef_lsp._analysis.coercion import cast, coercers
from nnef_lsp._analysis.contracts import admit, matcher_for
from nnef_lsp._analysis.definitions import Definitions
from nnef_lsp._analysis.diagnostics import Extent, Finding, Need, Placed, Spot, has_error
from nnef_lsp._analysis.expressions import MOST_WORK, ExpressionEvaluator, Repeated
from nnef_lsp._analysis.fragment_checks import FragmentChecks
from nnef_lsp._analysis.fragments import Fragment
from nnef_lsp._analysis.frames import Frame, Site
from nnef_lsp._analysis.operators import Invalid, LimitExceeded
from nnef_lsp._analysis.patterns import Matcher
from nnef_lsp._analysis.resources import resource_value
from nnef_lsp._analysis.state import Variable
from nnef_lsp._analysis.types import PRIMITIVES, generic_candidates, type_of
from nnef_lsp._codes.symbols import BROKEN_CONTRACT
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, TooComplex
from nnef_lsp._ops.effect import Effect, Place
from nnef_lsp._ops.registry import Operation, apply, lookup
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.comments import FormulaError
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Binary, Call, Group, Unary

DEEPEST_CALLS = 20_000
_DEEPEST_SCANS = 20
"""A `scan` reaches its body through its rule, which takes room on the C stack."""
_MOST_FINDINGS = 4
_MOST_EXPANSIONS = 50_000


class Expansion(NamedTuple):
    """What a fragment's body comes to for some arguments."""

    names: dict[str, Value]
    findings: tuple[Placed, ...]
    needs: tuple[tuple[Statement, Need], ...]
    macs: Dim


class Evaluator(ExpressionEvaluator):
    explain = False

    def __init__(self, definitions: Definitions, checks: FragmentChecks, facts: Facts | None = None) -> None:
        super().__init__(definitions, facts or definitions.rule_facts)
        self.dialect = definitions.dialect.name
        self.checks = checks
        self.expansions: dict[tuple[object, ...], Expansion] = {}
        self.budget = MOST_WORK
        self._sites: dict[Call, tuple[Fragment | Operation, Site]] = {}
        self._open: set[tuple[object, ...]] = set()
        self._applying: list[tuple[Site, Frame]] = []

    def run(self, assignment: Assignment, frame: Frame) -> tuple[Value, ...]:
        """Evaluates a statement that no other calls, within the limits."""
        self.work_left = self.budget
        try:
            return self.assign(assignment, frame)
        except (LimitExceeded, RecursionError) as error:
            message = str(error) if isinstance(error, LimitExceeded) else "this nests deeper than the limit allows"
            self._open.clear()
            self._applying.clear()
            if self.work_left < self.budget * 0.99:
                # So that a file of many such statements is still refused quickly.
                self.budget = max(self.budget // 4, MOST_WORK // 2000)
            frame.findings[:] = [Finding(LIMIT_EXCEEDED, message, assignment.value)]
            frame.needs.clear()
            frame.macs = UNKNOWN
            return (UNKNOWN,) * len(frame.statement.form.targets)

    def call(self, node: Call, frame: Frame) -> Value:
        prepared = self._sites.get(node) or self._prepare(node)
        if prepared is None:
            return UNKNOWN
        callee, site = prepared
        signature = site.signature
        arguments = [
            parameter.default if given is None else self.evaluate(given, frame)
            for parameter, given in zip(signature.parameters, site.arguments, strict=True)
        ]
        generic = signature.default_type if node.generic is None else node.generic.text
        if generic == "?":
            generic = frame.generic
        if frame.shape is not None and not isinstance(callee, Fragment):
            self._declare(site, arguments, frame)
        return self.invoke(callee, arguments, generic if generic in PRIMITIVES else None, site, frame)

    def operate(self, name: str, node: Unary | Binary, operands: list[Value], frame: Frame) -> Value:
        operation = lookup(name, self.dialect)
        assert operation is not None
        nodes = (node.operand,) if isinstance(node, Unary) else (node.left, node.right)
        return self.invoke(operation, operands, None, Site(node, operation.signature, nodes), frame)

    def invoke(
        self, callee: Fragment | Operation, arguments: list[Value], generic: str | None, site: Site, frame: Frame
    ) -> Value:
        self.spend(20)
        if isinstance(callee, Fragment):
            names = [parameter.name for parameter in site.signature.parameters]
            results = self._call_fragment(callee, dict(zip(names, arguments, strict=True)), generic, site, frame)
            return results[0] if len(results) == 1 else Group(results)
        effect = self.apply_operation(callee, arguments, generic, site, frame)
        if effect.faults:
            frame.findings += map(site.finding, effect.faults)
        frame.needs += map(site.need, effect.demands)
        if effect.macs != 0:
            frame.macs += effect.macs
        if callee.name == "variable":
            self._note_variable(site, arguments, effect.result, frame)
        if not self.typed and type(effect.result) is tuple and len(effect.result) == 1:
            # To tract, a list of one result is that result, and no array to be stacked.
            return effect.result[0]
        return Repeated(*effect.repeated) if effect.repeated else effect.result

    def apply_operation(
        self, operation: Operation, arguments: list[Value], generic: str | None, site: Site, frame: Frame
    ) -> Effect:
        self._applying.append((site, frame))
        effect = apply(operation, self.coerced(operation, arguments), generic, self)
        self._applying.pop()
        return effect

    def coerced(self, operation: Operation, arguments: Sequence[Value]) -> tuple[Value, ...]:
        values = list(arguments)
        for position, coerce in coercers(operation, self.typed):
            if values[position] is not None:
                values[position] = coerce(values[position])
        return tuple(values)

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
        site = Site(outer.node, signature, (None,) * len(signature.parameters))
        given = {
            each.name: arguments.get(each.name, UNKNOWN if each.required else each.default)
            for each in signature.parameters
        }
        # The rule knows how often the body runs; this does not.
        macs, results = frame.macs, self._call_fragment(fragment, given, None, site, frame)
        self.body_macs, frame.macs = frame.macs - macs, macs
        return {result.name: value for result, value in zip(signature.results, results, strict=True)}

    body_macs: Dim = 0
    """The multiply-adds of the body that `call_fragment` last evaluated."""

    def submodel(self, label: str, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
        outputs_of = self.definitions.files.submodel
        return outputs_of(label, inputs) if outputs_of else None

    def resource(self, label: str, key: str) -> Value:
        inventory = self.definitions.files.inventory
        return resource_value(inventory.resource(label), key) if inventory else UNKNOWN

    def expand(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        # 1, 1.0 and true are equal as keys, and tract's dialect has no static type to tell them apart.
        key = (fragment, generic, *arguments.values(), *map(type, arguments.values()))
        if (known := self.expansions.get(key)) is None:
            if key in self._open:
                raise Invalid(f"`{fragment.name}` calls itself with the same arguments, without end")
            self._open.add(key)
            known = self.run_body(fragment, arguments, generic, matcher)
            self._open.discard(key)
            if len(self.expansions) >= _MOST_EXPANSIONS:
                self.expansions.clear()
            self.expansions[key] = known
        return known

    def run_body(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        if len(self._open) > DEEPEST_CALLS:
            raise LimitExceeded(f"fragments call one another more than {DEEPEST_CALLS:,} deep")
        self.spend(sum([len(value) // 8 for value in arguments.values() if isinstance(value, tuple)]))
        names = dict(arguments)
        results = {result.name: result for result in fragment.signature.results}
        frames = []
        for statement, is_sound in zip(fragment.body or (), self.checks.of(fragment).sound, strict=True):
            self.spend(10)
            frames.append(frame := Frame(statement, names, generic))
            tree, targets = statement.form.tree, statement.form.targets
            values = (
                self.assign(tree, frame) if is_sound and isinstance(tree, Assignment) else (UNKNOWN,) * len(targets)
            )
            assigned = [statement.slots[slot] for slot in targets]
            for name, value in zip(assigned, values, strict=True):
                names[name] = self._as_declared(value, results[name], generic) if name in results else value
            if "#:" in statement.text:
                assert_shapes(frame, {name: names[name] for name in assigned}, matcher)
        if fragment.contract:
            frames.append(frame := Frame(fragment.header, names))
            assert_results(frame, fragment.contract, matcher)
        return self._gathered(names, frames)

    def _gathered(self, names: dict[str, Value], frames: list[Frame]) -> Expansion:
        found = dict.fromkeys([Placed(frame.statement, each) for frame in frames for each in frame.findings])
        findings = sorted(found, key=lambda placed: placed.finding.level != "error")[:_MOST_FINDINGS]
        needs: dict[Condition, tuple[Statement, Need]] = {}
        for frame in frames:
            for need in frame.needs:
                needs.setdefault(need.condition, (frame.statement, need))
        self.spend(4 * len(needs))
        return Expansion(names, tuple(findings), tuple(needs.values()), _total([frame.macs for frame in frames]))

    def _call_fragment(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, site: Site, frame: Frame
    ) -> list[Value]:
        signature, contract = fragment.signature, fragment.contract
        if signature.generic and generic is None:
            generic = _deduced(signature, arguments)
        if self.typed:
            arguments = {
                each.name: cast(arguments[each.name], each.type, self.to_tensor) for each in signature.parameters
            }
        matcher = matcher_for(self.facts, arguments, signature)
        is_admitted = contract is None or self._admit(fragment, arguments, matcher, site, frame)
        names: Mapping[str, Value] = {}
        if fragment.body is not None and is_admitted:
            expansion = self.expand(fragment, arguments, generic, matcher)
            self._adopt(expansion, fragment, site, frame)
            is_admitted = not has_error([placed.finding for placed in expansion.findings])
            names = expansion.names if is_admitted else {}
        results = []
        for result in signature.results:
            value = self._as_declared(names.get(result.name, UNKNOWN), result, generic)
            is_unknown = value is UNKNOWN or (isinstance(value, Tensor) and value.shape is None)
            if is_unknown and is_admitted and contract and result.name in contract.results:
                value = Tensor(_item_type(result, generic), _promised(matcher, fragment, result.name))
            results.append(value)
        return results

    def _admit(
        self, fragment: Fragment, arguments: dict[str, Value], matcher: Matcher, site: Site, frame: Frame
    ) -> bool:
        assert fragment.contract is not None
        opening = f"this call breaks the contract of `{fragment.name}`: "
        try:
            breaches = list(admit(fragment.contract, fragment.header, matcher, arguments))
        except FormulaError as error:
            frame.findings.append(Finding(BROKEN_CONTRACT, f"{opening}in it, {error.message}", site.head))
            return False
        for breach in breaches:
            spot, found = site.spot(Place(breach.parameter or "")), breach.comparison
            subjects = (spot or breach.parameter or "",)
            sides = (Extent(spot, found.axis, found.actual),) if spot and found and found.axis is not None else ()
            finding = Finding(BROKEN_CONTRACT, opening + breach.message, spot or site.head, subjects, sides=sides)
            compared = (found.actual, found.wanted) if found and sides else ()
            if not frame.demand(
                self.facts, breach.condition, finding._replace(related=(breach.source,)), "fit", compared
            ):
                return False
        return True

    def _adopt(self, expansion: Expansion, fragment: Fragment, site: Site, frame: Frame) -> None:
        """Shows at the call what was found in the body."""

        def at_call(placed: Placed) -> Finding:
            inner = placed.finding.inner or placed
            return Finding(
                inner.finding.code, f"in `{fragment.name}`", site.head, severity=inner.finding.severity, inner=inner
            )

        frame.findings += map(at_call, expansion.findings)
        for statement, need in expansion.needs:
            frame.needs.append(need._replace(finding=at_call(Placed(statement, need.finding))))
        frame.macs = _total([frame.macs, expansion.macs])

    def _as_declared(self, value: Value, result: Parameter, generic: str | None) -> Value:
        if not self.typed:
            return value
        if value is UNKNOWN and result.type.kind == "tensor":
            return Tensor(_item_type(result, generic), None)
        return cast(value, result.type, self.to_tensor)

    def _prepare(self, node: Call) -> tuple[Fragment | Operation, Site] | None:
        callee = self.definitions.callee(node.name.text)
        if callee is None or (isinstance(callee, Fragment) and callee.is_broken):
            return None
        given = bind(node, callee, self.definitions.dialect).values
        if len(self._sites) > 8192:
            self._sites.clear()
        self._sites[node] = callee, Site(node, callee.signature, given)
        return self._sites[node]

    def _declare(self, site: Site, arguments: list[Value], frame: Frame) -> None:
        assert frame.shape is not None
        if site.node is frame.shape.call:
            position = [parameter.name for parameter in site.signature.parameters].index("shape")
            written = self.coerced_shape(arguments[position])
            arguments[position] = frame.shape.replace(written, site, frame)

    def coerced_shape(self, written: Value) -> Value:
        external = lookup("external", self.dialect)
        assert external is not None
        return self.coerced(external, [written])[0]

    def _note_variable(self, site: Site, arguments: list[Value], tensor: Tensor, frame: Frame) -> None:
        label, node = arguments[1], site.arguments[1]
        if isinstance(label, Tensor) and label.items:
            label = label.items[0]
        if isinstance(label, str) and node:
            frame.variables.append(Variable(label, Spot(node), tensor))


def _total(counts: list[Dim]) -> Dim:
    try:
        return sum(counts, 0)
    except TooComplex:
        return UNKNOWN


def _promised(matcher: Matcher, fragment: Fragment, name: str) -> Shape | None:
    assert fragment.contract is not None
    try:
        return matcher.shape(fragment.contract.results[name])
    except FormulaError:
        return None


def _item_type(declared: Parameter, generic: str | None) -> str | None:
    name = declared.type.items[0].kind if declared.type.items else None
    return generic if name == "?" else name if name in PRIMITIVES else None


def _deduced(signature: Signature, arguments: Mapping[str, Value]) -> str | None:
    for parameter in signature.parameters:
        value, declared = arguments[parameter.name], parameter.type
        while isinstance(value, tuple) and value and declared.kind == "array":
            value, declared = value[0], declared.items[0]
        for candidate in generic_candidates(type_of(value), declared):
            if candidate.kind in PRIMITIVES:
                return candidate.kind
    return None
