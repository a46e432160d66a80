"""The limits of tract's operations that both its dialect's rules and `--target tract` on a standard file report."""

from __future__ import annotations

from itertools import chain, repeat

from nnef_lsp._ops.values import Shape

IGNORES_ALPHA = "tract ignores the `alpha` of `elu`"
NO_EMPTY_SHAPE = "tract's `reshape` takes no empty shape"
NO_MULTIPLIER = "tract reads `groups = 0` as one group for each output channel, so it takes no multiplier"
NO_NEGATIVE_PADDING = "tract takes no negative padding in `{}`"
NO_SEPARABLE_DECONV = "tract cannot load `separable_deconv`, since it finds no padding for the point filter"
NO_REVERSE_PADDING = "tract's `{}` has no automatic padding for a filter that is no longer than its stride"


def lacks_reverse_padding(size: Shape, stride: Shape, dilation: Shape) -> bool:
    """Whether tract refuses to pad a reverse window by itself. An empty `stride` or `dilation` stands for ones."""
    axes = zip(size, chain(stride, repeat(1)), chain(dilation, repeat(1)), strict=False)
    return any(isinstance(spare := (width - 1) * gap - step, int) and spare < 0 for width, step, gap in axes)
