"""What the `version` and `extension` statements say."""

from __future__ import annotations

import re
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._codes.language import UNKNOWN_EXTENSION
from nnef_lsp._codes.symbols import INVALID_ASSERTION
from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._syntax.comments import Formula, FormulaError, parse_tract_assertion
from nnef_lsp._syntax.flat import STANDARD_EXTENSIONS
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Extension, Name, Version
from nnef_lsp._wording import did_you_mean

REGISTRIES = (
    "tract_nnef",
    "tract_core",
    "tract_transformers",
    "tract_onnx",
    "tract_pulse",
    "tract_extra",
    "tract_resource",
)

_WORD = re.compile(r"[^\s,#]+|#.*")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class TractAssertion(NamedTuple):
    """What one `extension tract_assert` statement asserts."""

    statement: Statement
    offset: int
    """Where the assertion starts in the statement's text. The offsets in the formula count from there."""
    scenario: str | None
    """The name of the one scenario in which it holds, or None if it always does."""
    formula: Formula


class Preamble:
    """The extensions, registries, symbols and assertions that a file declares, and the faults in them."""

    def __init__(self, statements: list[Statement], dialect: Dialect) -> None:
        self.extensions: set[str] = set()
        self.registries: set[str] = set()
        self.symbols: list[str] = []
        self.assertions: list[TractAssertion] = []
        self.problems: list[Placed] = []
        for statement in statements:
            tree = statement.form.tree
            if isinstance(tree, Version) and dialect.checks_statically:
                self._version(statement, tree)
            elif isinstance(tree, Extension) and not dialect.has_registries:
                self._standard(statement, tree)
            elif isinstance(tree, Extension) and tree.rest:
                self._tract(statement, statement.slots[tree.name.slot], tree.rest)
            elif statement.form.guess == "extension" and tree is None:
                # A broken `extension` statement might name any of them, and its syntax error is report enough.
                self.extensions.update(STANDARD_EXTENSIONS)
                self.registries.update(REGISTRIES)

    def _version(self, statement: Statement, tree: Version) -> None:
        number = statement.slots[tree.number.slot]
        if not re.fullmatch(r"\d+\.\d+", number):
            message = "a version is two numbers with a point between them"
            self._report(statement, Finding(SYNTAX_ERROR, message, tree.number, replacement="1.0"))
        elif number != "1.0":
            message = f"version {number} is not known, so the file is read as version 1.0"
            self._report(statement, Finding(UNKNOWN_EXTENSION, message, tree.number))

    def _standard(self, statement: Statement, tree: Extension) -> None:
        start, end = statement.span(tree.name)[0], statement.span(tree.rest or tree.name)[1]
        if tree.rest and statement.slots[tree.rest.slot].endswith(","):
            self._report(
                statement, Finding(SYNTAX_ERROR, "a list cannot end with a comma", (end - 1, end), replacement="")
            )
        for word in _WORD.finditer(statement.text, start, end):
            name = word[0]
            if name.startswith("#"):
                continue
            if not _IDENTIFIER.fullmatch(name):
                self._report(statement, Finding(SYNTAX_ERROR, "expected the name of an extension", word.span()))
                return
            self.extensions.add(name)
            if name not in STANDARD_EXTENSIONS:
                meant = did_you_mean(name, STANDARD_EXTENSIONS)
                self._unknown(statement, f"`{name}` is not a standard extension", word.span(), meant)
                if name.startswith("tract_"):
                    return

    def _tract(self, statement: Statement, name: str, rest: Name) -> None:
        text = statement.slots[rest.slot]
        if name == "tract_registry":
            registry = "tract_pulse" if text == "pulse" else text
            self.registries.add(registry)
            if registry not in REGISTRIES:
                message = "`{0}` is none of tract's own registries, so it loads only where an application adds it"
                self._unknown(statement, message, statement.span(rest), did_you_mean(text, REGISTRIES), rest)
        elif name == "tract_symbol":
            self.symbols.append(text)
            if re.search(r"[\s,]", text):
                message = "tract takes all of `{0}` for one name: declare each symbol in a statement of its own"
                self._report(statement, Finding(INVALID_ASSERTION, message, rest, (rest,), severity="warning"))
        elif name == "tract_assert":
            self._assertion(statement, text, statement.span(rest)[0])

    def _assertion(self, statement: Statement, text: str, offset: int) -> None:
        try:
            self.assertions.append(TractAssertion(statement, offset, *parse_tract_assertion(text)))
        except FormulaError as error:
            # Some releases of tract read `floor(...)`, so an assertion with it draws only a warning.
            finding = Finding(INVALID_ASSERTION, error.message, (offset + error.start, offset + error.end))
            self._report(statement, finding._replace(severity="warning") if "floor" in text else finding)

    def _unknown(
        self, statement: Statement, message: str, span: tuple[int, int], meant: str | None, *subjects: Name
    ) -> None:
        advice = f"did you mean `{meant}`?" if meant else ""
        self._report(statement, Finding(UNKNOWN_EXTENSION, message, span, subjects, help=advice, replacement=meant))

    def _report(self, statement: Statement, finding: Finding) -> None:
        self.problems.append(Placed(statement, finding))
