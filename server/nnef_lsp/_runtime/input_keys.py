"""Tells which of some saved arrays are a graph's inputs, by their keys."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

_NUMBERED = re.compile(r"input_([0-9]+)(?:=(.*))?")
"""`record` adds the name of an argument that has one, as in `input_1=mask`."""


def numbered(keys: Iterable[str]) -> dict[str, str | None]:
    """The keys of numbered inputs in their order, each with the name that it carries."""
    found = sorted(filter(None, map(_NUMBERED.fullmatch, keys)), key=lambda match: (len(match[1]), match[1]))
    return {match[0]: match[2] for match in found}


def input_keys(keys: Collection[str], inputs: Sequence[str]) -> dict[str, str]:
    """The key of each input that has an array: by name, or else by number, in the graph's order."""
    labels = numbered(keys)
    chosen = _by_label(labels, inputs)
    left = [name for name in inputs if name not in chosen]
    unclaimed = [key for key in labels if key not in chosen.values()]
    # An export may leave out an argument that was passed by keyword.
    for in_order in (unclaimed, [key for key in unclaimed if labels[key] is None]):
        # A submodule may be named as an input is, so a whole set of numbered arrays wins.
        unnamed = left if len(in_order) == len(left) else [name for name in left if name not in keys]
        # A graph may count its own inputs from `input_1`.
        if len(in_order) == len(unnamed) and not set(in_order) <= set(left):
            chosen |= zip(unnamed, in_order, strict=True)
            break
    return {name: name for name in left if name in keys and name not in chosen.values()} | chosen


def _by_label(labels: dict[str, str | None], inputs: Sequence[str]) -> dict[str, str]:
    """torch_to_nnef calls the item `mask` of a dictionary `input_0_mask`."""
    claims: dict[str, list[str]] = {}
    for key, label in labels.items():
        if label:
            longer = [name for name in inputs if name.endswith(f"_{label}") and name not in labels.values()]
            fitting = [label] if label in inputs else longer
            if len(fitting) == 1:
                claims.setdefault(fitting[0], []).append(key)
    return {name: keys[0] for name, keys in claims.items() if len(keys) == 1}
