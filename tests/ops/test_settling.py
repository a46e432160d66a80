"""Settled arguments leave nothing to a convention, and still mean the same call."""

from random import Random

import numpy as np
import pytest

from nnef_lsp._dims import UNKNOWN, Facts, evaluate, symbol
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.settling import settled_arguments
from nnef_lsp._ops.values import Tensor
from tests.ops.harness import errors, run, shapes, tensor, with_defaults
from tests.ops.kernel_calls import FACTS, kernel_calls, rule_arguments
from tests.ops.random_calls import Calls
from tests.ops.test_properties import SIZES, VARYING, bound
from tests.runtime.cases import by_kernel

S = symbol("S")


def settle(name, dialect="khronos", facts=FACTS, **arguments):
    operation = lookup(name, dialect)
    return settled_arguments(operation, with_defaults(operation, arguments), facts)


@pytest.mark.parametrize("seed", range(8))
def test_kernels_compute_the_same_from_settled_arguments(seed):
    for dialect, call in kernel_calls(seed):
        operation = lookup(call.operation, dialect)
        given = rule_arguments(operation, call)
        settled = settled_arguments(operation, given, FACTS)
        assert list(settled) == list(given) and settled_arguments(operation, settled, FACTS) == settled, str(call)
        assert () not in [settled.get(name) for name in ("padding", "stride", "dilation")], str(call)
        assert settled.get("groups") != 0 and settled.get("axis_count") != -1, str(call)
        changes = {name: value for name, value in settled.items() if value != given[name]}
        if changes:
            results = by_kernel(call._replace(arguments=call.arguments | changes), dialect)
            for found, wanted in zip(results, by_kernel(call, dialect), strict=True):
                np.testing.assert_array_equal(found, wanted, f"{call} with {changes}", strict=True)


@pytest.mark.parametrize("seed", range(2))
def test_settled_formulas_mean_at_each_size_what_settled_numbers_do(seed):
    calls, compared = Calls(Random(seed), VARYING), 0
    for _ in range(200):
        name, arguments = calls.any()
        effect, settled = run(name, **arguments), settle(name, **arguments)
        if errors(effect) or settled == with_defaults(lookup(name, "khronos"), arguments):
            continue
        for sizes in SIZES[::3]:
            if all(evaluate(demand.condition, sizes) for demand in effect.demands):
                numbers = bound(settled, sizes)
                assert shapes(run(name, **numbers)) == bound(shapes(effect), sizes), (name, arguments, sizes)
                wanted = bound(settle(name, **bound(arguments, sizes)), sizes)
                assert settle(name, **numbers) == wanted, (name, arguments, sizes)
                compared += 1
    assert compared > 100


def test_automatic_padding_on_symbols():
    image = tensor(1, 3, S)
    pooled = settle("max_pool", input=image, size=(1, 1, 3), stride=(1, 1, 2))
    assert pooled["padding"][:2] == ((0, 0), (0, 0)) and pooled["dilation"] == (1, 1, 1)
    assert [bound(pooled["padding"][2], {"S": size}) for size in (8, 9)] == [(0, 1), (1, 1)]
    assert settle("conv", input=image, filter=tensor(3, 3, 1), stride=(3,))["padding"] == ((0, 0),)


def test_each_dialect_resolves_groups_its_own_way():
    assert settle("conv", input=tensor(1, 3, S), filter=tensor(6, 1, 3), groups=0)["groups"] == 3
    assert settle("conv", "tract", input=tensor(1, 6, S), filter=tensor(3, 2, 3), groups=0)["groups"] == 3


def test_tract_ignores_a_window_on_the_channels():
    assert settle("avg_pool", "tract", input=tensor(1, 4, 8), size=(1, 3, 3))["size"] == (1, 1, 3)


@pytest.mark.parametrize(
    ("dialect", "extent", "written", "settled"),
    [
        ("khronos", 9, (-3, 0, ()), (6, 9, 1)),
        ("khronos", 9, (2, 99, (2,)), (2, 9, 2)),
        ("khronos", 9, (-1, -5, (-1,)), (8, 4, -1)),
        ("khronos", 9, (-1, -99, (-1,)), (8, -10, -1)),
        ("khronos", 9, (0, -9, ()), (9, 9, 1)),
        ("khronos", S, (-3, 2**31 - 1, ()), (S - 3, S, 1)),
        ("tract", 9, (2, -1, (-1,)), (2, 8, -1)),
        ("tract", 9, (3, 3, ()), (9, 9, 1)),
        ("tract", S, (1, 0, ()), (1, S, 1)),
    ],
)
def test_bounds_of_a_slice(dialect, extent, written, settled):
    begin, end, stride = written
    found = settle("slice", dialect, input=tensor(extent), axes=(0,), begin=(begin,), end=(end,), stride=stride)
    assert (*found["begin"], *found["end"], *found["stride"]) == settled


def test_a_reshape_names_every_extent_but_0():
    assert settle("reshape", input=tensor(2, S, 6), shape=(0, -1, 3))["shape"] == (2, 2 * S, 3)
    assert settle("reshape", "tract", Facts(0), input=tensor(3, 0), shape=(-1, 3))["shape"] == (-1, 3)


def test_what_rests_on_something_unknown_or_wrong_stays_as_written():
    pooled = settle("max_pool", input=tensor(UNKNOWN), size=(3,), stride=(2,))
    assert (pooled["padding"], pooled["dilation"]) == ((), (1,))
    assert settle("reshape", input=Tensor(None, None), shape=(0, -1))["shape"] == (0, -1)
    assert settle("reshape", input=tensor(2, 3), shape=(4, -1))["shape"] == (4, -1)
