"""Checks what Python code passes to the API. A wrong type raises `TypeError`, and a wrong value `NnefError`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path

from nnef_lsp._api.errors import NnefError


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"`{name}` must be {wanted}, not {type(value).__name__}")


def checked_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a str or an os.PathLike", value)
    path = Path(value)
    if "\0" in str(path):
        raise NnefError(f"`{name}` holds a null character, which no path can")
    return path


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return value


def checked_shape(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, 'a str such as "[N, 3, 224, 224]"', value)
    return value


def checked_mapping(name: str, value: object) -> dict[str, object]:
    """None stands for an empty mapping."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a mapping by name, such as a dict", value)
    return {key: value[key] for key in checked_names(name, value)}


def checked_names(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise wrong_type(name, "a list of names", value)
    names = tuple(value)
    for each in names:
        if not isinstance(each, str):
            raise TypeError(f"each name in `{name}` must be a str, not {type(each).__name__}")
    return names


def whole_number(name: str, value: object, most: int | None = None) -> int:
    """NumPy's integers are taken too."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(name, "an int", value)
    number = int(value)
    if number < 0:
        raise NnefError(f"`{name}` is {number}, but must not be negative")
    if most is not None and number > most:
        raise NnefError(f"`{name}` is {number}, but must be at most {most}")
    return number


def checked_tolerance(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, "a float", value)
    if not float(value) >= 0:
        raise NnefError(f"`{name}` is {value}, but must be a number that is not negative")
    return float(value)


def checked_program(name: str, value: object) -> str:
    """`Path` would drop a leading `./`, which tells a file from a name that is looked up."""
    checked_path(name, value)
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def checked_seconds(name: str, value: object, most: int) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, "a float", value)
    if not 0 < float(value) <= most:
        raise NnefError(f"`{name}` is {value}, but must be above 0 and at most {most}")
    return float(value)
