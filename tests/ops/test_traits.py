"""Every operation declares its traits, and those that can be tried on a kernel are true."""

import random
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

from nnef_lsp._dims import Facts
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME
from nnef_lsp._ops.operand_roles import Role
from nnef_lsp._ops.registry import apply, lookup, operation_names
from nnef_lsp._ops.settling import axis_map, settled_arguments
from nnef_lsp._ops.traits import Family
from nnef_lsp._ops.values import shape_of
from nnef_lsp._syntax.tree import contains
from tests.ops.kernel_calls import kernel_calls
from tests.runtime.cases import by_kernel
from tests.tract.test_any_arguments import Host, some_tensor, some_value

OPERATIONS = [lookup(name, dialect) for dialect in DIALECTS_BY_NAME for name in operation_names(dialect)]


@pytest.mark.parametrize("operation", OPERATIONS, ids=repr)
def test_each_operation_declares_traits_that_fit_its_signature(operation):
    traits, parameters = operation.traits, operation.signature.parameters
    assert traits.family in get_args(Family) and callable(traits.axes)
    tensors = {parameter.name for parameter in parameters if contains(parameter.type, "tensor")}
    attributes = {parameter.name for parameter in parameters} - tensors
    assert {*traits.weights, *traits.roles} <= tensors
    assert {*traits.symbol_parameters, traits.item_per_result} <= {*attributes, None}
    assert not traits.rearranges or len(tensors) == 1
    assert not traits.commutes or len(parameters) == len(tensors) == 2


def made_positive(value):
    if isinstance(value, list):
        return [made_positive(item) for item in value]
    return np.abs(value) if isinstance(value, np.ndarray) else value


def test_traits_about_items_hold_of_the_kernels():
    for dialect, call in kernel_calls(0):
        traits, values = lookup(call.operation, dialect).traits, list(call.arguments.values())
        results = by_kernel(call, dialect)
        if traits.rearranges:
            assert sorted(results[0].ravel()) == sorted(values[0].ravel()), str(call)
        if traits.commutes:
            swapped = call._replace(arguments=dict(zip(call.arguments, reversed(values), strict=True)))
            np.testing.assert_array_equal(by_kernel(swapped, dialect)[0], results[0], str(call))
        if traits.keeps_positive:
            positive = call._replace(arguments={name: made_positive(value) for name, value in call.arguments.items()})
            assert (by_kernel(positive, dialect)[0] >= 0).all(), str(call)


@pytest.mark.parametrize("operation", OPERATIONS, ids=repr)
def test_no_arguments_make_a_trait_raise(operation):
    draw, host = random.Random(operation.name), Host()
    host.dialect, host.facts, host.explain = operation.dialect, Facts(operation.dialect.least_size), False
    parameters = operation.signature.parameters
    for _ in range(8 * len(parameters)):
        arguments = {
            each.name: each.default if not each.required and draw.random() < 0.7 else some_value(draw, each.type)
            for each in parameters
        }
        assert list(settled_arguments(operation, arguments, host.facts)) == list(arguments)
        for role in operation.traits.roles.values():
            assert isinstance(role(arguments) if callable(role) else role, Role)
        result = apply(operation, tuple(arguments.values()), None, host).result
        for index, each in enumerate(result if isinstance(result, tuple) else [result]):
            # A caller may know more of the result than the arguments tell, or something else.
            for shape, position in ((shape_of(each), index), (some_tensor(draw).shape, draw.randrange(3))):
                for links in (axis_map(operation, arguments, host.facts, shape, position) or {}).values():
                    assert all(link.result_axis in (None, *range(len(shape))) for link in links), arguments


def test_asking_for_traits_loads_no_more_than_the_rule_does():
    program = (
        "import sys; from nnef_lsp._ops.registry import lookup; operation = lookup('conv', 'khronos');"
        "operation.rule; before = set(sys.modules); operation.traits;"
        "print(*(set(sys.modules) - before), *(name for name in before if 'tract' in name or name == 'numpy'))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
