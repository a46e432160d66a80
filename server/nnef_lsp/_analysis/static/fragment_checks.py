"""The static check of a fragment, whether or not anything calls it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.form_summary import target_nodes
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.static.call_types import TypeChecker
from nnef_lsp._analysis.static.headers import fragment_header_faults
from nnef_lsp._analysis.static.name_check import Checked, NameChecker
from nnef_lsp._analysis.static.spelling_rules import keyword_faults
from nnef_lsp._analysis.static.types import ANY, understood
from nnef_lsp._codes.language import DUPLICATE_NAME, UNASSIGNED_RESULT, UNUSED_PARAMETER, UNUSED_TENSOR
from nnef_lsp._ops.signature import Signature
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Header, Name, Type


class FragmentReport(NamedTuple):
    """The result of the static check of one fragment."""

    findings: tuple[Placed, ...]
    sound: tuple[bool, ...]
    """For each statement of the body, whether it can be evaluated."""
    types: dict[str, Type]
    """The type of each name that the body can read or assigns."""


def check_assignment(
    definitions: Definitions, statement: Statement, types: Mapping[str, Type], fragment: Fragment | None
) -> Checked:
    """The dialect's static check of one statement. `types` has the names that the statement can read."""
    tree = statement.form.tree
    if not isinstance(tree, Assignment):
        return Checked((), False, (ANY,) * len(statement.form.targets))
    checker = TypeChecker if definitions.dialect.checks_statically else NameChecker
    return checker(definitions, statement, types, fragment).check(tree)


class FragmentChecks:
    """Checks each fragment when it is first asked about, and remembers the report."""

    def __init__(self, definitions: Definitions, kept: Mapping[Fragment, FragmentReport]) -> None:
        self.definitions = definitions
        self.reports = dict(kept)

    def of(self, fragment: Fragment) -> FragmentReport:
        if fragment not in self.reports:
            self.reports[fragment] = self._check(fragment)
        return self.reports[fragment]

    def _check(self, fragment: Fragment) -> FragmentReport:
        header, body = fragment.header.form.tree, fragment.body or ()
        if not isinstance(header, Header):
            return FragmentReport((), (False,) * len(body), {})
        dialect = self.definitions.dialect
        types = dict.fromkeys(self.definitions.globals, ANY) | _parameter_types(fragment, header)
        on_header: list[Finding] = []
        if dialect.checks_statically:
            on_header += fragment_header_faults(self.definitions, fragment, header)
        findings, sound = list(fragment.contract.problems if fragment.contract else ()), []
        for statement in body:
            checked = check_assignment(self.definitions, statement, types, fragment)
            found, is_sound = list(checked.findings), checked.is_sound
            for target, assigned in zip(target_nodes(statement), checked.types, strict=False):
                name = statement.slots[target.slot]
                if name in types and not dialect.last_assignment_wins:
                    found += _reassignment_faults(fragment.signature, name, target)
                    is_sound, assigned = False, ANY
                types[name] = assigned
            if dialect.checks_statically:
                found += keyword_faults(statement, target_nodes(statement))
            if statement.form.tree is None:
                types.update(dict.fromkeys(statement.assigned_names, ANY))
            findings += [Placed(statement, finding) for finding in found]
            sound.append(is_sound)
        # The standard's rules for headers report an empty body, and its unassigned results would repeat that.
        if fragment.is_closed and (body or not dialect.checks_statically):
            on_header += _header_lints(fragment, header, set(types))
            findings += _unused_locals(fragment)
        return FragmentReport((*(Placed(fragment.header, each) for each in on_header), *findings), tuple(sound), types)


def _parameter_types(fragment: Fragment, header: Header) -> dict[str, Type]:
    """The types of the parameters. A `tensor` without brackets, which the header's check reports, fits anywhere."""
    written = zip(fragment.signature.parameters, header.parameters, strict=True)
    return {each.name: ANY if node.type and node.type.bare else understood(each.type) for each, node in written}


def _reassignment_faults(signature: Signature, name: str, target: Name) -> Iterator[Finding]:
    if all(parameter.name != name for parameter in signature.parameters):
        yield Finding(DUPLICATE_NAME, "`{0}` is already assigned", target, (target,))
    # A parameter that is also a result is reported in the header.
    elif all(result.name != name for result in signature.results):
        yield Finding(DUPLICATE_NAME, "`{0}` is a parameter, which cannot be assigned", target, (target,))


def _header_lints(fragment: Fragment, header: Header, defined: set[str]) -> Iterator[Finding]:
    slots = fragment.header.slots
    is_whole = not any(statement.problem for statement in fragment.statements)
    for result in header.results:
        if slots[result.name.slot] not in defined and is_whole:
            yield Finding(UNASSIGNED_RESULT, "the body never assigns the result `{0}`", result.name, (result.name,))
    for parameter in header.parameters:
        if slots[parameter.name.slot] not in fragment.reads:
            yield Finding(UNUSED_PARAMETER, "the body never reads `{0}`", parameter.name, (parameter.name,))


def _unused_locals(fragment: Fragment) -> Iterator[Placed]:
    used = fragment.reads | {result.name for result in fragment.signature.results}
    for statement in fragment.body or ():
        targets = target_nodes(statement)
        if targets and used.isdisjoint(statement.assigned_names):
            yield Placed(statement, Finding(UNUSED_TENSOR, "nothing reads `{0}`", targets[0], (targets[0],)))
