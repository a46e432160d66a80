"""Lays out rows of text in columns."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._wording import printable


def aligned(rows: Sequence[Sequence[str]], widest: int, indent: str = "", first_number: int | None = None) -> list[str]:
    """The lines of a table. The columns from `first_number` on are aligned to the right.

    A cell that is longer than `widest` is kept whole, but does not widen its column for the other rows.
    """
    widths = [min(max(map(len, column)), widest) for column in zip(*rows, strict=True)]
    texts = len(widths) if first_number is None else first_number
    form = indent + "  ".join(f"%-{width}s" if at < texts else f"%{width}s" for at, width in enumerate(widths))
    return [printable(form % tuple(row)).rstrip() for row in rows]
