"""Made-up data. What a tensor is used for decides its values, so that a sound network stays finite and in range."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.elements import Array, DType
from nnef_lsp._runtime.kernels.products import parse_expression
from nnef_lsp._runtime.kernels.recurrent import body_name


class Role(NamedTuple):
    choices: int | None = None
    """It indexes this many things."""
    positive: bool = False
    terms: int = 0
    """It weighs a sum of this many products."""
    factor: bool = False
    """It scales another tensor."""
    exactly: float | None = None

    def merged(self, other: Role) -> Role:
        choices = [count for count in (self.choices, other.choices) if count is not None]
        return Role(
            min(choices, default=None),
            self.positive or other.positive,
            max(self.terms, other.terms),
            self.factor or other.factor,
            other.exactly if self.exactly is None else self.exactly,
        )


_POSITIVE = Role(positive=True)
_MOVING = preflight.REARRANGING | {
    "cast",
    "tract_core_cast",
    "slice",
    "tile",
    "split",
    "unstack",
    "tract_core_broadcast",
}
_MOVING |= {"gather", "tract_core_gather", "concat", "stack", "pad", "<literal>"}
_KEEPING_SIGN = {"add", "add_n", "mul", "div", "min", "sum_reduce", "mean_reduce", "max_reduce", "min_reduce"}
_KEEPING_SIGN |= {"matmul", "linear", "conv", "tract_core_einsum", "box", "avg_pool", "max_pool", "relu", "abs"}
_NEEDING_POSITIVE = {"log", "log2", "sqrt", "rsqrt", "rsqr", "rcp", "recip"}


def _shape(value: Any) -> list[int]:
    """An extent that is not known counts as 1."""
    shape = value.inferred.shape if isinstance(value, TensorRef) else None
    return [extent if type(extent) is int else 1 for extent in shape or ()]


def _extent(value: Any, axis: Any) -> int:
    shape = _shape(value)
    return shape[axis] if type(axis) is int and -len(shape) <= axis < len(shape) else 1


def _summed_letters(expr: str, inputs: Any) -> int:
    operands, result = parse_expression(expr)
    extents = {
        letter: _extent(ref, at) for ref, axes in zip(inputs, operands, strict=False) for at, letter in enumerate(axes)
    }
    return math.prod(extent for letter, extent in extents.items() if letter not in result)


def _demands(step: Step) -> Iterator[tuple[Any, Role]]:
    """What an operation asks of its arguments."""
    by_name = step.arguments
    first, second, third = (*by_name.values(), None, None, None)[:3]
    match step.operation:
        case "gather" | "tract_core_gather" | "tract_core_gather_elements" | "tract_core_scatter_elements":
            yield second, Role(choices=_extent(first, by_name["axis"]))
        case "tract_core_gather_nd" | "tract_core_scatter_nd":
            start = by_name.get("batch_dims") or 0
            yield second, Role(choices=min(_shape(first)[start : start + _extent(second, -1)], default=1))
        case "sample" | "desample":
            yield second, Role(choices=math.prod(by_name["size"]))
        case "tract_core_one_hot":
            yield first, Role(choices=by_name["dim"])
        case "tract_core_topk":
            yield second, Role(exactly=1)
        case "tract_core_resize":
            yield by_name["scales"], Role(exactly=1)
        case "conv" | "deconv" | "tract_core_qconv":
            yield second, Role(terms=math.prod(_shape(second)) // max(min(_shape(second)[:2], default=1), 1))
            if step.operation == "conv":
                yield second, Role(terms=math.prod(_shape(second)[1:]))
        case "linear":
            yield second, Role(terms=_extent(second, -1))
        case "matmul":
            yield (first, second), Role(terms=_extent(second, -1 if by_name["transposeB"] else -2))
        case "tract_core_einsum" if isinstance(first, tuple):
            yield first, Role(terms=_summed_letters(by_name["expr"], first))
        case "batch_normalization":
            yield (by_name["variance"], by_name["scale"]), _POSITIVE
        case "mul":
            yield (first, second), Role(factor=True)
        case "div" | "logarithmic_quantize" | "tract_extra_exp_unit_norm":
            yield second, _POSITIVE
        case "pow" if isinstance(second, int | float):
            yield first, Role(positive=second < 0 or second % 1 != 0)
        case "pow":
            yield second, Role(exactly=2)
        case "acosh":
            yield first, Role(exactly=2)
        case "zero_point_linear_quantize" | "linear_quantize" | "min_max_linear_quantize":
            yield third, _POSITIVE
        case operation if operation in _NEEDING_POSITIVE:
            yield first, _POSITIVE
        case operation if "roi_" in operation:
            yield second, _POSITIVE
            yield third, Role(choices=_extent(first, 0))


def _passed_back(step: Step, role: Role, roles: dict[TensorRef, Role]) -> Iterator[tuple[Any, Role]]:
    """What the uses of a step's results ask of its arguments."""
    arguments = tuple(step.arguments.values())
    if step.operation in _MOVING:
        yield arguments[0], role
    elif step.operation in _KEEPING_SIGN and role.positive:
        is_square = step.operation == "mul" and arguments[0] is arguments[1]
        if not is_square and step.operation != "abs":
            yield arguments, _POSITIVE
    elif step.operation in ("add", "mul") and role.choices:
        yield arguments, Role(choices=1)
    elif step.body and step.operation == "tract_core_scan":
        for kind in ("scan", "full", "state"):
            for entry in step.arguments[kind]:
                if isinstance(entry, tuple):
                    yield entry[1], roles.get(step.body.inputs[body_name(step.body.inputs, entry[0])], Role())
    elif step.body:
        for argument, parameter in zip(preflight.refs_in(arguments[0]), step.body.inputs.values(), strict=False):
            yield argument, roles.get(parameter, Role())


def roles_in(lowered: LoweredGraph) -> dict[TensorRef, Role]:
    roles: dict[TensorRef, Role] = {}
    for step in reversed(list(preflight.all_steps(lowered))):
        role = Role()
        for ref in step.results:
            role = role.merged(roles.get(ref, role))
        for value, wanted in (*_demands(step), *_passed_back(step, role, roles)):
            for ref in preflight.refs_in(value):
                roles[ref] = wanted.merged(roles.get(ref, wanted))
    return roles


def _interval(shape: tuple[int, ...], role: Role, is_input: bool) -> tuple[float, float]:
    long_axes = [extent for extent in shape if extent > 1]
    terms = 0 if is_input else role.terms or (max(long_axes) if len(long_axes) > 1 and not role.factor else 0)
    if role.positive:
        return 0.5 / max(terms, 1), 1.5 / max(terms, 1)
    if terms:  # A variance of 1 / terms keeps the size of what passes through.
        return -math.sqrt(3 / terms), math.sqrt(3 / terms)
    return (-1, 1) if is_input else (0.8, 1.2) if role.factor else (-0.1, 0.1)


def invent(key: str, seed: int, shape: tuple[int, ...], dtype: DType, role: Role, *, is_input: bool) -> Array:
    """The values depend on the seed and the key alone, so editing the rest of the graph leaves them as they were."""
    random = np.random.default_rng([seed, crc32(key.encode())])
    if role.choices is not None and dtype.kind != "b":
        most = min(role.choices, np.iinfo(dtype).max) if dtype.kind in "iu" else role.choices
        return random.integers(0, max(most, 1), shape).astype(dtype)
    if role.exactly is not None:
        return np.full(shape, role.exactly, dtype)
    if dtype.kind == "b":  # Whichever value masks, no row is masked throughout.
        return np.resize(np.array([True, False]), shape)
    if dtype.kind in "iu" and dtype.itemsize == 1:
        return random.integers(1 if role.positive else np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    if dtype.kind != "f":  # Counts, offsets and masks are all safe at 1.
        return np.ones(shape, dtype)
    low, high = _interval(shape, role, is_input)
    items = random.random(shape, np.float32)
    items *= high - low
    items += low
    return items.astype(dtype, copy=False)
