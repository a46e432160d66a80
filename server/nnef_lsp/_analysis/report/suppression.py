"""The level of a finding, after the settings and the `#: ignore` comments have had their say."""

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
    def __init__(self, analysis: Inference) -> None:
        self._levels = analysis.settings.levels
        self._ignored: dict[tuple[int | None, str], tuple[int, int, int]] = {}
        """By statement, or None for the file, and by code: where the comment names it."""
        self._used: set[tuple[int | None, str]] = set()
        document = analysis.document
        for index in document.census.commented:
            statement = document.statements[index]
            for directive in directives(statement) if "ignore" in statement.text else ():
                if isinstance(directive, Ignore):
                    scope = None if index == 0 and not directive.trailing else index
                    self._ignored.update({(scope, name): (index, start, end) for name, start, end in directive.codes})

    def level(self, code: Code, severity: Severity, index: int | None) -> Severity | None:
        """None where it is not to be shown."""
        for key in ((index, code.name), (None, code.name)) if self._ignored else ():
            if key in self._ignored:
                self._used.add(key)
                return None
        level = self._levels.get(code.name, severity)
        return None if level == "off" else cast(Severity, level)

    def unused(self) -> Iterator[tuple[int, Finding]]:
        for (scope, name), (index, start, end) in self._ignored.items():
            code = all_codes().get(name)
            if code is None:
                meant = did_you_mean(name, all_codes())
                advice = f"did you mean `{meant}`?" if meant else ""
                finding = Finding(UNUSED_IGNORE, "there is no code `{0}`", (start, end), (name,), severity="warning")
                yield index, finding._replace(help=advice, replacement=meant)
            # What only a run or a target draws cannot be seen to be unused.
            elif scope is not None and (scope, name) not in self._used and code.command == "check":
                yield index, Finding(UNUSED_IGNORE, f"this statement draws no `{name}`", (start, end))
