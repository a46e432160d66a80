"""Axis maps against the kernels, which share no code with them: disturb one item, and see which items change."""

import numpy as np
import pytest

from nnef_lsp._dims import UNKNOWN, evaluate, symbol
from nnef_lsp._ops.axes.links import AxisLink, Regrouped, Resampled, Running, Sliding, links_to
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.registry import lookup, operation_names
from nnef_lsp._ops.settling import axis_map
from nnef_lsp._ops.values import Tensor
from nnef_lsp._runtime.binding import call as call_kernel
from nnef_lsp._runtime.kernels import KernelError, find_kernel
from tests.ops.harness import tensor, with_defaults
from tests.ops.kernel_calls import FACTS, kernel_calls, rule_arguments
from tests.runtime.cases import by_kernel, case

N, S = symbol("N"), symbol("S")
DISTURBANCES = 4
NUMPY_BORDERS = {"replicate": "edge", "reflect": "reflect", "reflect-even": "symmetric"}


def slid(window, position, extent, count):
    """The result positions that a window lets one operand position reach."""
    margin = 64
    if window.border == "constant":
        sources = {position}
    else:
        extended = np.pad(np.arange(extent), margin, NUMPY_BORDERS[window.border])
        sources = set((np.flatnonzero(extended == position) - margin).tolist())

    def taps(start):
        return {start * window.stride + window.offset + k * window.dilation for k in range(window.size)}

    if window.transposed:
        reached = set().union(*map(taps, sources))
        return np.array([place in reached for place in range(count)], bool)
    return np.array([not sources.isdisjoint(taps(place)) for place in range(count)], bool)


def reached(links, index, operand, result):
    """The items of a result that a map lets the operand's item at `index` change."""
    mask, places = np.ones(result, bool), np.indices(result)
    for axis, result_axis, reach in links:
        position, extent = (0, 1) if axis is None else (index[axis], operand[axis])
        place, count = (0, 1) if result_axis is None else (places[result_axis], result[result_axis])
        match reach:
            case "same":
                mask &= place == position
            case "broadcast":
                assert extent == 1
            case "tiled":
                mask &= place % extent == position
            case Sliding():
                mask &= slid(reach, position, extent, count)[place]
            case Resampled(size, stride, offset, parts):
                taps = (np.arange(count)[:, None] * stride + offset + np.arange(size)) // parts
                mask &= (taps.clip(0, extent - 1) == position).any(1)[place]
            case Running(backwards, offset):
                mask &= position >= place + offset if backwards else position <= place + offset
            case Regrouped(axes, result_axes):
                flat = np.ravel_multi_index([index[each] for each in axes], [operand[each] for each in axes])
                extents = [result[each] for each in result_axes]
                mask &= np.ravel_multi_index([places[each] for each in result_axes], extents) == flat
    return mask


def arrays_of(call):
    for name, value in call.arguments.items():
        if isinstance(value, np.ndarray) and name not in call.fixed:
            yield Place(name), value
        elif isinstance(value, list):
            yield from ((Place(name, (at,)), item) for at, item in enumerate(value) if isinstance(item, np.ndarray))


def disturbed(call, place, array, index):
    array = array.copy()
    array[index] = array[index] + 9 if array.dtype.kind == "f" else not array[index]
    value = array
    if place.path:
        value = list(call.arguments[place.parameter])
        value[place.path[0]] = array
    return call._replace(arguments=call.arguments | {place.parameter: value})


def hides_changes(call, place, result_index):
    """Whether an item can be in reach and yet not change, because of rounding, a choice or a weight of 0."""
    return (
        call.operation in ("argmax_pool", "sample", "desample", "tract_core_qconv", "tract_transformers_gdn_recurrent")
        or (call.operation == "max_pool_with_index" and result_index == 1)
        or (call.operation == "tract_core_stft" and call.arguments["window"].size < call.arguments["frame"])
        or call.arguments.get("interpolator") == "cubic"
        or call.arguments.get("antialias", False)
        or call.arguments.get("skip", 0) > 0
        # The first query may see one key alone, whose weight is then always 1.
        or (call.operation == "tract_transformers_sdpa" and place.parameter == "k")
    )


def assert_tight(links, changed, allowed, context):
    """Along the axis of each window, every position in reach has changed."""
    if any(link.reach in ("unknown", "stretched") for link in links):
        return
    for link in links:
        if isinstance(link.reach, Sliding | Resampled | Running | Regrouped) and link.result_axis is not None:
            others = tuple(axis for axis in range(changed.ndim) if axis != link.result_axis)
            assert changed.any(others).tolist() == allowed.any(others).tolist(), context


def check_call(dialect, call, random):
    operation, before = lookup(call.operation, dialect), by_kernel(call, dialect)
    arguments = rule_arguments(operation, call)
    maps = [axis_map(operation, arguments, FACTS, result.shape, at) for at, result in enumerate(before)]
    assert None not in maps, str(call)
    for place, array in arrays_of(call):
        for flat in random.permutation(array.size)[:DISTURBANCES]:
            index = np.unravel_index(flat, array.shape)
            try:
                after = by_kernel(disturbed(call, place, array, index), dialect)
            except KernelError:
                assert array.dtype.kind != "f" or operation.traits.roles, str(call)
                continue
            for at, (old, new, found) in enumerate(zip(before, after, maps, strict=True)):
                if old.shape != new.shape:
                    assert operation.traits.shape_depends_on_values, str(call)
                    continue
                # A matrix product may round all its rows differently once it has more of them.
                changed = ~np.isclose(old, new, rtol=1e-5, atol=1e-5, equal_nan=True)
                context = f"{call}: {place} at {index}, result {at}, {found.get(place)}"
                if place not in found:
                    assert not changed.any(), context
                    continue
                assert [link.axis for link in found[place] if link.axis is not None] == [*range(array.ndim)], context
                allowed = reached(found[place], index, array.shape, old.shape)
                assert not (changed & ~allowed).any(), context
                if operation.traits.family == "layout":
                    assert (changed == allowed).all(), context
                elif not hides_changes(call, place, at):
                    assert_tight(found[place], old != new, allowed, context)


@pytest.mark.parametrize("seed", range(4))
def test_only_the_mapped_items_change_and_windows_are_tight(seed):
    random = np.random.default_rng(seed)
    for dialect, call in kernel_calls(seed):
        check_call(dialect, call, random)


def forgotten(value, random):
    if isinstance(value, Tensor):
        return Tensor(None, None if random.random() < 0.2 else forgotten(value.shape, random))
    if isinstance(value, tuple):
        return tuple(forgotten(item, random) for item in value)
    return UNKNOWN if value is not None and random.random() < 0.15 else value


@pytest.mark.parametrize("seed", range(4))
def test_knowing_less_never_narrows_a_map(seed):
    random, compared = np.random.default_rng(seed), 0
    for dialect, call in kernel_calls(seed):
        operation, result = lookup(call.operation, dialect), by_kernel(call, dialect)[0].shape
        arguments = rule_arguments(operation, call)
        vague = {name: forgotten(value, random) for name, value in arguments.items()}
        full, partial = (axis_map(operation, each, FACTS, result) for each in (arguments, vague))
        for place, array in arrays_of(call):
            # An unknown extent that is 1 broadcasts, which `same` then stands for.
            if partial is not None and place in full and 1 not in array.shape:
                index = tuple(random.integers(extent) for extent in array.shape)
                narrow, wide = (reached(each[place], index, array.shape, result) for each in (full, partial))
                assert (wide >= narrow).all(), (str(call), vague, place)
                compared += 1
    assert compared > 50


@pytest.mark.parametrize("dialect", ["khronos", "tract"])
def test_each_map_of_an_operation_with_a_kernel_is_tried(dialect):
    tried = {lookup(call.operation, each).traits.axes for each, call in kernel_calls(0)}
    runnable = [lookup(name, dialect) for name in operation_names(dialect) if find_kernel(name, dialect)]
    assert not [each.name for each in runnable if each.traits.axes not in tried and not each.traits.has_body]


@pytest.mark.parametrize("chunk", [1, -1])
@pytest.mark.parametrize("has_state", [False, True])
def test_a_scan_reads_the_turns_before_only_through_a_state(chunk, has_state):
    def run(x):
        state = [("total", np.zeros((2, 1), np.float32), "sum")] if has_state else []
        outputs = [("sum", "full", 1, chunk), ("sum", "last", 1, chunk)]
        arguments = {"body": "f", "scan": [("x", x, 1, chunk)], "full": [], "state": state, "output": outputs}
        kernel = find_kernel("tract_core_scan", "tract")
        results = call_kernel(kernel, arguments, nested=lambda inputs: {"sum": sum(inputs.values())})
        return case("tract_core_scan", **arguments), results

    x, operation = np.ones((2, 5), np.float32), lookup("tract_core_scan", "tract")
    call, before = run(x)
    full, last = (
        axis_map(operation, rule_arguments(operation, call), FACTS, result.shape, at)[Place("scan", (0, 1))]
        for at, result in enumerate(before)
    )
    assert last == (AxisLink(0, None, "unknown"), AxisLink(1, None, "whole"))
    x[:, 2] = 9
    assert (reached(full, (0, 2), x.shape, x.shape) == (run(x)[1][0] != before[0])).all()


def links(name, result, dialect="khronos", **arguments):
    operation = lookup(name, dialect)
    return axis_map(operation, with_defaults(operation, arguments), FACTS, result)


def reaches(*call, **arguments):
    return [link.reach for link in links(*call, **arguments)[Place("input")]]


def test_a_window_on_a_symbolic_axis():
    layer = {"input": tensor(N, 4, S), "filter": tensor(8, 4, 3)}
    assert reaches("conv", (N, 8, S), **layer, dilation=(2,)) == ["same", "whole", Sliding(3, 1, 2, -2)]
    strided = reaches("conv", (N, 8, (S + 1) // 2), **layer, stride=(2,))[2]
    assert [evaluate(strided.offset, {"S": size}) for size in (8, 9)] == [0, -1]
    assert reaches("slice", (S,), input=tensor(S), axes=(0,), begin=(-1,), end=(-(2**31),), stride=(-1,)) == [
        Sliding(stride=-1, offset=S - 1)
    ]


def test_a_reshape_keeps_apart_the_axes_that_it_can():
    folded = links("reshape", (N, S // 4, 4, 6), input=tensor(N, S, 2, 3), shape=(0, -1, 4, 6))
    time, features = Regrouped(range(1, 2), range(1, 3)), Regrouped(range(2, 4), range(3, 4))
    assert [link.reach for link in folded[Place("input")]] == ["same", time, features, features]
    assert links_to(folded, 2) == [(Place("input"), AxisLink(1, 1, time))]


def test_what_is_not_known_is_not_guessed():
    assert links("transpose", (UNKNOWN, UNKNOWN), input=tensor(2, 3), axes=(UNKNOWN, UNKNOWN)) is None
    assert links("relu", None, x=tensor(2)) is None
    assert links("conv", (1, 8, 5), input=tensor(1, 3, 5), filter=tensor(8, 4, 3)) is None
    assert reaches("slice", (2, UNKNOWN), input=tensor(2, 9), axes=(1,), begin=(UNKNOWN,), end=(5,)) == [
        "same",
        "unknown",
    ]
    assert reaches("slice", (UNKNOWN,), "tract", input=tensor(9), axes=(0,), begin=(-2,), end=(UNKNOWN,)) == ["unknown"]
