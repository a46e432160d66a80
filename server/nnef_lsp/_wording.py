"""English for messages, which any room may use."""

from __future__ import annotations

from collections.abc import Iterable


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


def listed(names: list[str], most: int = 4) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
