"""Which module of the framework each computation comes from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

from nnef_lsp._insight.blocks.flow import Computation

ModulePath: TypeAlias = tuple[str, ...]


def module_paths(computations: Sequence[Computation]) -> dict[Computation, ModulePath]:
    """A computation is in the module whose weights it reads, or else in the one that holds both its neighbours."""
    labelled = {each: found for each in computations for weight in each.weights if (found := _of_label(weight.label))}
    before: dict[Computation, ModulePath] = {}
    path: ModulePath = ()
    for each in computations:
        path = before[each] = labelled.get(each, path)
    paths, path = {}, ()
    for each in reversed(computations):
        path = labelled.get(each, path)
        shared = next(
            (at for at, pair in enumerate(zip(path, before[each], strict=False)) if pair[0] != pair[1]),
            len(before[each]),
        )
        paths[each] = path[:shared]
    return paths


def _of_label(label: str) -> ModulePath:
    if label.startswith("/") or ":" in label:
        return ()
    return tuple(re.split(r"[./]", label.removesuffix(".0"))[:-1])
