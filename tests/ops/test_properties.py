"""The rules against themselves on numbers, against plain loops, and against the Khronos shape inference."""

import itertools
import math
from collections import Counter
from random import Random

import pytest

from nnef_lsp._dims import UNKNOWN, Facts, Poly, evaluate, symbol
from nnef_lsp._ops.registry import apply, lookup, operation_names
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Group
from tests.ops.harness import Host, errors, run, shapes, tensor
from tests.ops.random_calls import Calls

M, N = symbol("m"), symbol("n")
VARYING = [M, N, 2 * M, N + 1, (M + 1) // 2, M * N]
SIZES = [{"m": m, "n": n} for m in (1, 2, 3, 4, 6, 9) for n in (1, 2, 3, 5, 8)]


def replaced(value, change):
    if isinstance(value, Tensor):
        return Tensor(value.type, replaced(value.shape, change))
    if isinstance(value, dict):
        return {name: replaced(item, change) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(replaced(item, change) for item in value)
    return change(value)


def bound(value, sizes):
    return replaced(value, lambda item: evaluate(item, sizes) if isinstance(item, Poly) else item)


def passes_by_exception(name, symbolic, plain, sizes):
    """Whether the size is valid only through an empty result, or an extent that broadcasts by chance."""
    if 0 in plain.result.shape if name in ("slice", "pad") else False:
        return True
    failed = [demand.compared for demand in symbolic.demands if not evaluate(demand.condition, sizes)]
    failed += [[side.extent for side in fault.sides] for fault in errors(symbolic)]
    return name in ("add", "matmul", "conv") and all(1 in bound(extents, sizes) for extents in failed)


@pytest.mark.parametrize("seed", range(4))
def test_formulas_and_demands_evaluate_to_what_numbers_give(seed):
    calls, seen = Calls(Random(seed), VARYING), Counter()
    for _ in range(300):
        name, arguments = calls.any()
        symbolic = run(name, **arguments)
        for sizes in SIZES:
            plain = run(name, **bound(arguments, sizes))
            accepted = not errors(symbolic) and all(evaluate(demand.condition, sizes) for demand in symbolic.demands)
            context = name, arguments, sizes
            seen[accepted] += 1
            if accepted:
                assert not errors(plain), context
                assert bound(shapes(symbolic), sizes) == shapes(plain), context
                assert bound(symbolic.macs, sizes) == plain.macs, context
            else:
                assert errors(plain) or passes_by_exception(name, symbolic, plain, sizes), context
    assert min(seen.values()) > 1000


def test_forgetting_values_never_brings_an_error_or_a_wrong_extent():
    random = Random(1)
    calls, known = Calls(random), 0
    for _ in range(4000):
        name, arguments = calls.any()
        full = run(name, **arguments)
        if errors(full):
            continue
        vague = replaced(arguments, lambda item: UNKNOWN if random.random() < 0.15 else item)
        for parameter, value in vague.items():
            if random.random() < 0.1:
                vague[parameter] = Tensor(value.type, None) if isinstance(value, Tensor) else UNKNOWN
        partial = run(name, **vague)
        assert not errors(partial) and not partial.demands, (name, arguments, vague)
        assert partial.macs in (UNKNOWN, full.macs), (name, arguments, vague)
        if partial.result is not UNKNOWN:
            for got, wanted in zip(shapes(partial), shapes(full), strict=True):
                if got is not None:
                    known += 1
                    assert all(a in (UNKNOWN, b) for a, b in zip(got, wanted, strict=True)), (name, arguments, vague)
    assert known > 1500


def junk(random, declared, depth=0):
    """Mostly a value of the declared type, so that a rule gets past its first checks."""
    integers = [-2, -1, 0, 0, 1, 1, 1, 2, 3, 2**31, 10**30, 10**5000, M, M - N, -M, UNKNOWN]
    kind = declared.kind
    if random.random() < 0.08:
        return random.choice([None, UNKNOWN, 1.5, math.nan, True, "{0}", (), Group(()), ((1,), 2), 3, M, tensor(2)])
    if kind == "tensor":
        extents = [0, 1, 1, 2, 2, 3, 2**100, M, N + 1, UNKNOWN]
        shape = tuple(random.choice(extents) for _ in range(random.choice([0, 1, 2, 2, 2, 3])))
        return Tensor(random.choice(["scalar", "integer", None]), random.choice([shape] * 6 + [None]))
    if kind == "array":
        return tuple(junk(random, declared.items[0]) for _ in range(random.choice([0, 0, 1, 2, 2, 3])))
    if kind == "tuple":
        return Group(junk(random, item) for item in declared.items)
    return random.choice({"logical": [True, False], "string": ["constant", "symmetric", ""]}.get(kind, integers))


@pytest.mark.parametrize("name", operation_names("khronos"))
def test_no_value_makes_a_rule_raise(name):
    random, operation = Random(name), lookup(name, "khronos")
    parameters = operation.signature.parameters
    for _ in range(10 * len(parameters) ** 2):
        arguments = tuple(
            parameter.default if not parameter.required and random.random() < 0.5 else junk(random, parameter.type)
            for parameter in parameters
        )
        effect = apply(operation, arguments, None, Host(Facts(), explain=random.random() < 0.5))
        for fault in [*effect.faults, *(demand.fault for demand in effect.demands)]:
            assert "{" not in fault.message.format(*["name"] * len(fault.subjects))
            places = [fault.at, *fault.subjects, *(side.tensor for side in fault.sides)]
            assert {place.parameter for place in places if place} <= {parameter.name for parameter in parameters}
        if effect.result is not UNKNOWN:
            for shape in shapes(effect):
                assert shape is None or not errors(effect)
                assert all(extent >= 0 for extent in shape or () if isinstance(extent, int)), arguments


def visited(extent, begin, end, step):
    """The indices of a slice by the standard's words, or None where they are not all items or run the wrong way."""
    if step == 1 and end == 0:
        end = extent
    begin, end = (bound + extent if bound < 0 else bound for bound in (begin, end))
    begin, end = (extent if bound > extent else -1 if bound < 0 else bound for bound in (begin, end))
    if (end < begin and step > 0) or (begin < end and step < 0):
        return None
    indices = list(range(min(begin, extent - 1) if step < 0 else begin, end, step))
    return None if -1 in indices else indices


def test_slice_bounds_wrap_and_clamp():
    for extent, begin, end, step in itertools.product((1, 2, 5), range(-7, 8), range(-7, 8), (-3, -1, 1, 2)):
        indices = visited(extent, begin, end, step)
        effect = run("slice", tensor(extent), axes=(0,), begin=(begin,), end=(end,), stride=(step,))
        assert effect.result.shape == (None if indices is None else (len(indices),)), (extent, begin, end, step)


def test_minus_one_is_the_only_extent_that_keeps_the_count():
    for source in itertools.product((1, 2, 3), (1, 4), (3, 6)):
        for others in itertools.product((0, 1, 2, 3, 4, 5), repeat=2):
            written = (others[0], -1, others[1])
            first, last = others[0] or source[0], others[1] or source[2]
            fits = [(first, free, last) for free in range(1, 73) if first * free * last == math.prod(source)]
            assert run("reshape", tensor(*source), shape=written).result.shape == (fits[0] if fits else None)


def test_windows_take_as_many_places_as_fit():
    for extent, size, step, gap, before in itertools.product(range(1, 8), (1, 2, 3), (1, 2, 3), (1, 2), (-1, 0, 2)):
        starts = [start for start in range(-before, extent + 1, step) if start + (size - 1) * gap < extent + 1]
        window = {"size": (size,), "stride": (step,), "dilation": (gap,), "padding": (Group((before, 1)),)}
        assert run("box", tensor(extent), **window).result.shape == ((len(starts),) if starts else None)


def khronos_shapes(nnef, name, arguments):
    def literal(value):
        if isinstance(value, Tensor):
            inputs[f"t{len(inputs)}"] = value
            return f"t{len(inputs) - 1}"
        if isinstance(value, tuple):
            return ("({})" if isinstance(value, Group) else "[{}]").format(", ".join(map(literal, value)))
        return str(value).lower()

    inputs = {}
    call = ", ".join(f"{parameter} = {literal(value)}" for parameter, value in arguments.items())
    outputs = [f"y{index}" for index in range(2 if name == "moments" else len(arguments.get("ratios", "y")))]
    target = f"[{', '.join(outputs)}]" if name == "split" else ", ".join(outputs)
    body = "".join(f"{key} = external<{value.type}>(shape = {list(value.shape)});" for key, value in inputs.items())
    header = f"version 1.0; graph g({', '.join(inputs)}) -> ({', '.join(outputs)})"
    graph = nnef.parse_string(f"{header} {{ {body} {target} = {name}({call}); }}")
    try:
        nnef.infer_shapes(graph)
    except Exception:  # Its shape errors in `split` surface as internal exceptions of any type.
        return None
    return [tuple(graph.tensors[output].shape) for output in outputs]


def test_numbers_agree_with_the_khronos_shape_inference():
    nnef = pytest.importorskip("nnef")
    calls, agreed = Calls(Random(2)), Counter()
    for _ in range(1500):
        name, arguments = calls.any()
        effect = run(name, **arguments)
        theirs = khronos_shapes(nnef, name, arguments)
        ours = None if errors(effect) else shapes(effect)
        # It does not check that windows fit or that a squeezed axis is 1, and refuses a bias of [1, 1].
        lax = theirs is not None and (any(extent < 1 for extent in theirs[0]) or name == "squeeze")
        strict = theirs is None and (
            any(fault.code.name == "unclear-standard" for fault in effect.faults)
            or arguments.get("bias") == tensor(1, 1)
            or (name == "slice" and ours == [(0,)])
        )
        assert ours == theirs or lax or strict, (name, arguments)
        agreed[ours is None] += ours == theirs
    assert agreed[True] > 100 and agreed[False] > 900
