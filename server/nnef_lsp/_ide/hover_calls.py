"""Hover on an operation, an operator and an argument."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Fragment
from nnef_lsp._analysis.replay import TracedCall, calls_in, scopes_of
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ide.arguments import written_arguments
from nnef_lsp._ide.cursor import Cursor, innermost_call, nodes_at
from nnef_lsp._ide.fragments import fragment_around
from nnef_lsp._ide.glossary import documented
from nnef_lsp._ide.hover_tensors import cost_text, local_text
from nnef_lsp._ide.markdown import block, code, paragraphs
from nnef_lsp._ide.wording import parameter_text, signature_text
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._ops.registry import Operation, lookup
from nnef_lsp._ops.releases import (
    ADDED_IN,
    EARLIER_REGISTRY,
    REGISTRY_CHANGE,
    RELEASES,
    REMOVED_IN,
    before,
    tract_named,
)
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Argument, Assignment, Binary, Call, Literal, Node, Unary, Word

_RULE = "---"


def _nodes(analysis: Analysis, offset: int) -> tuple[int, Statement, list[Node]]:
    index = analysis.document.index_at(offset)
    statement = analysis.document.statements[index]
    return index, statement, nodes_at(statement, offset - analysis.document.start(index))


def _info(analysis: Analysis, index: int, node: Node | None) -> TracedCall | None:
    if node is None or _assigns_a_name_again(analysis, index):
        return None
    return next((info for info in calls_in(analysis, index) if info.node is node), None)


def _assigns_a_name_again(analysis: Analysis, index: int) -> bool:
    """Whether a statement of a fragment reads a name that is assigned again later. Only final values are known."""
    fragment, statement = fragment_around(analysis, index), analysis.document.statements[index]
    if fragment is None or statement not in fragment.statements:
        return False
    later = fragment.statements[fragment.statements.index(statement) :]
    assigned = {name for each in later for name in each.assigned_names}
    return not assigned.isdisjoint(statement.read_names)


def _here(analysis: Analysis, index: int) -> str:
    fragment = fragment_around(analysis, index)
    return "At the fragment's first call" if fragment and len(scopes_of(analysis, fragment.name)) > 1 else "Here"


def of_callee(analysis: Analysis, cursor: Cursor) -> str | None:
    callee = analysis.definitions.callee(cursor.name) or lookup(cursor.name, TRACT.name)
    if callee is None:
        return None
    here = None
    if not cursor.in_quant and cursor.written == "code":
        index, _, nodes = _nodes(analysis, cursor.start)
        here = _explained(analysis, index, _info(analysis, index, innermost_call(nodes)))
    declaration = "\n".join([*_contract(callee), signature_text(callee.signature)])
    about = paragraphs(documented(callee, callee.signature.doc), _home(callee), _history(analysis, callee))
    return paragraphs(block(declaration), here, _RULE if here and about else None, about)


def _contract(callee: Fragment | Operation) -> list[str]:
    tokens = callee.header.tokens() if isinstance(callee, Fragment) else []
    return [token.text for token in tokens if token.kind == "comment" and token.text.startswith("#:")]


def _home(callee: Fragment | Operation) -> str | None:
    if isinstance(callee, Fragment):
        return callee.library and f"Defined in {code(callee.library)}."
    return callee.registry and f"Needs {code(f'extension tract_registry {callee.registry};')}"


def _history(analysis: Analysis, callee: Fragment | Operation) -> str | None:
    """Which releases of tract have an operation. A standard file gets this only if its target names one."""
    if isinstance(callee, Fragment) or callee.traits.tract_lacks:
        return None
    if not (callee.dialect.has_registries or analysis.settings.release):
        return None
    name = callee.name
    if name in ADDED_IN:
        return f"Since tract {ADDED_IN[name]}."
    if name in REMOVED_IN:
        return f"Only in {tract_named(before(REMOVED_IN[name]))}."
    if name in EARLIER_REGISTRY:
        return f"In {tract_named(before(REGISTRY_CHANGE))}, its registry is {code(EARLIER_REGISTRY[name])}."
    return f"Since tract {RELEASES[0]} or earlier." if callee.registry and not callee.is_obsolete else None


def _explained(analysis: Analysis, index: int, info: TracedCall | None) -> str | None:
    if info is None:
        return None
    tree = analysis.document.statements[index].form.tree
    is_whole = index in analysis.body and isinstance(tree, Assignment) and tree.value is info.node
    result = local_text(info.result)
    macs = cost_text(analysis, analysis.outcome(index).macs, "multiply-adds") if is_whole else None
    gives = result and f"{_here(analysis, index)} it gives {code(result)}{f', with {macs}' if macs else ''}."
    return paragraphs(gives, *(note for _, note in info.notes))


def of_argument(analysis: Analysis, cursor: Cursor) -> str | None:
    callee = analysis.definitions.callee(cursor.owner or "")
    parameters = callee.signature.parameters if callee else ()
    parameter = next((each for each in parameters if each.name == cursor.name), None)
    if callee is None or parameter is None:
        return None
    here = None if cursor.in_quant else _argument_here(analysis, cursor.start, parameter)
    return _of_parameter(callee, parameter, here)


def _of_parameter(callee: Fragment | Operation, parameter: Parameter, here: str | None) -> str:
    about = documented(callee, parameter.doc) or f"A parameter of {code(callee.name)}."
    return paragraphs(block(parameter_text(parameter)), about, here)


def _argument_here(analysis: Analysis, offset: int, parameter: Parameter) -> str | None:
    index, _, nodes = _nodes(analysis, offset)
    argument = next((node for node in reversed(nodes) if isinstance(node, Argument)), None)
    info = _info(analysis, index, argument and nodes[nodes.index(argument) - 1])
    if argument is None or info is None:
        return None
    value = None if isinstance(argument.value, Literal) else local_text(info.arguments.get(parameter.name, UNKNOWN))
    start, end = analysis.document.statements[index].span(argument.value)
    is_news = value and value.replace(" ", "") != analysis.document.statements[index].text[start:end].replace(" ", "")
    notes = [note for spot, note in info.notes if spot is None or argument.first <= spot.node.first <= argument.last]
    return paragraphs(f"{_here(analysis, index)} it is {code(value)}." if value and is_news else None, *notes)


def of_label(analysis: Analysis, cursor: Cursor) -> str | None:
    return of_argument(analysis, cursor._replace(name="label"))


def of_operator_or_value(analysis: Analysis, offset: int) -> tuple[int, int, str] | None:
    """For a place that has no name: an operator, or a literal or a bracket inside an argument."""
    if not analysis.document.statements:
        return None
    index, statement, nodes = _nodes(analysis, offset)
    base = analysis.document.start(index)
    if any(token.kind == "comment" and token.start <= offset - base < token.end for token in statement.tokens()):
        return None
    if len(nodes) > 1 and isinstance(nodes[-1], Word) and isinstance(nodes[-2], Unary | Binary):
        node: Node | None = nodes[-1]
        text = _of_operator(analysis, index, nodes[-2])
    else:
        node = next((node for node in reversed(nodes) if isinstance(node, Argument)), None)
        text = _of_value(analysis, offset, nodes[nodes.index(node) - 1], node) if node else None
    if node is None or not text:
        return None
    start, end = statement.span(node)
    return base + start, base + end, text


def _of_operator(analysis: Analysis, index: int, node: Node) -> str | None:
    info = _info(analysis, index, node)
    return info and paragraphs(block(signature_text(info.callee.signature)), _explained(analysis, index, info))


def _of_value(analysis: Analysis, offset: int, call: Node, argument: Argument) -> str | None:
    assert isinstance(call, Call)
    callee = analysis.definitions.callee(call.name.text)
    if callee is None:
        return None
    written = written_arguments(analysis, call)
    parameter = next((each for each in callee.signature.parameters if written.get(each.name) is argument.value), None)
    return parameter and _of_parameter(callee, parameter, _argument_here(analysis, offset, parameter))
