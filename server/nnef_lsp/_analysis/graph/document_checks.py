"""The checks that span the file: its version and graph, its fragments among one another, and its comments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.evaluate.assertions import shape_comments
from nnef_lsp._analysis.outline import Outline
from nnef_lsp._codes import Severity
from nnef_lsp._codes import language as codes
from nnef_lsp._codes.shapes import UNCLEAR_STANDARD
from nnef_lsp._codes.symbols import INVALID_COMMENT, UNUSED_ASSERTION
from nnef_lsp._ops.names import PROPERTIES, SCAN
from nnef_lsp._syntax.comments import BadComment, ShapeComment, directives
from nnef_lsp._syntax.formula_parser import parts_of
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Header, Name

_MEANT_FOR_US = re.compile(r"#:\s*(\[|assume\b|ignore\b|\w+\s*:\s*\[)")


def document_faults(statements: list[Statement], outline: Outline) -> Iterator[tuple[int, Finding]]:
    # Text at either end that looks like no statement may be the missing version or graph, and has its own error.
    if outline.is_library or any(each.problem and not each.form.guess for each in statements[:3] + statements[-3:]):
        return
    code = [index for index in (0, len(statements) - 2, len(statements) - 1) if 0 <= index < len(statements)]
    code = [index for index in code if statements[index].form.guess != "trivia"]
    if not code:
        yield 0, Finding(codes.INVALID_DOCUMENT, "the file is empty: it needs `version 1.0;` and a graph", (0, 0))
        return
    if outline.version is None:
        start = statements[0].code_span()[0]
        word = (start, start + len(statements[0].text[start:].split(None, 1)[0]))
        yield 0, Finding(codes.INVALID_DOCUMENT, "the file has to start with `version 1.0;`", word)
    if outline.graph is None and not outline.findings:
        advice = "a library of fragments has no `version`" if outline.fragments else ""
        yield code[-1], Finding(codes.INVALID_DOCUMENT, "the file has no graph", help=advice)


def comment_faults(index: int, statement: Statement) -> Iterator[tuple[int, Finding]]:
    tree = statement.form.tree
    for directive in directives(statement):
        span = (directive.start, directive.end)
        if isinstance(directive, BadComment):
            # A comment of a file that was not written for us can start with a colon by chance.
            opening = statement.text.rfind("#:", 0, directive.start + 2)
            is_ours = _MEANT_FOR_US.match(statement.text, max(opening, 0))
            severity: Severity | None = None if is_ours else "warning"
            yield index, Finding(INVALID_COMMENT, "{0}", span, (directive.message,), severity=severity)
        elif isinstance(directive, ShapeComment) and not _has_subject(statement, directive):
            message = "this shape is about nothing: write it after its statement, on the same line"
            yield index, Finding(INVALID_COMMENT, message, span, severity="warning")
    if not isinstance(tree, Assignment):
        return
    for comment, name in shape_comments(statement):
        if name is None:
            names = ", ".join(f"`{each}`" for each in statement.assigned_names)
            message = "say which result this is about, as in `#: name: [N, 4]`: one of {0}"
            yield index, Finding(INVALID_COMMENT, message, (comment.start, comment.end), (names,))


def _has_subject(statement: Statement, comment: ShapeComment) -> bool:
    is_after_assignment = comment.trailing and isinstance(statement.form.tree, Assignment)
    return is_after_assignment or statement.form.guess == "fragment" or statement.problem is not None


def called_fragments(definitions: Definitions, statements: Iterable[Statement]) -> set[str]:
    """The names of the fragments that some statements call, directly or through other fragments."""
    statements = list(statements)
    pending = {name for form in {statement.form for statement in statements} for name in form.calls}
    if SCAN in pending:
        pending.update(name for each in statements if SCAN in each.form.calls for name in called_by(each))
    return definitions.reached_from(pending)


def fragment_faults(definitions: Definitions, called: set[str]) -> Iterator[Placed]:
    """Fragments that are defined twice, that nothing calls, or that call one defined further down."""
    is_strict = definitions.dialect.checks_statically
    used = called.union(*(fragment.calls - {fragment.name} for fragment in definitions.written), {PROPERTIES})
    later = set(definitions.fragments)
    for fragment in definitions.written:
        later.discard(fragment.name)
        header, first = fragment.header.form.tree, definitions.fragments[fragment.name]
        if not isinstance(header, Header):
            continue
        name = header.name
        if first is not fragment and (is_strict or _code_of(first) != _code_of(fragment)):
            yield Placed(fragment.header, _redefinition(name, first, is_strict))
        elif fragment.name not in used and not definitions.is_library:
            yield Placed(fragment.header, Finding(codes.UNUSED_FRAGMENT, "nothing calls `{0}`", name, (name,)))
        if is_strict and fragment.calls & later:
            yield from _early_calls(fragment, later)


def _redefinition(name: Name, first: Fragment, is_strict: bool) -> Finding:
    header = first.header.form.tree
    earlier = Finding(codes.DUPLICATE_NAME, "first defined here", header.name if isinstance(header, Header) else None)
    message = "a fragment `{0}` is already defined" + ("" if is_strict else ", and tract uses that one")
    severity: Severity | None = None if is_strict else "warning"
    related = (Placed(first.header, earlier),)
    return Finding(codes.DUPLICATE_NAME, message, name, (name,), severity=severity, related=related)


def _code_of(fragment: Fragment) -> list[object]:
    return [(statement.form, statement.slots) for statement in fragment.statements]


def _early_calls(fragment: Fragment, later: set[str]) -> Iterator[Placed]:
    for statement in fragment.body or ():
        for call in statement.call_nodes():
            if call.name.text in later:
                message = f"`{call.name.text}` is defined further down, which the Khronos parser refuses"
                yield Placed(statement, Finding(UNCLEAR_STANDARD, message, call.name))


def unused_assertions(definitions: Definitions, symbols: Iterable[str]) -> Iterator[Placed]:
    """The symbols in tract's assertions that neither a shape nor a fragment uses."""
    if definitions.is_library or not definitions.preamble.assertions:
        return
    used = set(symbols).union(*(fragment.reads for fragment in definitions.written))
    for statement, offset, _, formula in definitions.preamble.assertions:
        unused = {part.value: part for part in parts_of(formula) if part.op == "name" and part.value not in used}
        for name, part in unused.items():
            span = (offset + part.start, offset + part.end)
            yield Placed(statement, Finding(UNUSED_ASSERTION, "no shape uses the symbol `{0}`", span, (str(name),)))
