"""The standard's rules for the header of a fragment or graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nnef_lsp._analysis.definitions.file_scope import EXTENT_TYPES, Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, missing_extension
from nnef_lsp._analysis.static.call_types import TypeChecker
from nnef_lsp._analysis.static.spelling_rules import extended_name_faults, keyword_faults
from nnef_lsp._analysis.static.types import (
    ANY,
    PRIMITIVES,
    TYPE_NAMES,
    is_mixed_tuple,
    is_nested_tensor,
    meant_type,
    understood,
)
from nnef_lsp._codes.language import DUPLICATE_NAME, INVALID_DECLARATION, MISSING_EXTENSION
from nnef_lsp._codes.shapes import UNCLEAR_STANDARD
from nnef_lsp._codes.symbols import NONSTANDARD_SYMBOL
from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax.flat import FRAGMENTS, beyond_literals
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header, ParameterNode, Type, TypeSpec, contains, type_parts


def graph_header_faults(statement: Statement, header: Header, is_empty: bool) -> Iterator[Finding]:
    yield from _common_faults(statement, header, is_empty)
    yield from _repeated_names(statement, header.parameters)
    yield from _repeated_names(statement, header.results)
    inputs = {statement.slots[parameter.name.slot] for parameter in header.parameters}
    for name in (result.name for result in header.results if statement.slots[result.name.slot] in inputs):
        yield Finding(
            UNCLEAR_STANDARD, "the Khronos parser refuses `{0}` as both an input and an output", name, (name,)
        )
    specs = [(each.type, each in header.parameters) for each in (*header.parameters, *header.results) if each.type]
    if specs:
        message = "types and sizes in the graph's header are not standard NNEF, so other tools will refuse them"
        yield Finding(NONSTANDARD_SYMBOL, message, specs[0][0])
    for spec, is_parameter in specs:
        is_tensor = spec.type.kind == "tensor" and understood(spec.type) is not ANY
        if not is_tensor and not (is_parameter and spec.type.kind in EXTENT_TYPES):
            yield Finding(INVALID_DECLARATION, "a graph takes tensors and `extent` sizes, and gives tensors", spec)


def fragment_header_faults(definitions: Definitions, fragment: Fragment, header: Header) -> Iterator[Finding]:
    statement = fragment.header
    if FRAGMENTS not in definitions.extensions and not definitions.is_library:
        yield missing_extension(MISSING_EXTENSION, "a fragment", FRAGMENTS, header.name)
    if lookup(fragment.name, definitions.dialect.name):
        message = "`{0}` is a standard operation, and the Khronos parser refuses to redefine one"
        yield Finding(UNCLEAR_STANDARD, message, header.name, (header.name,))
    yield from _common_faults(statement, header, fragment.body == () and fragment.is_closed)
    yield from _repeated_names(statement, (*header.parameters, *header.results))
    yield from _generic_faults(header)
    for each in (*header.parameters, *header.results):
        if each.type:
            yield from _type_faults(each.type)
    yield from _parameter_faults(definitions, fragment, header)
    for result in header.results:
        if result.type and not result.type.bare:
            yield from _result_faults(result.type)


def _result_faults(spec: TypeSpec) -> Iterator[Finding]:
    declared = understood(spec.type)
    if Type("tensor") in type_parts(declared):
        yield Finding(INVALID_DECLARATION, "a result needs an item type, as in `tensor<scalar>`", spec)
    elif declared is not ANY and not contains(declared, "tensor"):
        message = "the standard lets a fragment return tensors only, though the Khronos parser and tract run this"
        yield Finding(INVALID_DECLARATION, message, spec, severity="warning")


def _common_faults(statement: Statement, header: Header, is_empty: bool) -> Iterator[Finding]:
    names = [header.name, *(each.name for each in (*header.parameters, *header.results))]
    yield from keyword_faults(statement, names)
    yield from extended_name_faults(statement.form, names)
    lacks = {"parameter": not header.parameters, "result": not header.results, "statement in its body": is_empty}
    for what in (what for what, is_lacking in lacks.items() if is_lacking):
        yield Finding(SYNTAX_ERROR, f"`{{0}}` needs at least one {what}", header.name, (header.name,))


def _repeated_names(statement: Statement, parameters: Iterable[ParameterNode]) -> Iterator[Finding]:
    seen = set()
    for name in (parameter.name for parameter in parameters):
        if statement.slots[name.slot] in seen:
            yield Finding(DUPLICATE_NAME, "`{0}` is in this header twice", name, (name,))
        seen.add(statement.slots[name.slot])


def _generic_faults(header: Header) -> Iterator[Finding]:
    users = [each.type for each in (*header.parameters, *header.results) if each.type and contains(each.type.type, "?")]
    if users and not header.generic:
        yield Finding(INVALID_DECLARATION, "`?` needs a generic fragment: write `<?>` after its name", users[0])
    if header.generic and not users:
        yield Finding(
            INVALID_DECLARATION, "the fragment is generic, but no parameter or result has `?`", header.generic
        )
    if header.default_type and header.default_type.text not in TYPE_NAMES:
        yield Finding(INVALID_DECLARATION, f"the default has to be one of {', '.join(TYPE_NAMES)}", header.default_type)


def _type_faults(spec: TypeSpec) -> Iterator[Finding]:
    for part in type_parts(spec.type):
        if is_nested_tensor(part):
            yield Finding(INVALID_DECLARATION, f"the items of a tensor are one of {', '.join(TYPE_NAMES)}", spec)
            return
        if part.kind not in (*PRIMITIVES, "tensor", "array", "tuple"):
            meant = meant_type(part.kind)
            advice = (
                f"did you mean `{meant}`?" if meant else f"the types are {', '.join(TYPE_NAMES)} and tensors of them"
            )
            mended = meant and str(spec.type).replace(part.kind, meant)
            yield Finding(INVALID_DECLARATION, f"there is no type `{part.kind}`", spec, help=advice, replacement=mended)
            return
        if is_mixed_tuple(part):
            yield Finding(INVALID_DECLARATION, "a tuple holds tensors or attributes, not both", spec)
            return
    if spec.bare:
        yield Finding(INVALID_DECLARATION, "`tensor` needs its brackets: `tensor<scalar>`, or `tensor<>` for any", spec)


def _parameter_faults(definitions: Definitions, fragment: Fragment, header: Header) -> Iterator[Finding]:
    attribute = None
    for parameter in header.parameters:
        declared = understood(parameter.type.type) if parameter.type else ANY
        if contains(declared, "tensor") and attribute:
            message = "tensors come before attributes, so `{0}` cannot follow `{1}`"
            yield Finding(INVALID_DECLARATION, message, parameter.name, (parameter.name, attribute))
        elif declared is not ANY and not contains(declared, "tensor"):
            attribute = parameter.name
        if parameter.default and (beyond := beyond_literals(parameter.default)):
            yield Finding(INVALID_DECLARATION, "a default is made of literals only", beyond)
        elif parameter.default:
            checker = TypeChecker(definitions, fragment.header, {}, fragment)
            subject = f"`{fragment.header.slots[parameter.name.slot]}`"
            checker.expect(parameter.default, checker.infer(parameter.default), declared, subject)
            yield from checker.findings
