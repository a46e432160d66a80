"""Every diagnostic code, declared once. The reference page, `explain` and a test of each example read these."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "information", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "information", "hint")
"""The gravest first."""


class Code(NamedTuple):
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


@cache
def all_codes() -> dict[str, Code]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    found = {code.name: code for module in modules for code in vars(module).values() if isinstance(code, Code)}
    return dict(sorted(found.items()))
