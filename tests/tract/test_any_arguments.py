"""A file that is being typed hands a rule anything. No rule may raise, or give a result that contradicts itself."""

import math
import random

import pytest

from nnef_lsp._dims import UNKNOWN, Facts, Poly, at_least, symbol
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._ops.element_types import (
    BOOL,
    F32,
    I32,
    I64,
    STRING,
    TDIM,
)
from nnef_lsp._ops.registry import apply, lookup, operation_names
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Group, Type

S = symbol("S")
INTEGERS = [0, 0, 1, 1, 1, 2, 2, 3, -1, 2**70, S, S - 1, UNKNOWN]
ITEMS = {
    ("integer", TDIM): INTEGERS,
    ("integer", I32): [0, 1, 2, -3],
    ("scalar", F32): [0.0, 0.5, 2.0, -1.5, 1e38, math.inf, S, UNKNOWN],
    ("logical", BOOL): [True, False, at_least(S, 2), UNKNOWN],
    ("string", STRING): ["a"],
}
STRINGS = ["f32", "tdim", "bool", "constant", "ij,jk->ik", "ii", "a", "full", "last", "", None]


class Host:
    facts, dialect, explain, body_macs = Facts(0), TRACT, True, 1

    def fragment(self, name):
        only = (Parameter("a", Type("tensor")),)
        return Signature(name, only, only)

    def call_fragment(self, name, arguments):
        return dict(arguments)

    def submodel(self, label, inputs):
        return inputs

    def is_symbolic(self, extent):
        return isinstance(extent, Poly)

    def resource(self, label, key):
        return (1, 2.5)


def some_tensor(draw):
    (kind, dtype), choices = draw.choice(list(ITEMS.items()))
    if draw.random() < 0.1:
        return draw.choice([Tensor(None, None), Tensor("integer", (S,), I64, None, (S, 1))])
    shape = tuple(draw.choice([0, 1, 1, 2, 2, 2, 3, S, UNKNOWN]) for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 4])))
    known = all(isinstance(extent, int) for extent in shape) and draw.random() < 0.8
    return Tensor(kind, shape, dtype, tuple(draw.choices(choices, k=math.prod(shape))) if known else None)


def some_value(draw, declared):
    if draw.random() < 0.03:
        return UNKNOWN
    if declared.kind == "array":
        return tuple(some_value(draw, declared.items[0]) for _ in range(draw.choice([0, 1, 1, 1, 2, 2, 3])))
    if declared.kind == "tuple":
        return Group(some_value(draw, item) for item in declared.items)
    if declared.kind == "tensor":
        return some_tensor(draw)
    return draw.choice({"integer": INTEGERS, "string": STRINGS, "logical": [True, False]}.get(declared.kind, [0.5]))


def check_call(operation, draw):
    arguments = tuple(
        each.default if not each.required and draw.random() < 0.5 else some_value(draw, each.type)
        for each in operation.signature.parameters
    )
    result = apply(operation, arguments, None, Host()).result
    for tensor in result if isinstance(result, tuple) else [result]:
        if isinstance(tensor, Tensor) and tensor.shape is not None:
            assert not any(isinstance(extent, int) and extent < 0 for extent in tensor.shape), arguments
            assert tensor.items is None or len(tensor.items) == math.prod(tensor.shape), arguments


@pytest.mark.parametrize("name", operation_names("tract"))
def test_any_arguments(name):
    operation, draw = lookup(name, "tract"), random.Random(name)
    for _ in range(60):
        check_call(operation, draw)
