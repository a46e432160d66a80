"""Made-up data. What a tensor is used for decides its values, so that a sound network stays finite and in range."""

from __future__ import annotations

import math
from collections.abc import Iterator
from zlib import crc32

import numpy as np

from nnef_lsp._ir.graph import LITERAL, Argument, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import steps_at_any_depth
from nnef_lsp._ops.names import SCAN
from nnef_lsp._ops.nested import tensors_in, with_tensors
from nnef_lsp._ops.operand_roles import FACTOR, POSITIVE, Role
from nnef_lsp._ops.values import Conformed
from nnef_lsp._runtime.elements import Array, DType
from nnef_lsp._runtime.kernels.recurrent import named_in_body


def _inferred(argument: Argument | None) -> Conformed:
    return None if argument is None else with_tensors(argument, TensorRef, lambda tensor: tensor.inferred)


def _demands(step: Step) -> Iterator[tuple[object, Role]]:
    """What an operation asks of its arguments."""
    for parameter, role in step.traits.roles.items():
        if callable(role):
            role = role({name: _inferred(argument) for name, argument in step.arguments.items()})
        yield step.arguments[parameter], role


def _is_square(step: Step) -> bool:
    factors = [step.arguments[parameter] for parameter, role in step.traits.roles.items() if role == FACTOR]
    return len(factors) == 2 and factors[0] is factors[1]


def _passed_back(step: Step, role: Role, roles: dict[TensorRef, Role]) -> Iterator[tuple[object, Role]]:
    """What the uses of a step's results, which have `role`, ask of its arguments."""
    traits, arguments = step.traits, tuple(step.arguments.values())
    if traits.rearranges or traits.copies_items or step.operation == LITERAL:
        yield arguments[0], role
    elif traits.keeps_positive and role.positive:
        if not _is_square(step):
            yield arguments, POSITIVE
    elif traits.computes_indices and role.choices:
        yield arguments, Role(choices=1)
    elif step.body:
        for argument, parameter in _feeds(step, step.body):
            yield argument, roles.get(parameter, Role())


def _feeds(step: Step, body: LoweredGraph) -> Iterator[tuple[object, TensorRef]]:
    """The arguments of a loop or a submodel, each with the input of the body that it feeds."""
    if step.operation != SCAN:
        yield from zip(tensors_in([step.arguments["input"]], TensorRef), body.inputs.values(), strict=False)
        return
    for entries in (step.arguments["scan"], step.arguments["full"], step.arguments["state"]):
        if not isinstance(entries, tuple):
            continue
        for entry in entries:
            if isinstance(entry, tuple) and isinstance(entry[0], str):
                yield entry[1], body.inputs[named_in_body(entry[0], body.inputs)]


def roles_in(lowered: LoweredGraph) -> dict[TensorRef, Role]:
    """What each tensor is used for, directly or through the steps that pass its items on."""
    roles: dict[TensorRef, Role] = {}
    for step in reversed(list(steps_at_any_depth(lowered.steps))):
        role = Role()
        for ref in step.results:
            role = role.merged(roles.get(ref, role))
        for value, wanted in (*_demands(step), *_passed_back(step, role, roles)):
            for ref in tensors_in([value], TensorRef):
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
