"""English for messages, which any room may use."""

from __future__ import annotations

import re
from collections.abc import Iterable

GIVE_A_SIZE = "give the symbol a size, with `--set` or in Python with `sizes`"
"""Advice for a diagnostic, which does not know who reads it."""
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """The closest of some names, if one is close. Case does not count."""
    from difflib import get_close_matches

    if len(word) > 100:
        return None
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    close = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def quoted_names(names: list[str], most: int = 4) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def byte_size(count: int) -> str:
    """A count of bytes in the largest unit that it fills, such as `12 B` or `1.5 MiB`."""
    power = min(max(count.bit_length() - 1, 0) // 10, len(_BYTE_UNITS) - 1)
    return f"{count} B" if power == 0 else f"{min(count, 10**40) / 1024**power:.1f} {_BYTE_UNITS[power]}"


def printable(text: str) -> str:
    """Replaces control characters one for one, so that a model's text cannot steer the terminal."""
    return text if text.isprintable() else _CONTROL.sub("\ufffd", text)
