"""tract's own operations, and its reading of the standard ones. Knows no document and no file."""

LACKING = frozenset(
    {"constant", "update", "split", "rcp", "gather", "cast", "gelu", "silu", "selu", "add_n", "copy_n"}
    | {"argmax_pool", "sample", "desample", "nearest_downsample", "area_downsample"}
    | {"linear_quantize", "min_max_linear_quantize", "zero_point_linear_quantize", "logarithmic_quantize"}
    | {"avg_roi_pool", "max_roi_pool", "roi_resample", "avg_roi_align", "max_roi_align"}
)
"""The standard operations that tract does not have."""
