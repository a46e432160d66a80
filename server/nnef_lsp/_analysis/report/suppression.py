"""Applies the `levels` setting and the `#: ignore` comments to findings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._codes import Code, Severity, all_codes
from nnef_lsp._codes.language import UNUSED_IGNORE
from nnef_lsp._syntax.comments import Ignore, directives
from nnef_lsp._wording import did_you_mean


class Suppression:
    """Decides the severity with which each finding is shown, and notes which `ignore` comments had an effect."""

    def __init__(self, analysis: Inference) -> None:
        self._levels = analysis.settings.levels
        self._ignored: dict[tuple[int | None, str], tuple[int, int, int]] = {}
        """The key is a statement, or None for the whole file, and a code. The value is where a comment names it."""
        self._used: set[tuple[int | None, str]] = set()
        document = analysis.document
        for index in document.census.commented:
            statement = document.statements[index]
            if "ignore" not in statement.text:
                continue
            for directive in directives(statement):
                if isinstance(directive, Ignore):
                    scope = None if index == 0 and not directive.trailing else index
                    self._ignored.update({(scope, name): (index, start, end) for name, start, end in directive.codes})

    def level(self, code: Code, severity: Severity, index: int | None) -> Severity | None:
        """The severity to show for a finding on the statement `index`, or None if it is not to be shown."""
        if self._ignored:
            for key in ((index, code.name), (None, code.name)):
                if key in self._ignored:
                    self._used.add(key)
                    return None
        level = self._levels.get(code.name, severity)
        return None if level == "off" else cast(Severity, level)

    def unused(self) -> Iterator[tuple[int, Finding]]:
        """Findings for the `ignore` comments that name no code, or that have silenced nothing so far."""
        for (scope, name), (index, start, end) in self._ignored.items():
            code = all_codes().get(name)
            if code is None:
                meant = did_you_mean(name, all_codes())
                advice = f"did you mean `{meant}`?" if meant else ""
                finding = Finding(UNUSED_IGNORE, "there is no code `{0}`", (start, end), (name,), severity="warning")
                yield index, finding._replace(help=advice, replacement=meant)
            # A code that only a run or a target reports may be needed there, though this check never draws it.
            elif scope is not None and (scope, name) not in self._used and code.command == "check":
                yield index, Finding(UNUSED_IGNORE, f"this statement draws no `{name}`", (start, end))
