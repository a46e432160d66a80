"""What hover says of a tensor's items: those of the last run, and those that a weight's file holds."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from nnef_lsp._container import TensorHeader
from nnef_lsp._ide.markdown import code, escaped, paragraphs, prose
from nnef_lsp._wording import counted, shortened

Statistics: TypeAlias = Mapping[str, Any]
"""The `min`, `max`, `mean`, `nans` and `infinities` of a tensor, as far as it has numbers.

A run adds `shape`, `dtype` and `seconds`, and if it compared the tensor, its `error` and with what it was `compared`.
A file adds its `first` items, or has nothing but a `problem`.
"""
StoredValues: TypeAlias = Callable[[str], Statistics | None]
"""Gives the statistics of a label's file, or None while that is being read."""


def of_run(statistics: Statistics) -> str:
    parts = [f"{code(str(statistics['shape']))} of {escaped(str(statistics['dtype']))}"]
    parts += _spread(statistics, math.prod(statistics["shape"]))
    if statistics.get("seconds") is not None:
        parts.append(f"in {statistics['seconds'] * 1000:.2f} ms")
    error = (
        f"Relative error {_number(statistics['error'])} {prose(statistics['compared'])}"
        if "error" in statistics
        else None
    )
    return paragraphs(f"Last run: {', '.join(parts)}", error)


def of_stored(header: TensorHeader, statistics: Statistics | None) -> str | None:
    if statistics is None:
        return "Its values are being read. Hover again in a moment."
    if "problem" in statistics:
        return f"Its values cannot be read: {prose(statistics['problem'])}"
    first = statistics["first"]
    if not first:
        return None
    listed = code(shortened(", ".join(map(_item, first))) + (", …" if header.volume > len(first) else ""))
    if header.volume == 1:
        return f"Stored value: {listed}"
    parts = _spread(statistics, header.volume)
    if header.dtype.startswith("f") and not statistics["nans"]:
        parts.append("no NaN")
    # These are not the real numbers that they stand for, which `graph.quant` gives.
    subject = "Stored integers" if header.dtype[0] in "iu" else "Stored values"
    return paragraphs(f"{subject}: {', '.join(parts)}" if parts else None, f"First items: {listed}")


def _spread(statistics: Statistics, size: int) -> list[str]:
    parts, nans = [], statistics.get("nans")
    if infinities := statistics.get("infinities"):
        parts.append(f"infinite in {infinities} of {counted(size, 'item')}")
    if nans:
        parts.append(f"NaN in {nans} of {counted(size, 'item')}")
    has_numbers = nans != size
    if has_numbers and statistics.get("min") is not None:
        parts.append(
            f"{'the others ' if nans else ''}from {_number(statistics['min'])} to {_number(statistics['max'])}"
        )
    if has_numbers and statistics.get("mean") is not None:
        parts.append(f"mean {_number(statistics['mean'])}")
    return parts


def _item(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _number(value: object) -> str:
    return escaped(_item(value))
