"""What the declaration of a diagnostic code holds."""

from typing import Literal, NamedTuple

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
