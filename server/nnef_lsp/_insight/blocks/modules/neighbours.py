"""Places the computations whose own names show no module, by the modules of those around them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import groupby, pairwise, takewhile
from operator import attrgetter

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.modules.labels import ModulePath, common_path

_Paths = dict[Computation, ModulePath]


def among_scoped(computations: Sequence[Computation], known: _Paths, called: Container[ModulePath]) -> _Paths:
    """For a file whose identifiers show scopes. One that shows none is mostly at the top, but may have been renamed.

    It is in a module if both what it reads and what reads it are. `called` leaves out the containers that are only
    indexed, since those compute nothing.
    """
    paths = dict(known)
    above = _reached(computations, known, attrgetter("sources"))
    below = _reached(reversed(computations), known, attrgetter("readers"))
    for each in reversed(computations):
        if each in known:
            continue
        if _is_helper(each) and each.readers[0] in paths:
            paths[each] = paths[each.readers[0]]
        elif each.operation == "copy" and each in above:
            paths[each] = above[each]
        elif each in above and each in below:
            paths[each] = _innermost_called(common_path(above[each], below[each]), called)
    _place_unfinished(computations, known, paths, called)
    members = _members_of_copies(computations, paths)
    for before, each in pairwise(computations):
        if each.is_output and each not in known and paths.get(before) and before in each.sources:
            paths[each] = max(paths.get(each, ()), _as_in_earlier_copy(members, paths, before, each), key=len)
    return paths


def _innermost_called(path: ModulePath, called: Container[ModulePath]) -> ModulePath:
    while path and path not in called:
        path = path[:-1]
    return path


def _place_unfinished(
    computations: Sequence[Computation], known: _Paths, paths: _Paths, called: Container[ModulePath]
) -> None:
    """A statement that is still being typed is in the module around it in the text, which it would else cut in two."""

    def is_unfinished(each: Computation) -> bool:
        return each not in known and not each.is_output and (each.is_broken or not each.readers)

    runs = [list(run) for _, run in groupby(computations, is_unfinished)]
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        if is_unfinished(run[0]):
            around = _innermost_called(common_path(paths.get(before[-1], ()), paths.get(after[0], ())), called)
            paths |= {each: max(paths.get(each, ()), around, key=len) for each in run}


def _members_of_copies(computations: Sequence[Computation], paths: _Paths) -> Mapping[ModulePath, list[Computation]]:
    """The computations of each module that is in a list, in order."""
    members = defaultdict(list)
    for each in computations:
        checkpoint()
        path = paths.get(each, ())
        for end, part in enumerate(path, 1):
            if part.isdecimal():
                members[path[:end]].append(each)
    return members


def _reached(
    order: Iterable[Computation], known: _Paths, neighbours: Callable[[Computation], Sequence[Computation]]
) -> _Paths:
    """For each computation, the module that holds all the nearest known ones in one direction."""
    reached = dict(known)
    for each in order:
        checkpoint()
        if each not in known and (paths := [reached[other] for other in neighbours(each) if other in reached]):
            reached[each] = reduce(common_path, paths)
    return reached


def _is_helper(computation: Computation) -> bool:
    """Whether the exporter added it to adapt one operand, and named it after that."""
    is_derived = any(computation.name.startswith(f"{source.name}_") for source in computation.sources)
    return is_derived and len(computation.readers) == 1


def _as_in_earlier_copy(
    copies: Mapping[ModulePath, list[Computation]], paths: _Paths, before: Computation, output: Computation
) -> ModulePath:
    """An output has lost its scope. If it ends the last of some layers, the one before shows where it belongs."""
    path = paths[before]
    for at in reversed([at for at, part in enumerate(path) if part.isdecimal()]):
        sibling = (*path[:at], str(int(path[at][-9:]) - 1))
        members = copies.get(sibling, [])
        if len(members) > 1 and (members[-2].operation, members[-1].operation) == (before.operation, output.operation):
            has_same_place = paths[members[-2]][at + 1 :] == path[at + 1 :]
            if has_same_place:
                return (*path[: at + 1], *paths[members[-1]][at + 1 :])
    return ()


def among_labelled(computations: Sequence[Computation], owners: Mapping[Computation, ModulePath]) -> _Paths:
    """For a file in which only weights have paths. What is written between two parts of a module is in that module."""
    paths = dict(owners)
    first_readers = {each.weights[0].label: each for each in reversed(list(owners))}
    marks = [
        at for at, each in enumerate(computations) if each in owners and first_readers[each.weights[0].label] is each
    ]
    entries: dict[ModulePath, int] = {}
    """For each module, the earliest statement that its first layer reads."""
    for start, end in pairwise([*marks, len(computations)]):
        checkpoint()
        first, path = computations[start], owners[computations[start]]
        # A module of a single layer has no branches to join.
        deepest = len(path) if path in entries else len(path) - 1
        for length in range(1, len(path) + 1):
            entries.setdefault(path[:length], _entry(first))
        shared = common_path(path, owners[computations[end]]) if end < len(computations) else ()
        between = computations[start + 1 : end]
        for length in range(deepest, len(shared), -1):
            module = path[:length]
            join = next((at for at, each in enumerate(between) if _joins(each, module, entries[module], paths)), -1)
            named = takewhile(partial(_is_named_after, module), between[join + 1 :])
            for each in [*between[: join + 1], *named]:
                paths.setdefault(each, module)
        for each in between:
            paths.setdefault(each, shared)
    return paths


def _is_named_after(module: ModulePath, computation: Computation) -> bool:
    """As `layer1_0_relu` is after `layer1.0`."""
    return computation.name.startswith("_".join(module) + "_")


def _entry(layer: Computation) -> int:
    return min((source.statement for source in layer.sources), default=-1)


def _joins(computation: Computation, module: ModulePath, entry: int, paths: _Paths) -> bool:
    """Whether it joins the branches of the module that starts at `entry`, as the sum at the end of a residual unit."""
    sources = computation.sources
    return (
        not computation.is_layer
        and len(sources) > 1
        and all(each.statement == entry or paths.get(each, module)[: len(module)] == module for each in sources)
    )
