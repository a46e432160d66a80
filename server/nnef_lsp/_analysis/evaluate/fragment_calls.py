"""Evaluates the call of a fragment, by its body and its contract."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, Need, Placed, has_error
from nnef_lsp._analysis.evaluate.assertions import assert_results, assert_shapes
from nnef_lsp._analysis.evaluate.coercion import cast
from nnef_lsp._analysis.evaluate.contract_checks import admit, completed, matcher_for
from nnef_lsp._analysis.evaluate.expressions import ExpressionEvaluator
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.operators import Invalid, LimitExceeded
from nnef_lsp._analysis.evaluate.origins import traced_in_body
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.type_origins import types_traced_in_body
from nnef_lsp._analysis.limits import bounded_total
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._analysis.static.types import PRIMITIVES, generic_candidates, type_of
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import Tensor, Value, shape_of
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Type

DEEPEST_CALLS = 20_000
_MOST_FINDINGS = 4
_MOST_EXPANSIONS = 50_000


class Expansion(NamedTuple):
    """The result of evaluating a fragment's body for some arguments."""

    names: dict[str, Value]
    findings: tuple[Placed, ...]
    needs: tuple[tuple[Statement, Need], ...]
    macs: Dim


class FragmentEvaluator(ExpressionEvaluator, ABC):
    """Adds calls of fragments to the evaluation of expressions. It evaluates a body once for equal arguments."""

    def __init__(self, definitions: Definitions, checks: FragmentChecks, facts: Facts) -> None:
        super().__init__(definitions, facts)
        self.checks = checks
        self.expansions: dict[tuple[object, ...], Expansion] = {}
        self._open: set[tuple[object, ...]] = set()
        """The keys of the expansions that are under way."""

    def arguments_key(self, arguments: Mapping[str, Value]) -> tuple[object, ...]:
        """Calls with equal keys share an expansion. Python takes 1, 1.0 and true for equal, so the types count too."""
        return (*arguments.values(), *map(type, arguments.values()))

    def expand(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        key = (fragment, generic, *self.arguments_key(arguments))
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
            tree, assigned = statement.form.tree, statement.assigned_names
            values: tuple[Value, ...] = (UNKNOWN,) * len(assigned)
            if is_sound and isinstance(tree, Assignment):
                values = self.assign(tree, frame)
            for name, value in zip(assigned, values, strict=True):
                names[name] = self._as_declared(value, results[name], generic) if name in results else value
            if "#:" in statement.text:
                assert_shapes(frame, {name: names[name] for name in assigned}, matcher)
        if fragment.contract:
            frames.append(frame := Frame(fragment.header, names))
            assert_results(frame, fragment.contract, matcher)
        return self._gathered(names, frames)

    def _gathered(self, names: dict[str, Value], frames: list[Frame]) -> Expansion:
        # A statement that lacks its `;` is still being typed, so its faults are not reported at the fragment's calls.
        finished = [frame for frame in frames if frame.statement.problem is None]
        found = dict.fromkeys([Placed(frame.statement, each) for frame in finished for each in frame.findings])
        findings = sorted(found, key=_least_grave_last)[:_MOST_FINDINGS]
        needs: dict[Condition, tuple[Statement, Need]] = {}
        for frame in finished:
            for need in frame.needs:
                needs.setdefault(need.condition, (frame.statement, need))
        self.spend(4 * len(needs))
        return Expansion(names, tuple(findings), tuple(needs.values()), bounded_total([frame.macs for frame in frames]))

    def apply_fragment(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, site: CallSite, frame: Frame
    ) -> list[Value]:
        signature, contract = fragment.signature, fragment.contract
        if signature.generic and generic is None:
            generic = _deduced(signature, arguments)
        if self.dialect.casts_to_declared_types:
            arguments = {
                each.name: cast(arguments[each.name], each.type, self.to_tensor) for each in signature.parameters
            }
        matcher = matcher_for(self.facts, arguments, signature)
        is_admitted = admit(fragment, arguments, matcher, site, frame)
        names: Mapping[str, Value] = {}
        if fragment.body is not None and is_admitted:
            expansion = self.expand(fragment, arguments, generic, matcher)
            self._adopt(expansion, fragment, site, frame)
            is_admitted = not has_error([placed.finding for placed in expansion.findings])
            names = expansion.names if is_admitted else {}
        results = []
        for result in signature.results:
            value = self._as_declared(names.get(result.name, UNKNOWN), result, generic)
            shape = shape_of(value)
            is_incomplete = value is UNKNOWN or (isinstance(value, Tensor) and (shape is None or UNKNOWN in shape))
            if is_incomplete and is_admitted and contract and result.name in contract.results:
                promised = matcher.shape(contract.results[result.name])
                dtype = value.dtype if isinstance(value, Tensor) else None
                value = Tensor(_item_type(result, generic), completed(shape, promised), dtype)
            results.append(value)
        return results

    def _adopt(self, expansion: Expansion, fragment: Fragment, site: CallSite, frame: Frame) -> None:
        """Reports the findings and demands of a body at the call, and adds the body's multiply-adds."""

        def at_call(placed: Placed) -> Finding:
            inner = placed.finding.inner or placed
            sides, related = traced_in_body(fragment, expansion.names, placed, self.definitions.dialect, site)
            typed, casts, type_origins = types_traced_in_body(fragment, expansion.names, placed, site)
            related += type_origins
            if placed.finding.inner:
                related = (*placed.finding.related, *related)[:_MOST_FINDINGS]
            finding = Finding(inner.finding.code, f"in `{fragment.name}`", site.head, severity=inner.finding.severity)
            finding = finding._replace(typed=typed, casts=casts)
            return finding._replace(inner=inner, sides=sides, related=related, refused_by=inner.finding.refused_by)

        frame.findings += [at_call(placed) for placed in expansion.findings if _counts(fragment, placed)]
        for statement, need in expansion.needs:
            frame.needs.append(need._replace(finding=at_call(Placed(statement, need.finding))))
        frame.macs = bounded_total([frame.macs, expansion.macs])

    def _as_declared(self, value: Value, result: Parameter, generic: str | None) -> Value:
        if not self.dialect.casts_to_declared_types:
            return value
        if value is UNKNOWN and result.type.kind == "tensor":
            return Tensor(_item_type(result, generic), None)
        return cast(value, result.type, self.to_tensor)


def _least_grave_last(placed: Placed) -> tuple[bool, bool]:
    return placed.finding.level != "error", placed.finding.code is NEEDS_NEWER_TRACT


def _counts(fragment: Fragment, placed: Placed) -> bool:
    """False for a fault that tract meets only when it runs the statement, if no result needs that."""
    if not placed.finding.awaits_need:
        return True
    body = fragment.body or ()
    reached = set(placed.statement.assigned_names)
    for statement in body[body.index(placed.statement) + 1 :]:
        if not reached.isdisjoint(statement.read_names):
            reached.update(statement.assigned_names)
    return any(result.name in reached for result in fragment.signature.results)


def _item_type(declared: Parameter, generic: str | None) -> str | None:
    name = declared.type.items[0].kind if declared.type.items else None
    return generic if name == "?" else name if name in PRIMITIVES else None


def _deduced(signature: Signature, arguments: Mapping[str, Value]) -> str | None:
    candidates = (found for each in signature.parameters for found in _candidates(arguments[each.name], each.type))
    return next((found.kind for found in candidates if found.kind in PRIMITIVES), None)


def _candidates(value: Value, declared: Type) -> Iterator[Type]:
    if isinstance(value, tuple) and declared.kind in ("array", "tuple"):
        # The items of an array have one type, so the first speaks for all.
        for item, declared_item in zip(value, declared.items, strict=False):
            yield from _candidates(item, declared_item)
    else:
        yield from generic_candidates(type_of(value), declared)
