"""What a run in a lower precision is asked, and what it found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._insight.blocks import Block

Precision: TypeAlias = Literal["f16", "quant"]


class PrecisionRequest(NamedTuple):
    """An output agrees if its error is at most `most_error`, or if no item is off by more than `most_difference`."""

    precision: Precision
    most_error: float = 0.01
    most_difference: float = 0.0


class TensorError(NamedTuple):
    """How far a tensor is from its value in `f32`."""

    error: float
    """The relative error. For integers and flags, the share of the items that differ."""
    cosine: float
    agrees: bool
    largest: float
    """The largest finite magnitude in `f32`; 0 for integers and flags."""


class BlockError(NamedTuple):
    """The error of a block's main result, and the largest among the tensors that it reads."""

    block: Block
    error: float
    incoming: float


class LargeTensor(NamedTuple):
    """A tensor with its largest finite magnitude in `f32`."""

    name: str
    line: int
    largest: float


class KeptBlock(NamedTuple):
    """A block to keep in `f32`."""

    name: str
    lines: tuple[tuple[int, int], ...]
    is_whole: bool
    """If not, only the block's own statements are meant, and not the blocks inside it."""


class PrecisionReport(NamedTuple):
    """How the run in the lower precision compares with the one in `f32`."""

    request: PrecisionRequest
    agrees: bool
    """Whether the run reached its end, with every output agreeing."""
    outputs: tuple[str, ...]
    tensors: Mapping[str, TensorError]
    """By identifier, as far as the run came."""
    blocks: tuple[BlockError, ...]
    """Each before those that are inside it."""
    nearest: tuple[LargeTensor, ...] = ()
    """For `f16`, the tensors with the largest magnitudes."""
    keep: tuple[KeptBlock, ...] = ()
    """Blocks with which a run has shown the outputs to agree. Empty if they agree anyway, or if none were found."""
    kept_error: float = 0.0
    """The largest error of an output in that run."""
    kept_share: float = 0.0
    """The share of the multiply-adds that those blocks have."""
    runs: int = 0
    """How many runs the search took."""
    is_minimal: bool = True
    """False if the search ended before it had tried to do without each of the blocks."""
