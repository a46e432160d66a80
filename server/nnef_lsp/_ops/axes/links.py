"""What an axis map is made of.

An axis map is about one result of one call. For each operand that the result reads, it has a link for each of the
operand's axes. The link tells which positions on that axis a result item can depend on. The item depends on no operand
item that one of the links rules out.

An operand of rank 0, or of unknown rank, has no links, so any of its items may be read. An operand that the result does
not read is not in the map.
"""

from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._dims import Dim
from nnef_lsp._ops.effect import Place


class Sliding(NamedTuple):
    """Result position `p` reads the operand at `p * stride + offset + k * dilation`, for each `k` below `size`.

    A convolution has minus its front padding as the offset. Slices, padding and the parts of a `concat` have a size
    of 1, and a slice that goes backwards has a negative stride. No field is `UNKNOWN`.
    """

    size: Dim = 1
    stride: Dim = 1
    dilation: Dim = 1
    offset: Dim = 0
    transposed: bool = False
    """Whether the two sides swap, as in `deconv` and up-sampling: operand position `p` reaches those of the result."""
    border: str = "constant"
    """What a position outside the operand reads: no item for `constant`, and otherwise the one that `pad` puts there
    with the border `replicate`, `reflect` or `reflect-even`."""


class Resampled(NamedTuple):
    """Result position `p` reads the operand at `(p * stride + offset + k) // parts`, for each `k` below `size`.

    It is a window on the operand with each position cut into `parts`. A position outside reads the nearest one inside.
    """

    size: int
    stride: int
    offset: int
    parts: int


class Running(NamedTuple):
    """Result position `p` reads all operand positions up to `p + offset`, or from there on if it runs backwards."""

    backwards: bool = False
    offset: Dim = 0


class Regrouped(NamedTuple):
    """A reshape merges or splits axes: an item's row-major index within `axes` is its index within `result_axes`."""

    axes: range
    result_axes: range


Reach: TypeAlias = (
    Literal["same", "broadcast", "tiled", "whole", "chosen", "stretched", "unknown"]
    | Sliding
    | Resampled
    | Running
    | Regrouped
)
"""Which positions of an operand's axis a result position `p` reads.

- `same`: position `p`. If an extent that is not known turns out to be 1, it broadcasts instead.
- `broadcast`: the only one, since the operand's extent is 1.
- `tiled`: `p` modulo the operand's extent.
- `whole`: all of them, as in a reduction, a softmax or a sum of products.
- `chosen`: those that the values of another operand pick.
- `stretched`: those around a place that depends on the extents of both axes, as when corners are aligned.
- `unknown`: the map cannot tell.
"""


class AxisLink(NamedTuple):
    """How a result depends on one axis of an operand."""

    axis: int | None
    """None if the operand lacks the axis, as for `stack`. It then counts as having the one position 0."""
    result_axis: int | None
    """None if no axis of the result takes its place, and `p` is then 0. For `Regrouped`, the first of the group."""
    reach: Reach


AxisMap: TypeAlias = dict[Place, tuple[AxisLink, ...]]


def links_to(axis_map: AxisMap, result_axis: int) -> list[tuple[Place, AxisLink]]:
    """The axes of operands that one axis of the result depends on, in the order of the operands."""
    return [
        (operand, link)
        for operand, links in axis_map.items()
        for link in links
        if link.result_axis == result_axis
        or (isinstance(link.reach, Regrouped) and result_axis in link.reach.result_axes)
    ]
