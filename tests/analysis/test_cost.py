"""Cost formulas and the memory plan, against plain counting on integers."""

import os
import random
from itertools import combinations
from math import prod

import pytest

from nnef_lsp._analysis import reanalyse
from nnef_lsp._dims import UNKNOWN, evaluate, show
from nnef_lsp._insight.cost import graph_cost, statement_cost
from nnef_lsp._insight.memory_plan import memory_plan
from tests.analysis.support import analysed


def test_the_cost_of_a_small_graph():
    analysis = analysed(
        "x = external(shape = [1, 8]);  #: [N, 8]\n"
        "w = variable(shape = [5, 8], label = 'w');\n"
        "tied = variable(shape = [5, 8], label = 'W');\n"
        "a = linear(x, w);\nb = linear(x, tied);\nmask = gt(a, b);\ny = select(mask, a, 0.0);"
    )
    assert list(map(show, graph_cost(analysis))) == ["40", "80*N", "65*N", "45*N"]
    assert list(map(show, statement_cost(analysis, analysis.definition("a")))) == ["0", "40*N", "20*N", "20*N"]


def test_what_a_custom_operation_costs_is_unknown():
    text = "fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> );\nx = external(shape = [1]);\ny = f(x);"
    analysis = analysed(text)
    assert graph_cost(analysis).peak_bytes is UNKNOWN
    assert memory_plan(analysis).unplaced == ["y"]


def test_the_peak_leaves_out_moments_that_are_never_the_heaviest():
    halve = "size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]"
    analysis = analysed(
        "x = external(shape = [1, 1, 8, 8]);  #: [N, 1, H, W]\na = relu(x);\nb = relu(a);\n"
        f"c = max_pool(b, {halve});\nd = tile(c, repeats = [1, 4, 1, 1]);\ny = relu(d);"
    )
    assert show(graph_cost(analysis).peak_bytes) == "8*N*H*W"
    assert "max" not in show(memory_plan(analysis).size)


def test_the_peak_holds_where_a_symbol_is_zero():
    analysis = analysed(
        "x = external(shape = [B, S]);\nz = external(shape = [S]);\na = relu(z);\nb = relu(a);\n"
        "c = tile(x, repeats = [2, 1]);\ny = relu(c);",
        "tract",
    )
    peak = graph_cost(analysis).peak_bytes
    assert [evaluate(peak, {"B": batch, "S": 5}) for batch in (0, 1, 2)] == [40, 80, 160]


def test_only_logicals_are_rounded_in_the_plan():
    analysis = analysed("x = external(shape = [2]);  #: [N]\na = relu(x);\ny = gt(a, 0.0);")
    assert [show(each.offset) for each in memory_plan(analysis).placements] == ["0", "4*N"]
    assert evaluate(memory_plan(analysis).size, {"N": 5}) == 28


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
        reads[f"t{n}"] = {source, other} if call.startswith("add") else {source}
    return "\n".join([*lines, f"y = gt(t{n}, 0.0);"]), reads | {"y": {f"t{n}"}}


@pytest.mark.parametrize("seed", range(int(os.environ.get("NNEF_PLAN_SEEDS", "25"))))
def test_no_two_live_tensors_overlap_and_the_peak_is_exact(seed):
    choose = random.Random(seed)
    text, reads = random_graph(choose)
    analysis, names = analysed(text), list(reads)
    plan, peak = memory_plan(analysis), graph_cost(analysis).peak_bytes
    offsets = {placement.activation.name: placement.offset for placement in plan.placements}
    for _ in range(4):
        sizes = {name: choose.choice([1, 2, choose.randrange(1, 300)]) for name in "NHW"}
        plain = dict(reanalyse(analysis, analysis.settings._replace(sizes=sizes)).tensors())
        size = {name: prod(plain[name].shape) * (1 if name == "y" else 4) for name in names}
        start = {name: evaluate(offsets[name], sizes) for name in names}
        loads = []
        for step, made in enumerate(names):
            live = [each for each in names[: step + 1] if each == made or any(each in reads[at] for at in names[step:])]
            loads.append(sum(size[name] for name in live))
            for one, other in combinations(live, 2):
                assert start[one] + size[one] <= start[other] or start[other] + size[other] <= start[one]
        assert max(start[name] + size[name] for name in names) <= evaluate(plan.size, sizes)
        assert evaluate(peak, sizes) == max(loads)
