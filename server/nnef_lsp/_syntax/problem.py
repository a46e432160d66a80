"""What is wrong with a piece of text."""

from typing import NamedTuple

from nnef_lsp._codes import Code


class SyntaxProblem(NamedTuple):
    code: Code
    message: str
    start: int
    end: int
    insert: str | None = None
    """Text that mends it when put at `end`."""
