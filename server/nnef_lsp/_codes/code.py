"""What the declaration of a diagnostic code holds."""

from typing import Literal, NamedTuple, TypeAlias

Severity = Literal["error", "warning", "information", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "information", "hint")
"""The gravest first."""


class Code(NamedTuple):
    """A kind of diagnostic: its name, its level, its explanation and an example that draws it."""

    name: str
    severity: Severity
    """The usual level. A single finding may be milder or graver, and a setting overrides both."""
    why: str
    """What is wrong, why it matters and what to do, in a few sentences of Markdown."""
    example: str
    """A `graph.nnef` that draws this code. Text that does not start with `version` is a graph body from `x` to `y`."""
    files: tuple[tuple[str, str | bytes], ...] = ()
    """Other files of the example's folder."""
    command: str = "check"
    """The subcommand and options that draw it."""


Cause: TypeAlias = Literal[
    "integer-for-scalar", "shape-of", "first-axis-alignment", "refused-when-run", "dropped-clamp"
]
"""Tells one kind of fault from the others with its code, so that nothing has to read its message.

- `integer-for-scalar`: a type mismatch that converting an integer to a scalar would mend.
- `shape-of`: a use of the deprecated function `shape_of`.
- `first-axis-alignment`: a shape that would fit if it were lined up with other axes, as in NumPy.
- `refused-when-run`: element types that tract loads, and refuses only if an output needs the statement. Such a finding
  is a hint until `graph/needed_faults.py` drops it or makes it an error.
- `dropped-clamp`: the demand of a slice whose extent is given without a clamp that the file writes.
"""
