"""Chooses the findings that may be shown while the prover has not finished."""

from __future__ import annotations

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._codes import Code, language, shapes, symbols

_FROM_EXTENTS = frozenset(
    code.name
    for code in (
        *vars(shapes).values(),
        *vars(symbols).values(),
        language.INVALID_EXPRESSION,
        language.INVALID_QUANTIZATION,
    )
    if isinstance(code, Code)
)


def certain_findings(findings: list[tuple[int, Finding]], last_certain: int) -> list[tuple[int, Finding]]:
    """Leaves out the errors about extents that come after the statement at `last_certain`.

    The demand that the prover is working on may never hold. Then the shapes below it are unknown, and draw no errors.
    """
    return [
        (index, finding)
        for index, finding in findings
        if index <= last_certain or finding.level != "error" or finding.code.name not in _FROM_EXTENTS
    ]
