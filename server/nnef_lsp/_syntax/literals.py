"""The values of literals, and the spelling of strings and names."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, TypeAlias

from nnef_lsp._syntax.tree import KEYWORDS, Group

LiteralValue: TypeAlias = int | float | bool | str | tuple[Any, ...]

_LONGEST_CACHED = 200
_LONG_INTEGER = re.compile(r"(?<![\d.])-?\d{10,}(?![\d.eE])")


def literal_value(text: str) -> LiteralValue:
    """The value of the text in a `Literal`'s slot. An array is a plain tuple, and an NNEF tuple is a `Group`."""
    return _cached_value(text) if len(text) <= _LONGEST_CACHED else _value(text)


def _value(text: str) -> LiteralValue:
    if text[0] == "[":
        return _array(text)
    if text[0] in "'\"":
        return _unquote(text)
    return text == "true" if text in ("true", "false") else _number(text)


_cached_value = lru_cache(maxsize=8192)(_value)


def _number(text: str) -> int | float:
    return float(text) if "." in text or "e" in text or "E" in text else int(text)


def _items(text: str) -> list[int | float]:
    items = text.split(",")
    if items[0].strip() in ("true", "false"):
        return ["true" in item for item in items]
    points = text.count(".")
    if points == len(items):
        return list(map(float, items))
    return list(map(_number if points or "e" in text or "E" in text else int, items))


def _array(text: str) -> tuple[Any, ...]:
    if text.count("[") == 1 and "(" not in text:
        return tuple(_items(text[1:-1]))
    levels: list[list[Any]] = [[]]
    for piece in re.split(r"([][()])", text):
        if piece in ("[", "("):
            levels.append([])
        elif piece in ("]", ")"):
            items = levels.pop()
            levels[-1].append(tuple(items) if piece == "]" else Group(items))
        elif listed := piece.strip(", \t\n\r\v\f"):
            levels[-1] += _items(listed)
    return tuple(levels[0][0])


def has_integer_beyond(text: str, bits: int) -> bool:
    """Whether a number or an array of numbers has an integer that does not fit in a width of 32 bits or more."""
    return not all(fits_in_bits(int(digits), bits) for digits in _LONG_INTEGER.findall(text))


def fits_in_bits(integer: int, bits: int) -> bool:
    return -(1 << (bits - 1)) <= integer < 1 << (bits - 1)


def _unquote(text: str) -> str:
    # Only quotes and the backslash have escapes, so the backslash of 'dir\name' stays.
    return re.sub(r"""\\(['"\\])""", r"\1", text[1:-1]) if "\\" in text else text[1:-1]


def plain_name(text: str) -> str:
    """The name that an identifier stands for. In `i"..."`, a backslash takes any next character literally."""
    return re.sub(r"\\(.)", r"\1", text[2:-1]) if text[-1] in "'\"" else text


def quote(text: str) -> str:
    """A string literal with this value."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def spell_name(name: str) -> str:
    """An identifier for this name: itself where the standard allows that, or else tract's `i"..."`."""
    if name.isascii() and name.isidentifier() and name not in KEYWORDS:
        return name
    return 'i"' + re.sub(r"""(['"\\])""", r"\\\1", name) + '"'
