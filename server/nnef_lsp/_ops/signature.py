"""The signature of an operation, be it shipped or a fragment of the user's."""

from typing import NamedTuple

from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.tree import Type


class Parameter(NamedTuple):
    """One declared parameter or result."""

    name: str
    type: Type
    required: bool = True
    default: Value | None = None
    """None for a parameter that tract lets a call leave out, though it has no default."""
    doc: str = ""
    choices: tuple[str, ...] = ()
    """The strings that it allows, where they can be listed."""


class Signature(NamedTuple):
    """What the header of an operation declares, with the comments above it as `doc`."""

    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    generic: bool = False
    default_type: str | None = None
    doc: str = ""
