"""What is known of how one tensor depends on the signal."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import inf
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._dims import Dim
from nnef_lsp._insight.reach.frames import InputFrames
from nnef_lsp._ir.graph import Step

Blocker: TypeAlias = Literal[
    "whole",  # It reads all of the time axis.
    "attention",  # Each frame reads all others.
    "backwards",  # Each frame reads all later ones.
    "end",  # It reads frames that are counted from the end.
    "reversal",
    "sequel",  # It puts the signal after another that is as long.
]
Doubt: TypeAlias = Literal[
    "mask",  # A mask that is not followed may hide the later frames.
    "chosen",  # The values of a tensor pick the frames.
    "stretched",  # The places that it samples depend on the length.
    "length",  # It computes with the length of the signal.
    "symbolic",  # A window rests on another symbol.
    "tangled",  # Time is merged with other axes, or goes at two rates on one axis.
    "too-fine",
    "opaque",  # Nothing tells what the operation reads.
]
BLOCKERS: tuple[Blocker, ...] = ("whole", "attention", "backwards", "end", "reversal", "sequel")


class StreamCause(NamedTuple):
    """A step that needs the whole signal, or of which that cannot be told."""

    step: Step
    statement: int
    """That of the outermost graph, also for a step of a submodel."""
    kind: Blocker | Doubt

    @property
    def is_blocker(self) -> bool:
        return self.kind in BLOCKERS


class Interrupted(Exception):
    """Time cannot be followed through a step."""

    def __init__(self, kind: Blocker | Doubt) -> None:
        super().__init__(kind)
        self.kind = kind


class Track(NamedTuple):
    """An axis on which a tensor has time. The scores of attention have two."""

    axis: int
    frames: InputFrames
    outer: Dim = 1
    inner: Dim = 1
    """After a reshape, the axis may also hold other axes: these are their extents, before and after time."""
    is_blamed: bool = False
    """Whether a cause already stands for reading the whole of this axis, as a softmax does for the product after it."""

    @property
    def is_merged(self) -> bool:
        return self.outer != 1 or self.inner != 1


class Dependence(NamedTuple):
    """An item depends on what each track gives for its position, and on what the other fields add.

    Past a cause, the tracks go on as if it had been cured, so that the causes after it are found too.
    """

    tracks: tuple[Track, ...] = ()
    opening: float = -inf
    """Every item also depends on the input frames from the start up to this one."""
    causes: int = 0
    """The causes that it is computed from, as bits of their positions in the list of all."""


INDEPENDENT = Dependence()


def joined(parts: Iterable[Dependence]) -> Dependence:
    """What depends on all the parts, whose tracks are on its own axes."""
    first, *others = [*parts] or [INDEPENDENT]
    if not others:
        return first
    tracks, opening, causes = {track.axis: track for track in first.tracks}, first.opening, first.causes
    for part in others:
        opening, causes = max(opening, part.opening), causes | part.causes
        for track in part.tracks:
            known = tracks.setdefault(track.axis, track)
            if known is not track:
                frames = known.frames.joined(track.frames)
                if frames is None or (known.outer, known.inner) != (track.outer, track.inner):
                    raise Interrupted("tangled")
                tracks[track.axis] = Track(
                    track.axis, frames, track.outer, track.inner, known.is_blamed or track.is_blamed
                )
    return Dependence(tuple(tracks[axis] for axis in sorted(tracks)), opening, causes)


class ReachFigures(NamedTuple):
    """Frame `t` depends only on the input frames from `floor(t * step) - behind` to `floor(t * step) + ahead`.

    None is unbounded or unknown. All fields are None for a tensor that does not have the signal on an axis.
    """

    axis: int | None = None
    step: Fraction | None = None
    behind: int | None = None
    ahead: int | None = None
    width: int | None = None
    """The most input frames that one frame spans."""
    delay: int | None = None
    """The fewest of its own frames by which a stream can be late."""
