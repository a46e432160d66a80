"""Cost formulas and the memory plan, against plain counting on integers."""

import os
import random
from itertools import combinations
from math import prod

import pytest

from nnef_lsp._analysis import reanalyse
from nnef_lsp._dims import UNKNOWN, evaluate, show
from nnef_lsp._insight.cost import graph_cost, statement_costs
from nnef_lsp._insight.memory_plan import memory_plan
from nnef_lsp._ir.lowering import lower
from tests.analysis.support import analysed


def test_the_cost_of_a_small_graph():
    analysis = analysed(
        "x = external(shape = [1, 8]);  #: [N, 8]\n"
        "w = variable(shape = [5, 8], label = 'w');\n"
        "tied = variable(shape = [5, 8], label = 'W');\n"
        "a = linear(x, w);\nb = linear(x, tied);\nmask = gt(a, b);\ny = select(mask, a, 0.0);"
    )
    assert list(map(show, graph_cost(lower(analysis)))) == ["40", "80*N", "65*N", "45*N"]
    assert list(map(show, statement_costs(lower(analysis))[analysis.definition("a")])) == ["0", "40*N", "20*N", "20*N"]


def test_what_a_custom_operation_costs_is_unknown():
    text = "fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> );\nx = external(shape = [1]);\ny = f(x);"
    analysis = analysed(text)
    assert graph_cost(lower(analysis)).peak_bytes is UNKNOWN
    assert [each.name for each in memory_plan(lower(analysis)).unplaced] == ["y"]


def test_the_peak_leaves_out_moments_that_are_never_the_heaviest():
    halve = "size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]"
    analysis = analysed(
        "x = external(shape = [1, 1, 8, 8]);  #: [N, 1, H, W]\na = relu(x);\nb = relu(a);\n"
        f"c = max_pool(b, {halve});\nd = tile(c, repeats = [1, 4, 1, 1]);\ny = relu(d);"
    )
    assert show(graph_cost(lower(analysis)).peak_bytes) == "8*N*H*W"
    assert "max" not in show(memory_plan(lower(analysis)).size)


def test_the_peak_holds_where_a_symbol_is_zero():
    analysis = analysed(
        "x = external(shape = [B, S]);\nz = external(shape = [S]);\na = relu(z);\nb = relu(a);\n"
        "c = tile(x, repeats = [2, 1]);\ny = relu(c);",
        "tract",
    )
    peak = graph_cost(lower(analysis)).peak_bytes
    assert [evaluate(peak, {"B": batch, "S": 5}) for batch in (0, 1, 2)] == [40, 80, 160]


def test_only_logicals_are_rounded_in_the_plan():
    analysis = analysed("x = external(shape = [2]);  #: [N]\na = relu(x);\ny = gt(a, 0.0);")
    assert [show(each.offset) for each in memory_plan(lower(analysis)).placements] == ["0", "4*N"]
    assert evaluate(memory_plan(lower(analysis)).size, {"N": 5}) == 28


WIDENING = """fragment block( a: tensor<scalar> ) -> ( b: tensor<scalar> )
{
    wide = tile(a, repeats = [1, 1000]);
    act = relu(wide);
    b = sum_reduce(act, axes = [1]);
}
x = external(shape = [256, 1]);
y = block(x);"""


def test_cost_and_plan_see_inside_a_fragment():
    analysis = analysed(WIDENING)
    lowered = lower(analysis)
    assert graph_cost(lowered) == statement_costs(lowered)[analysis.definition("y")] == (0, 0, 2_049_024, 2_048_000)
    placed = {each.tensor.name: each.size for each in memory_plan(lowered).placements}
    assert placed == {"y/wide": 1_024_000, "y/act": 1_024_000, "y": 1_024}


def test_what_is_computed_from_weights_alone_is_no_activation():
    analysis = analysed(
        "x = external(shape = [1, 9, 384]);\nw = variable(label = 'w', shape = [1536, 384]);\n"
        "aligned = unsqueeze(w, axes = [0]);\ny = linear(x, aligned * 2.0, 0.0);",
        "tract",
    )
    assert graph_cost(lower(analysis))[2:] == (9 * 1536 * 4,) * 2


@pytest.mark.parametrize("sizes", [{}, {"S": 7}])
def test_a_mask_that_grows_with_the_input_is_an_activation_and_its_extents_are_not(sizes):
    analysis = analysed(
        "x = external(shape = [S, S]);\nshape = tract_core_shape_of(x);\n"
        "written = tile([[1.0]], repeats = [S, S]);\nread = tile([[1.0]], repeats = shape);\n"
        "y = add(written, read);",
        "tract",
        sizes=sizes,
    )
    assert evaluate(graph_cost(lower(analysis)).activation_bytes, {"S": 7}) == 3 * 7 * 7 * 4


@pytest.mark.parametrize("sizes", [{}, {"S": 7}])
def test_a_single_extent_is_no_activation_at_any_rank(sizes):
    analysis = analysed(
        "x = external(shape = [1, S]);\ncount = [[4 * S]];\ny = div(x, tract_core_cast(count, to = 'f32'));",
        "tract",
        sizes=sizes,
    )
    assert evaluate(graph_cost(lower(analysis)).activation_bytes, {"S": 7}) == 4 + 7 * 4


def test_a_loop_counts_its_tensors_once_and_its_products_at_each_turn():
    analysis = analysed(
        "fragment step( item: tensor<scalar>, w: tensor<scalar> ) -> ( out: tensor<scalar> )\n{\n"
        "    out = relu(matmul(item, transpose(w, axes = [1, 0])));\n}\n"
        "x = external(shape = [S, 3]);\nw = variable(shape = [5, 3], label = 'w');\n"
        "y = tract_core_scan(body = 'step', scan = [('item', x, 0, 1)], full = [('w', w)], state = [],"
        " output = [('out', 'full', 0, 1)]);",
        "tract",
    )
    assert list(map(show, graph_cost(lower(analysis)))) == ["15", "15*S", "20*S + 40", "20*S + 40"]


def test_the_insides_of_a_statement_that_cannot_be_expanded_are_unknown():
    choice = "relu(a) if shape_of(a)[0] > 4 else neg(neg(a))"
    fragment = f"fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> )\n{{\n    b = {choice};\n}}\n"
    text = f"{fragment}x = external(shape = [2]);  #: [N]\ny = f(x);"
    assert graph_cost(lower(analysed(text))).activation_bytes is UNKNOWN
    assert [graph_cost(lower(analysed(text, sizes={"N": n}))).activation_bytes for n in (3, 5)] == [24, 20]


@pytest.mark.parametrize(
    ("statement", "dialect"),
    [
        ("b = add_n([a] * shape_of(a)[0]);", "nnef"),
        ("t = tract_of_an_application(a);\n    b = add(a, t);", "tract"),
    ],
)
def test_bytes_are_unknown_where_the_operands_of_a_call_are(statement, dialect):
    fragment = f"fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> )\n{{\n    {statement}\n}}\n"
    shape = "[N, 6]);" if dialect == "tract" else "[2, 6]);  #: [N, 6]"
    analysis = analysed(f"{fragment}x = external(shape = {shape}\ny = f(x);", dialect)
    assert not analysis.has_errors
    assert graph_cost(lower(analysis))[2:] == (UNKNOWN, UNKNOWN)


def random_graph(choose):
    """Its text, and what each tensor reads."""
    lines, reads = ["t0 = external(shape = [1, 2, 40, 40]);  #: [N, 2, H, W]"], {}
    for n in range(1, choose.randrange(4, 16)):
        source, other, k = f"t{choose.randrange(max(0, n - 4), n)}", f"t{choose.randrange(n)}", choose.randrange(1, 4)
        call = choose.choice(
            [
                f"max_pool({source}, size = [1, 1, 2, 2], stride = [1, 1, {k}, 2])",
                f"nearest_upsample({source}, factor = [1, {k}])",
                f"pad({source}, padding = [(0, 0), (0, {k}), ({k}, 0), (0, 0)])",
                f"sum_reduce({source}, axes = [{k}])",
                f"cast<scalar>(gt({source}, 0.0))",
                f"add({source}, max_reduce({other}, axes = [0, 1, 2, 3]))",
            ]
        )
        lines.append(f"t{n} = {call};")
        if call.startswith("add"):
            reads |= {f"t{n}/max_reduce": {other}, f"t{n}": {source, f"t{n}/max_reduce"}}
        elif call.startswith("cast"):
            reads |= {f"t{n}/gt": {source}, f"t{n}": {f"t{n}/gt"}}
        else:
            reads[f"t{n}"] = {source}
    return "\n".join([*lines, f"y = gt(t{n}, 0.0);"]), reads | {"y": {f"t{n}"}}


def bytes_of(name, tensors):
    statement, _, inner = name.partition("/")
    if inner == "max_reduce":
        return 4
    return prod(tensors[statement].shape) * (1 if name == "y" or inner == "gt" else 4)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NNEF_PLAN_SEEDS", "25"))))
def test_no_two_live_tensors_overlap_and_the_peak_is_exact(seed):
    choose = random.Random(seed)
    text, reads = random_graph(choose)
    analysis, names = analysed(text), list(reads)
    plan, peak = memory_plan(lower(analysis)), graph_cost(lower(analysis)).peak_bytes
    offsets = {placement.tensor.name: placement.offset for placement in plan.placements}
    for _ in range(4):
        sizes = {name: choose.choice([1, 2, choose.randrange(1, 300)]) for name in "NHW"}
        plain = dict(reanalyse(analysis, analysis.settings._replace(sizes=sizes)).tensors())
        size = {name: bytes_of(name, plain) for name in names}
        start = {name: evaluate(offsets[name], sizes) for name in names}
        loads = []
        for step, made in enumerate(names):
            live = [each for each in names[: step + 1] if each == made or any(each in reads[at] for at in names[step:])]
            loads.append(sum(size[name] for name in live))
            for one, other in combinations(live, 2):
                assert start[one] + size[one] <= start[other] or start[other] + size[other] <= start[one]
        assert max(start[name] + size[name] for name in names) <= evaluate(plan.size, sizes)
        assert evaluate(peak, sizes) == max(loads)
