"""Expands the call of a fragment in place."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from nnef_lsp._analysis import Analysis, Fragment, bind
from nnef_lsp._analysis.replay import calls_in, local_types
from nnef_lsp._ide.cursor import Cursor, nodes_at
from nnef_lsp._ide.edits import Edit, applied, indentation, line_end, lines_above, node_span
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.trials import Draft, EditTrial
from nnef_lsp._ide.writing import fresh_name
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import contains, unwrapped

_LONGEST_BODY = 200
_LONGEST_TEXT = 100_000
"""Values that are written out where they are read can double in length with each statement."""


class _CannotExpandError(Exception):
    pass


def expand_call(draft: Draft, cursor: Cursor) -> Iterator[tuple[str, list[Edit]]]:
    """Replaces a call by the fragment's body, if the result has no new error and gives the same tensors."""
    analysis, index = draft.analysis, cursor.statement
    fragment = analysis.definitions.callee(cursor.name)
    if cursor.kind != "fragment" or cursor.defines or cursor.written != "code" or not isinstance(fragment, Fragment):
        return
    statement = analysis.document.statements[index]
    around = nodes_at(statement, cursor.start - analysis.document.start(index))
    body = [each for each in fragment.body or () if each.form.guess != "trivia"]
    if not 0 < len(body) <= _LONGEST_BODY or fragment.is_broken or any(each.problem for each in (statement, *body)):
        return
    call = around[-2] if len(around) > 1 else None
    # Statements put above would lose sight of an iterator, or run where a condition forbids it.
    if not isinstance(call, tree.Call) or any(
        isinstance(each, tree.Comprehension | tree.Conditional) for each in around
    ):
        return
    try:
        edits = _Expansion(analysis, index, call, fragment, body).edits()
    except _CannotExpandError:
        return
    trial = EditTrial(draft.finished(), edits)
    names = analysis.assigned(index) if index in analysis.body else {}
    if not trial.new_errors and all(
        _refines(trial.after.analysis.tensor(name), analysis.tensor(name)) for name in names
    ):
        yield f"Expand the call of `{fragment.name}`", edits


def _refines(new: Tensor | None, old: Tensor | None) -> bool:
    return new is not None and old is not None and (old.shape is None or new.shape == old.shape)


def _text(statement: Statement, node: tree.Node) -> str:
    start, end = statement.span(node)
    return statement.text[start:end]


class _Expansion:
    """Writes the body of a fragment in the names of one caller."""

    def __init__(
        self, analysis: Analysis, index: int, call: tree.Call, fragment: Fragment, body: list[Statement]
    ) -> None:
        self.analysis, self.index, self.call, self.fragment, self.body = analysis, index, call, fragment, body
        self.statement = analysis.document.statements[index]
        assert isinstance(self.statement.form.tree, tree.Assignment)
        self.assignment = self.statement.form.tree
        self.prefix = next(iter(self.statement.assigned_names), "t")
        self.lines: list[str] = []
        self.taken: set[str] = set()
        self.values: dict[str, str] = {}
        """The text that stands for each name of the fragment so far."""
        self.compound: set[str] = set()
        """The names whose text needs parentheses beside an operator."""
        self.types = local_types(analysis, fragment.name) if analysis.dialect.checks_statically else {}

    def edits(self) -> list[Edit]:
        document, results = self.analysis.document, [each.name for each in self.fragment.signature.results]
        targets = self._targets(results)
        self._pass_arguments()
        remaining = Counter(name for each in self.body for name in each.assigned_names)
        for statement in self.body:
            remaining.subtract(statement.assigned_names)
            self._copy(statement, {name: text for name, text in targets.items() if not remaining[name]})
        if not all(name in remaining for name in results):
            raise _CannotExpandError
        if not targets:
            outcome = ", ".join(self.values[name] for name in results)
            replaced = Edit(
                *node_span(document, self.index, self.call), outcome if len(results) == 1 else f"({outcome})"
            )
            return [lines_above(document, self.index, self.lines), replaced]
        start, end = document.code_span(self.index)
        remarks = [
            each.text
            for each in self.statement.tokens()
            if each.kind == "comment" and start < document.start(self.index) + each.start < end
        ]
        return [Edit(start, end, (line_end(document) + indentation(document, start)).join([*remarks, *self.lines]))]

    def _targets(self, results: list[str]) -> dict[str, str]:
        """The caller's text for each result, if the body can assign them directly."""
        target = unwrapped(self.assignment.target)
        parts = target.items if len(results) > 1 and isinstance(target, tree.Tuple) else (target,)
        overwrites_input = not set(self.statement.assigned_names).isdisjoint(self.statement.read_names)
        if unwrapped(self.assignment.value) is not self.call or len(parts) != len(results) or overwrites_input:
            return {}
        return {name: _text(self.statement, part) for name, part in zip(results, parts, strict=True)}

    def _fresh(self, name: str) -> str:
        fresh = fresh_name(self.analysis, f"{self.prefix}_{name}", self.taken)
        self.taken.add(fresh)
        return fresh

    def _bind(self, name: str, text: str, node: tree.Node) -> None:
        self.values[name] = f"({text})" if isinstance(node, tree.Tuple) and not node.parenthesized else text
        self.compound.discard(name)
        if isinstance(node, tree.Unary | tree.Binary | tree.Conditional):
            self.compound.add(name)

    def _pass_arguments(self) -> None:
        header = self.fragment.header.form.tree
        assert isinstance(header, tree.Header)
        arguments = bind(self.call, self.fragment, self.analysis.dialect).arguments
        reads = Counter(name for each in self.body for name in each.read_names)
        for parameter, declared, argument in zip(
            self.fragment.signature.parameters, header.parameters, arguments, strict=True
        ):
            owner, node = (self.statement, argument.value) if argument else (self.fragment.header, declared.default)
            if node is None:
                raise _CannotExpandError
            self._bind(parameter.name, _text(owner, node), node)
            is_computed = isinstance(node, tree.Call | tree.Binary) and any(
                isinstance(each, tree.Name) for each in tree.walk(node)
            )
            if (
                is_computed
                and parameter.type.kind == "tensor"
                and reads[parameter.name] > 1
                and any(tensor.shape != () for tensor in self._tensors_for(parameter.name))
            ):
                name = self._fresh(parameter.name)
                self.lines.append(f"{name} = {_text(owner, node)};")
                self._bind(parameter.name, name, declared.name)

    def _tensors_for(self, parameter: str) -> list[Tensor]:
        """The tensors that the call is seen to pass for a parameter."""
        calls = [each for each in calls_in(self.analysis, self.index) if each.node is self.call]
        return [value for each in calls if isinstance(value := each.arguments.get(parameter), Tensor)]

    def _copy(self, statement: Statement, targets: dict[str, str]) -> None:
        assignment = statement.form.tree
        if not isinstance(assignment, tree.Assignment):
            raise _CannotExpandError
        value = self._rewritten(statement, assignment.value)
        names = statement.assigned_names
        if len(value) > _LONGEST_TEXT:
            raise _CannotExpandError
        if all(self._is_attribute(name) and name not in targets for name in names):
            self._write_out(statement, assignment.target, value, assignment.value)
            return
        for name in names:
            self._bind(
                name, targets.get(name) or self._fresh(name), assignment.target if len(names) == 1 else assignment
            )
        start = statement.code_span()[0]
        comments = [each for each in statement.tokens() if each.kind == "comment" and not each.text.startswith("#:")]
        self.lines += [each.text for each in comments if each.start < start]
        self.lines.append(f"{self._rewritten(statement, assignment.target)} = {value};")

    def _is_attribute(self, name: str) -> bool:
        """Whether it is a value that a standard graph cannot name, and so has to be written out where it is read."""
        declared = self.types.get(name) if self.index in self.analysis.body else None
        return declared is not None and declared.kind not in ("tensor", "any")

    def _write_out(self, statement: Statement, target: tree.Expression, value: str, node: tree.Node) -> None:
        target = unwrapped(target)
        if isinstance(target, tree.Name):
            self._bind(statement.slots[target.slot], value, node)
        elif isinstance(target, tree.Array | tree.Tuple):
            is_closed = isinstance(node, tree.Name) and not self.compound
            whole = value if is_closed or isinstance(node, tree.Array) else f"({value})"
            for position, item in enumerate(target.items):
                self._write_out(statement, item, f"{whole}[{position}]", item)

    def _rewritten(self, statement: Statement, node: tree.Node) -> str:
        """The text of a part of the body on one line, in the caller's names."""
        start, end = statement.span(node)
        edits = []
        for token in statement.tokens():
            if token.kind == "comment":
                edits.append(Edit(token.start, token.end, ""))
            elif token.text == "?":
                edits.append(Edit(token.start, token.end, self._generic()))
        iterators: dict[int | None, str] = {}
        for mention in mentions(statement):
            if mention.role == "iterator":
                name = iterators.setdefault(mention.binder, self._iterator(mention.name))
                edits.append(Edit(mention.start, mention.end, name))
            elif mention.role in ("read", "target") and mention.name in self.values:
                text = self.values[mention.name]
                before, after = (
                    statement.text[start : mention.start].rstrip(),
                    statement.text[mention.end : end].lstrip(),
                )
                starts_an_item = re.search(r"(?:^|[(\[,]|(?<![<>=!])=)\Z", before[-2:])
                stands_alone = starts_an_item and (not after or after[0] in ",)]")
                is_bare = stands_alone or mention.name not in self.compound
                edits.append(Edit(mention.start, mention.end, text if is_bare else f"({text})"))
        text = applied(statement.text[:end], [edit for edit in edits if start <= edit.start < end])[start:]
        return re.sub(
            r"(?<=[(\[])\s*[\r\n]\s*|\s*[\r\n]\s*(?=[)\]])|(\s*[\r\n]\s*)", lambda gap: " " if gap[1] else "", text
        )

    def _iterator(self, name: str) -> str:
        """The name for an iterator of the body: its own, unless that would hide a name of the caller's."""
        block = self.analysis.outline.block_at(self.index)
        statements = self.analysis.document.statements
        if self.index in self.analysis.body:
            is_taken = bool(self.analysis.assignments(name)) or name in self.analysis.definitions.symbols
        else:
            is_taken = block is not None and any(name in each.slots for each in statements[block.header : block.last])
        return fresh_name(self.analysis, name) if is_taken or name in self.statement.slots else spell_name(name)

    def _generic(self) -> str:
        """What `?` stands for in this call."""
        signature = self.fragment.signature
        if written := (self.call.generic.text if self.call.generic else signature.default_type):
            return written
        # Inside a fragment, the types at one of its calls need not be those at the next.
        if self.index in self.analysis.body:
            for parameter in (each for each in signature.parameters if contains(each.type, "?")):
                for tensor in self._tensors_for(parameter.name):
                    if tensor.type:
                        return tensor.type
        raise _CannotExpandError
