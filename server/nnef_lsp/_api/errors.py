"""The one exception of the API, and the names by which its messages point to the caller's options."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from nnef_lsp._api.publishing import public
from nnef_lsp._container import ModelError


@public
class NnefError(Exception):
    """The job cannot be done as asked, as when the command line exits with 2. The message says why.

    A missing file, a misspelt name and an array of the wrong shape are such cases. A fault in a model is not: that is
    a diagnostic.
    """


class OptionNames(NamedTuple):
    """What the options are called by a caller, which is Python code or the command line."""

    settings: Mapping[str, str]
    """The option for each of the settings `sizes`, `shapes`, `dialect` and `target`."""
    memory_limit: str
    inputs: str
    symbol: str
    entry: Callable[[str, str], str]
    """Spells one entry of an option, such as the size of one symbol, from the option and the entry's name."""
    shape_option: Callable[[str, Sequence[int | str]], str]
    """Spells the whole option that gives an input a shape."""
    sizes_option: Callable[[Sequence[str]], str]
    """Spells the options that give some symbols a size, with the sizes left open."""


ARGUMENTS = OptionNames(
    settings={"sizes": "sizes", "shapes": "shapes", "dialect": "dialect", "target": "target"},
    memory_limit="memory_limit",
    inputs="inputs",
    symbol="symbol",
    entry=lambda option, name: f"{option}[{name!r}]",
    shape_option=lambda name, shape: f"`shapes={ {name: '[' + ', '.join(map(str, shape)) + ']'} }` to `load`",
    sizes_option=lambda symbols: "`sizes={" + ", ".join(f"{name!r}: ..." for name in symbols) + "}` to `load`",
)


@contextmanager
def file_errors_converted() -> Iterator[None]:
    """Raises `NnefError` in place of a failure to read or write a file."""
    try:
        yield
    except (ModelError, OSError) as error:
        raise NnefError(str(error)) from None
