"""Changes labels in text that an export otherwise keeps: in the graph, in fragments and in the bodies of loops."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from nnef_lsp._analysis import Analysis, called_by
from nnef_lsp._export.labels import FILE_SUFFIXES, Labels, labelled_file
from nnef_lsp._ir.graph import LoweredGraph, Step
from nnef_lsp._ir.queries import steps_with_loops
from nnef_lsp._syntax.literals import literal_value, quote
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import Assignment, Call, Expression, Literal, Name, walk

_LabelParameters = dict[tuple[str, str], str]
"""By callee and parameter, the suffix of the file that an argument names."""


class Relabelling:
    """The labels of a model that stays in its dialect, and the string literals that have to change with them.

    A literal is a label if it is the argument of a parameter that is used as a label and as nothing else.
    """

    def __init__(self, analysis: Analysis, lowered: LoweredGraph) -> None:
        self._analysis = analysis
        self.labels = Labels(analysis, keeps_spelling=True)
        self.labels.reserve(lowered.steps)
        files = filter(None, map(labelled_file, steps_with_loops(lowered.steps)))
        self._changes = {file: label for file in files if (label := self.labels.legal(*file)) != file[0]}

    def new_literals(self, statement: Statement) -> dict[int, str]:
        """By slot, the text for each of the statement's literals that is a label and changes."""
        if not self._changes:
            return {}
        files = {
            value.slot: (str(literal_value(statement.slots[value.slot])), suffix)
            for value, suffix in self._label_arguments(statement, self._parameters)
            if isinstance(value, Literal)
        }
        return {slot: quote(self._changes[file]) for slot, file in files.items() if file in self._changes}

    def obstacle(self, step: Step) -> str | None:
        """Why new literals are not enough to give a step, or the steps of its loop, their new labels."""
        changed = [file[0] for file in map(labelled_file, steps_with_loops([step])) if file in self._changes]
        if not changed:
            return None
        statement = self._analysis.document.statements[step.statement]
        if not self._computes_a_label(statement, None) and not self._computes_in_fragments(statement):
            return None
        return (
            f"the label `{changed[0]}` has to change, since not every system can hold its file, "
            "but labels are computed here; write each as a plain string"
        )

    def _computes_in_fragments(self, statement: Statement) -> bool:
        definitions = self._analysis.definitions
        return any(
            self._computes_a_label(inner, name)
            for name in definitions.reached_from(called_by(statement))
            for inner in definitions.fragments[name].body or ()
        )

    def _computes_a_label(self, statement: Statement, fragment: str | None) -> bool:
        """Whether some label in a statement is neither a literal nor a parameter that only passes one on."""
        return not all(
            isinstance(value, Literal)
            or (isinstance(value, Name) and (fragment, statement.slots[value.slot]) in self._parameters)
            for value, _ in self._label_arguments(statement, self._parameters)
        )

    @cached_property
    def _parameters(self) -> _LabelParameters:
        """Those of the operations, and those of the file's fragments that are only passed on to such a parameter."""
        fragments = self._analysis.definitions.fragments
        found = {(name, "label"): suffix for name, suffix in FILE_SUFFIXES.items()}
        # A default is no argument, so it would not be changed.
        candidates = {
            (name, parameter.name)
            for name, fragment in fragments.items()
            for parameter in fragment.signature.parameters
            if parameter.type.kind == "string" and parameter.default is None
        }
        while passed_on := {each: suffix for each in candidates if (suffix := self._only_use(*each, found))}:
            found |= passed_on
            candidates -= passed_on.keys()
        return found

    def _only_use(self, fragment: str, parameter: str, known: _LabelParameters) -> str | None:
        """The suffix of the file that a parameter names, if its fragment has no other use for it."""
        uses: set[str | None] = set()
        for statement in self._analysis.definitions.fragments[fragment].body or ():
            arguments = self._label_arguments(statement, known)
            suffixes = {value.slot: suffix for value, suffix in arguments if isinstance(value, Name)}
            slots = (*statement.form.reads, *statement.form.targets)
            uses.update(suffixes.get(slot) for slot in slots if statement.slots[slot] == parameter)
        return uses.pop() if len(uses) == 1 else None

    def _label_arguments(self, statement: Statement, known: _LabelParameters) -> Iterator[tuple[Expression, str]]:
        root = statement.form.tree
        if not isinstance(root, Assignment):
            return
        for call in (node for node in walk(root) if isinstance(node, Call)):
            by_position = dict(enumerate(self._parameter_names(call.name.text)))
            for position, argument in enumerate(call.arguments):
                parameter = argument.name.text if argument.name else by_position.get(position, "")
                if suffix := known.get((call.name.text, parameter)):
                    yield argument.value, suffix

    def _parameter_names(self, callee: str) -> list[str]:
        found = self._analysis.definitions.callee(callee)
        return [parameter.name for parameter in found.signature.parameters] if found else []


def with_slots(statement: Statement, text: str, replacements: dict[int, str]) -> str:
    """`text`, which has the offsets of the statement's own, with other text in the place of some names or strings."""
    for slot in sorted(replacements, reverse=True):
        token = code_tokens(statement.text)[statement.form.slot_tokens[slot]]
        text = text[: token.start] + replacements[slot] + text[token.end :]
    return text
