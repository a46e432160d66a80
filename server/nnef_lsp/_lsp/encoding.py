"""Encodes a long answer on a background thread. One call of `json.dumps` would hold up all threads until it ends."""

from __future__ import annotations

import json
from typing import NamedTuple

from nnef_lsp._dims import checkpoint

_NUMBERS_AT_ONCE = 2000
_as_json = json.JSONEncoder(separators=(",", ":")).encode


class Encoded(NamedTuple):
    """The result of a request, as JSON."""

    content: bytes


def encoded(answer: object) -> Encoded:
    """For an answer that is made of plain lists and dicts."""
    return Encoded(_in_pieces(answer).encode())


def _in_pieces(value: object) -> str:
    checkpoint()
    if isinstance(value, dict) and list in map(type, value.values()):
        return "{" + ",".join(f"{_as_json(str(key))}:{_in_pieces(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, list) or not value:
        return _as_json(value)
    if isinstance(value[0], int):
        starts = range(0, len(value), _NUMBERS_AT_ONCE)
        return "[" + ",".join(_as_json(value[start : start + _NUMBERS_AT_ONCE])[1:-1] for start in starts) + "]"
    return "[" + ",".join(map(_in_pieces, value)) + "]"
