"""What is wrong with a piece of text."""

from typing import NamedTuple

from nnef_lsp._codes import Code


class SyntaxProblem(NamedTuple):
    """Why a statement or a file cannot be read, and the span of text to underline."""

    code: Code
    message: str
    start: int
    end: int
    insert: str | None = None
    """Text that mends it when put at `end`."""
