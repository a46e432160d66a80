"""A kernel for each operation. A kernel sees arrays and attributes alone, never what the analysis inferred."""

from nnef_lsp._runtime.kernels import (  # noqa: F401  (importing a family registers its kernels)
    activation,
    attention,
    convolution,
    elementwise,
    indexing,
    layout,
    normalization,
    pooling,
    products,
    quantization,
    recurrent,
    reduction,
    regions,
    resampling,
    sampling,
    signal,
)
from nnef_lsp._runtime.kernels.registry import IndexOutOfRange, Kernel, KernelError, find_kernel

__all__ = ["IndexOutOfRange", "Kernel", "KernelError", "find_kernel"]
