"""Holds a run against the arrays of another framework, and finds the statement at which the two part.

`sightings` compares each tensor with the arrays while it is alive. `verdict` then decides whether anything differs,
`search` follows a difference back to where it starts, and `findings` words it.
"""

from nnef_lsp._runtime.drift.sightings import Sightings
from nnef_lsp._runtime.drift.substitution import Recompute
from nnef_lsp._runtime.drift.verdict import Match, Verdict, verdict_on

__all__ = ["Match", "Recompute", "Sightings", "Verdict", "verdict_on"]
