"""English for messages, and the layout of amounts and tables, which any room may use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

GIVE_A_SIZE = "give the symbol a size, with `--set` or in Python with `sizes`"
"""Advice for a diagnostic, which does not know who reads it."""
_CONTROL = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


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


def listed_sizes(sizes: Mapping[str, int], names: Iterable[str] | None = None) -> str:
    """As in `N = 1, H = 224`. With `names`, only those, and in their order."""
    listed = sizes if names is None else dict.fromkeys(names)
    return ", ".join(f"{name} = {sizes[name]}" for name in listed if name in sizes)


def printable(text: str) -> str:
    """Replaces control characters one for one, so that a model's text cannot steer the terminal."""
    return text if text.isprintable() else re.sub(_CONTROL, "\ufffd", text)


def shortened(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def amount(number: int) -> str:
    return _scaled(number, 1000, ("", "k", "M", "G", "T", "P")) if number >= 10_000 else f"{number:,}"


def byte_size(count: int) -> str:
    """To three digits, such as `12 B` or `1.25 MiB`."""
    return _scaled(count, 1024, ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"))


def _scaled(number: int, base: int, units: tuple[str, ...]) -> str:
    for power, unit in enumerate(units):
        if number < 999.5 * base**power:
            return f"{number / base**power:.3g} {unit}"
    return f"over 999 {units[-1]}"


def aligned(rows: Sequence[Sequence[str]], widest: int, indent: str = "", first_number: int | None = None) -> list[str]:
    """The lines of a table. The columns from `first_number` on are aligned to the right.

    A cell that is longer than `widest` is kept whole, but does not widen its column for the other rows.
    """
    widths = [min(max(map(len, column)), widest) for column in zip(*rows, strict=True)]
    texts = len(widths) if first_number is None else first_number
    form = indent + "  ".join(f"%-{width}s" if at < texts else f"%{width}s" for at, width in enumerate(widths))
    return [printable(form % tuple(row)).rstrip() for row in rows]
