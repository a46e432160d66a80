"""What a fix proposes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.trials import Draft


class Proposal(NamedTuple):
    """Edits that may mend a diagnostic. They are offered only once a trial shows that they do."""

    title: str
    edits: Sequence[Edit]
    safe: bool = False
    """Whether the text has no other reading, so that the fix cannot change what the graph computes."""
    preferred: bool = True
    """Whether an editor may apply it without asking. Of those for one diagnostic, only the first keeps this."""
    result: Draft | None = None
    """The analysis after the edits, where finding them took one."""
