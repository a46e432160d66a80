"""Checks that the names and calls of one assignment resolve. Every dialect needs this."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, has_error
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.tract.findings import call_refusals, gap_finding, missing_registry
from nnef_lsp._analysis.static.tract.syntax import missing_body, target_gap, tract_gap
from nnef_lsp._analysis.static.types import ANY
from nnef_lsp._codes.language import UNDEFINED_NAME, UNKNOWN_OPERATION
from nnef_lsp._codes.shapes import DEPRECATED
from nnef_lsp._ops.registry import Operation, lookup, operation_names
from nnef_lsp._ops.releases import RELEASES
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import BUILTINS, Assignment, Call, Comprehension, Name, Node, Type, children, iterator_names
from nnef_lsp._wording import did_you_mean


class Checked(NamedTuple):
    """The result of the static check of one assignment."""

    findings: tuple[Finding, ...]
    is_sound: bool
    """Whether it can be evaluated. Some errors, such as a missing extension, leave its meaning plain."""
    types: tuple[Type, ...]
    """The types of the names that it assigns."""


class NameChecker:
    """Resolves the names and calls of one assignment, and matches the arguments with their parameters.

    In a dialect without static types this is the whole check, and `check` also reports the syntax that tract lacks.
    `TypeChecker` builds on the resolving, and adds the standard's types.
    """

    implied = 0
    """How many leading parameters of a call take no argument."""

    def __init__(
        self, definitions: Definitions, statement: Statement, types: Mapping[str, Type], fragment: Fragment | None
    ) -> None:
        self.definitions = definitions
        self.statement = statement
        self.types = types
        self.fragment = fragment
        self.findings: list[Finding] = []
        self.is_sound = True

    def check(self, assignment: Assignment) -> Checked:
        self._visit(assignment.value, frozenset(), None)
        if gap := target_gap(assignment):
            self.findings.append(gap_finding(gap))
        return Checked(tuple(self.findings), self.is_sound, (ANY,) * len(self.statement.form.targets))

    def fail(self, finding: Finding) -> Type:
        """Reports a fault that keeps the statement from being evaluated, and gives the type to go on with."""
        self.findings.append(finding)
        self.is_sound = False
        return ANY

    def undefined(self, name: Name) -> Type:
        return self.fail(Finding(UNDEFINED_NAME, "`{0}` is not defined", name, (name,)))

    def resolve(self, call: Call) -> Fragment | Operation | None:
        """Checks a call and returns what it calls. None if that is unknown, or is a fragment with a broken header."""
        definitions = self.definitions
        callee = definitions.callee(call.name.text)
        if callee is None:
            self._unknown_operation(call)
            return None
        if isinstance(callee, Operation):
            self._check_operation(call, callee)
        elif callee.is_broken:
            self.is_sound = False
            return None
        elif callee.body is None and not definitions.dialect.has_whole_standard and not self._may_be_built_in(callee):
            self.findings.append(gap_finding(missing_body(callee.name), call.name))
        findings = bind(call, callee, definitions.dialect, self.implied).findings
        self.findings += findings
        self.is_sound &= not has_error(findings)
        return callee

    def _may_be_built_in(self, declared: Fragment) -> bool:
        """Whether tract or an application may have an operation for a fragment that has no body."""
        definitions, name = self.definitions, declared.name
        is_foreign = name.startswith("tract_") or definitions.has_foreign_registry or definitions.is_library
        return is_foreign or lookup(name, definitions.dialect.name) is not None

    def _check_operation(self, call: Call, callee: Operation) -> None:
        definitions = self.definitions
        if callee.registry and callee.registry not in definitions.registries and not definitions.is_library:
            self.findings.append(missing_registry(call, callee, definitions.registries))
        elif callee.deprecated and definitions.dialect.checks_statically:
            message = f"`{callee.name}` is deprecated"
            self.findings.append(Finding(DEPRECATED, message, call.name, help=callee.deprecated))
        if not definitions.dialect.has_whole_standard:
            self.findings += call_refusals(call, callee)

    def _unknown_operation(self, call: Call) -> None:
        definitions, name = self.definitions, call.name.text
        meant = _closest_operation(name, definitions.dialect.name, tuple(definitions.fragments))
        advice = f"did you mean `{meant}`?" if meant else ""
        finding = Finding(
            UNKNOWN_OPERATION, f"there is no operation `{name}`", call.name, help=advice, replacement=meant
        )
        if definitions.dialect.has_registries and (name.startswith("tract_") or definitions.has_foreign_registry):
            message = f"`{name}` is not an operation that we know, so the shape of its result is unknown"
            # We know all the operations of each release, so only an application's own registry can have this one.
            refusing = () if definitions.has_foreign_registry or definitions.is_library else RELEASES
            finding = finding._replace(message=message, severity="warning", refused_by=refusing)
        self.fail(finding)

    def _visit(self, node: Node, iterators: frozenset[str], symbols_of: str | None) -> None:
        """`symbols_of` names the operation whose argument this is, if that makes a symbol of an unbound name."""
        if isinstance(node, Name):
            name = self.statement.slots[node.slot]
            if name in self.types or name in iterators:
                return
            if symbols_of is None:
                self.undefined(node)
            elif symbols_of == "slice":
                message = "`{0}` is not defined, so tract takes it for a new symbol"
                self.findings.append(Finding(UNDEFINED_NAME, message, node, (node,), severity="warning"))
        elif isinstance(node, Call) and (node.name.text not in BUILTINS or self.definitions.callee(node.name.text)):
            self._visit_call(node, iterators)
        else:
            if not self.definitions.dialect.has_whole_standard and (gap := tract_gap(node, self.statement)):
                self.findings.append(gap_finding(gap))
            if isinstance(node, Comprehension):
                iterators |= {self.statement.slots[name.slot] for name in iterator_names(node)}
            for child in children(node):
                self._visit(child, iterators, symbols_of)

    def _visit_call(self, call: Call, iterators: frozenset[str]) -> None:
        callee = self.resolve(call)
        if callee is None:
            return
        dialect = self.definitions.dialect
        implicit = callee.traits.symbol_parameters if isinstance(callee, Operation) else ()
        # tract never looks at an argument that no parameter takes.
        arguments = bind(call, callee, dialect, self.implied).arguments
        for parameter, argument in zip(callee.signature.parameters, arguments, strict=True):
            if argument:
                self._visit(argument.value, iterators, callee.name if parameter.name in implicit else None)


@lru_cache(maxsize=256)
def _closest_operation(name: str, dialect: str, fragments: tuple[str, ...]) -> str | None:
    return did_you_mean(name, (*operation_names(dialect), *fragments))
