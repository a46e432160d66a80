"""Takes away the frames that would make the arrows of a picture run in circles.

A U-Net keeps its layers in lists such as `up` and `decoders`, and calls them in turns. Closed, each list would read
from the other. Without those two frames, `up.0`, `decoders.0`, `up.1` and so on follow one another.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeAlias

Part: TypeAlias = tuple[str, int]
"""`"block"` or `"node"`, and the position in that list."""


def tangled_blocks(
    blocks: Sequence[Mapping[str, Any]],
    homes: Mapping[int, int | None],
    arrows: Collection[tuple[int, int]],
    removable: Collection[int],
) -> set[int]:
    """Those of the `removable` blocks to take away. `homes` has the block of each node that is shown, in order."""
    removed: set[int] = set()
    while found := set(_in_circles(_paths(blocks, homes, removed), arrows)).intersection(removable):
        removed |= found
    return removed


def _paths(
    blocks: Sequence[Mapping[str, Any]], homes: Mapping[int, int | None], removed: Collection[int]
) -> dict[int, tuple[Part, ...]]:
    """For each node, the blocks around it from the outermost, and then itself."""
    around: dict[int | None, tuple[Part, ...]] = {None: ()}
    for position, block in enumerate(blocks):
        outer = around[block["parent"]]
        around[position] = outer if position in removed else (*outer, ("block", position))
    return {node: (*around[block], ("node", node)) for node, block in homes.items()}


def _in_circles(paths: Mapping[int, tuple[Part, ...]], arrows: Iterable[tuple[int, int]]) -> Iterator[int]:
    """The blocks on a circle of siblings whose work is interrupted by that of another on the circle."""
    readers = defaultdict(set)
    for source, target in arrows:
        start, end = next(pair for pair in zip(paths[source], paths[target], strict=False) if pair[0] != pair[1])
        readers[start].add(end)
    circles = _components(readers)
    turns = defaultdict(list)
    for path in paths.values():
        for part in path:
            if part in circles:
                turns[circles[part]].append(part)
    stretches = Counter(part for parts in turns.values() for part, _ in groupby(parts))
    return (position for (_, position), count in stretches.items() if count > 1)


def _components(readers: Mapping[Part, Collection[Part]]) -> dict[Part, Part]:
    """For each part, one that stands for its strongly connected component, by Kosaraju's method."""
    sources = defaultdict(list)
    for source, targets in readers.items():
        for target in targets:
            sources[target].append(source)
    seen: set[Part] = set()
    finished = [part for start in readers for part in _walk(start, readers, seen)]
    seen.clear()
    return {part: start for start in reversed(finished) for part in _walk(start, sources, seen)}


def _walk(start: Part, following: Mapping[Part, Collection[Part]], seen: set[Part]) -> Iterator[Part]:
    """The parts that `start` leads to and that are not yet `seen`, each after those that it leads to."""
    stack = [] if start in seen else [(start, iter(following.get(start, ())))]
    seen.add(start)
    while stack:
        unseen = next((part for part in stack[-1][1] if part not in seen), None)
        if unseen is None:
            yield stack.pop()[0]
        else:
            seen.add(unseen)
            stack.append((unseen, iter(following.get(unseen, ()))))
