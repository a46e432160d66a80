"""Matrix products."""

from __future__ import annotations

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.registry import Addend, Arrays, Factor, Ints, KernelError, aligned, element_type, kernel


@kernel("matmul")
def matmul(A: Factor, B: Factor, /, *, transposeA: bool = False, transposeB: bool = False) -> Array:
    left, right = widened(A.mT if transposeA else A), widened(B.mT if transposeB else B)
    if left.shape[-1] != right.shape[-2]:
        raise KernelError(f"rows of {left.shape[-1]} items are multiplied by columns of {right.shape[-2]}")
    dtype = B.dtype if B.dtype.kind == "f" and A.dtype.kind != "f" else A.dtype
    if dtype.kind != "f" and A.dtype.itemsize < 4:
        return np.asarray(np.matmul(left, right, dtype=np.int32))
    if left.ndim == right.ndim > 2 and right.size and set(right.shape[:-2]) == {1}:
        # One matrix serves the whole batch, so one large product does the work of many small ones.
        rows = left.reshape(-1, left.shape[-1]) @ right.reshape(right.shape[-2:])
        output = rows.reshape(*left.shape[:-1], right.shape[-1])
    else:
        output = left @ right
    return np.asarray(output, dtype)


@kernel("linear")
def linear(input: Factor, filter: Factor, bias: Addend, /) -> Array:
    output = matmul(input, filter, transposeB=True)
    return np.add(*aligned(output, bias if output.dtype.kind == "f" else bias.astype(output.dtype, copy=False)))


def parse_expression(expr: str) -> tuple[list[str], str]:
    operands, _, result = expr.replace(" ", "").partition("->")
    if not result:  # To tract, an empty result is one that was left out.
        result = "".join(sorted(letter for letter in set(operands) - {","} if operands.count(letter) == 1))
    return operands.split(","), result


def contracted(inputs: Arrays, operands: list[str], result: str) -> Array:
    """Unlike NumPy's, tract's result may have axes that no operand has. Their extent is 1."""
    used = "".join(operands)
    found = np.einsum(
        f"{','.join(operands)}->{''.join(letter for letter in result if letter in used)}", *inputs, optimize="greedy"
    )
    return np.expand_dims(found, [axis for axis, letter in enumerate(result) if letter not in used])


@kernel("tract_core_einsum", "tract_onnx_einsum")
def einsum(inputs: Arrays, /, *, expr: str, acc: str = "") -> Array:
    dtype = element_type(acc) if acc else inputs[0].dtype
    operands = [widened(input.astype(dtype, copy=False)) for input in inputs]
    return contracted(operands, *parse_expression(expr)).astype(dtype, copy=False)


@kernel("tract_core_matmul")
def matmul_on_axes(A: Factor, B: Factor, /, *, axes: Ints) -> Array:
    """`axes` places m and k in `A`, k and n in `B`, and m and n in the result."""
    output = matmul(np.moveaxis(A, axes[0:2], (-2, -1)), np.moveaxis(B, axes[2:4], (-2, -1)))
    return np.moveaxis(output, (-2, -1), axes[4:6])
