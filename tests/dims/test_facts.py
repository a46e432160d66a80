"""Verdicts, simplification and solving, on the questions that networks raise."""

import subprocess
import sys

import pytest
import z3

from nnef_lsp import _dims as dims
from tests.dims.generate import condition, facts, formula


@pytest.mark.parametrize(
    ("given", "text", "truth"),
    [
        ([], "n == 2*n", False),
        ([], "(H + 1) // 2 >= 1", True),
        ([], "S + P >= S", True),
        ([], "S - S // 2 >= 0", True),
        ([], "min(S, 5) <= S", True),
        ([], "N*S >= S", True),
        ([], "a % b <= b - 1", True),
        ([], "n // 2 == n", False),
        ([], "(b*b + b + 1) % (b + 1) == 0", False),
        ([], "T <= 2147483647", True),
        ([], "H % 2 == 0", None),
        (["H % 16 == 0"], "4 * (H // 4) == H", True),
        (["H % 2 == 0", "W % 2 == 0"], "4 * (H // 2) * (W // 2) == H*W", True),
        (["L == 4*k"], "(L + 3) // 4 == L // 4", True),
        (["L % 2 == 0"], "(L + 1) % 2 == 0", False),
        (["S + P <= 512"], "S <= 511", True),
        (["A == B", "B >= 5"], "A >= 5", True),
        (["H % f == 0"], "f * ((H + f - 1) // f) == H", True),
    ],
)
def test_quick(given, text, truth):
    asked = dims.z3_questions()
    assert facts(*given).quick(condition(text)) is truth
    assert dims.z3_questions() == asked


@pytest.mark.parametrize(
    ("given", "text", "plain"),
    [
        (["H % 4 == 0"], "(H + 3) // 4", "H // 4"),
        (["H % 4 == 0"], "4 * (H // 4)", "H"),
        (["H % 4 == 0"], "(H + 7) // 8", "(H + 4) // 8"),
        (["H % 16 == 0"], "4 * (H // 16)", "H // 4"),
        (["H == 4*k"], "(H + 3) // 4", "H // 4"),
        (["H == 4*k"], "4 * (H // 4)", "H"),
        (["H == 2*k + 1"], "2 * ((H + 1) // 2)", "H + 1"),
        (["H % 16 == 12"], "16 * (H // 16) - 176", "H - 188"),
        (["H % 4 == 0", "W % 4 == 0"], "32 * (H // 4) * (W // 4)", "2*H*W"),
        (["(S + P) % 4 == 0"], "4 * ((S + P + 3) // 4)", "P + S"),
        (["H % f == 0"], "f * ((H + f - 1) // f)", "H"),
        (["B == 1"], "B * T", "T"),
        (["A == B"], "A + B", "2*A"),
        (["T <= 10"], "min(T, 10)", "T"),
        (["R >= 193", "R <= 224"], "(R + 31) // 32", "7"),
        (["(H // 4) * (W // 4) == 24"], "(H // 4) * (W // 4)", "24"),
        (["(H // 32) * (W // 32) == 49"], "512 * N * (H // 32) * (W // 32)", "25088*N"),
        (["H >= 64", "W >= 64", "N * (H // 32 - 1) * (W // 32 - 1) == N"], "H // 32", "2"),
        ([], "min(S, S + P)", "S"),
        ([], "min(T, 2147483647)", "T"),
        ([], "H // f // f", "H // (f**2)"),
        ([], "4 * (H // 4)", "4*(H // 4)"),
    ],
)
def test_simplify(given, text, plain):
    assert dims.show(facts(*given).simplify(formula(text))) == plain


@pytest.mark.parametrize(
    ("given", "text", "verdict"),
    [
        ([], "(H // 4) * (W // 4) == 24", dims.Sometimes({"H": 1, "W": 1})),
        ([], "8 * ((R + 31) // 32)**2 == 392", dims.Sometimes({"R": 1})),
        ([], "8 * ((R + 31) // 32)**2 == 400", dims.Never()),
        ([], "L == 100003", dims.Sometimes({"L": 1})),
        ([], "L != 100003", dims.Sometimes({"L": 100003})),
        (["H % 8 == 0"], "2 * (H // 16) == H // 8", dims.Sometimes({"H": 8})),
        (["a >= b", "b >= c", "c >= d"], "a >= d", dims.Always()),
        (["a >= b + 1", "b >= c + 1", "c >= d"], "a == d", dims.Never()),
        (["H % f == 0"], "H >= f", dims.Always()),
        (["H % f == 0"], "H // f >= 1", dims.Always()),
        (["H % (2*f) == 0"], "H % f == 0", dims.Always()),
        (["H % f == 0"], "H*W % f == 0", dims.Always()),
        (["C % g == 0"], "g * (C // g) * H == C*H", dims.Always()),
        ([], "(f*H + f - 1) // f == H", dims.Always()),
        ([], "(a + b) // 2 + (a + b + 1) // 2 == a + b", dims.Always()),
        ([], "a * (a + 1) % 2 == 0", dims.Always()),
        pytest.param(
            ["H // 2 % 6 == 0", "W // 2 % 2 == 1"],
            "(H // 2) * (W // 2 + 1) % 4 == 0",
            dims.Always(),
            marks=pytest.mark.xfail(z3.get_version() < (4, 14), reason="z3 4.13 leaves this undecided"),
        ),
        (["(W + 2) // 3 % 2 == 0"], "((H + 2) // 3) * ((W + 2) // 3) % 2 == 0", dims.Always()),
        (["H // 2 % 2 == 1", "W // 2 % 2 == 1"], "(H // 2) * (W // 2) % 4 == 0", dims.Never()),
    ],
)
def test_judge(given, text, verdict):
    assert facts(*given).judge(condition(text)) == verdict


def test_down_then_up_keeps_the_size_only_given_divisibility():
    claim = condition("factor * ((H - factor) // factor + 1) == H")
    known = facts("factor >= 1", free={"factor"})
    assert known.judge(claim) == dims.Sometimes({"H": 1, "factor": 2})
    assert known.assume(condition("H % factor == 0")).judge(claim) == dims.Always()


def test_a_free_symbol_has_no_bounds():
    known = facts("H % f == 0", free={"f"})
    assert known.bounds(formula("f")) == (None, None)
    assert known.judge(condition("f >= 1")).witness["f"] < 0
    assert facts(least=0).judge(condition("S >= 1")) == dims.Sometimes({"S": 0})


def test_a_question_beyond_the_work_limit_is_undecided():
    assert facts().judge(condition("a**3 + b**3 == c**3")) == dims.Undecided()


def test_sample_sizes_prove_that_a_condition_can_hold():
    sizes = {"a": 10000, "b": 10001, "c": 9999}
    claim = dims.equal(formula("a**3 + b**3 + c**3"), sum(size**3 for size in sizes.values()))
    assert isinstance(facts().judge(claim, prefer=sizes), dims.Sometimes)


def test_z3_is_not_asked_again_when_unrelated_facts_change():
    chain, claim = ["p >= q", "q >= r", "r >= s", "s >= t"], condition("p >= t")
    before = dims.z3_questions()
    assert facts(*chain).judge(claim) == dims.Always()
    asked = dims.z3_questions()
    assert asked > before
    assert facts("other % 2 == 0", *chain, "x == y").judge(claim) == dims.Always()
    assert dims.z3_questions() == asked


def test_consistency():
    assert facts("L % 4 == 0", "L >= 9").consistent() is True
    assert facts("L % 4 == 0", "L % 2 == 1").consistent() is False
    assert facts("a >= b + 1", "b >= c", "c >= a").consistent() is False
    assert facts("L == 4*k", "L == 2*j + 1").consistent() is False


def solved(texts, keep=None, base=()):
    conditions = [condition(text) for text in texts]
    keep = keep or frozenset().union(*map(dims.symbols_of, conditions))
    return {dims.show(found.condition): found.sources for found in dims.solve(conditions, facts(*base), keep)}


@pytest.mark.parametrize(
    ("texts", "plain"),
    [
        (["H // 16 >= 1", "2*(H // 16) == H // 8", "2*(H // 8) == H // 4", "4*(H // 4) == H"], ["H % 16 == 0"]),
        (["H % 4 == 0", "(H // 4) % 4 == 3", "H // 16 >= 11", "H >= 3"], ["H % 16 == 12", "H >= 188"]),
        (["8 * ((R + 31) // 32)**2 == 392"], ["R >= 193", "R <= 224"]),
        (["48*N == 48"], ["N == 1"]),
        (["N*T == 1"], ["N == 1", "T == 1"]),
        (["N * (H // 2) == 7*N"], ["H >= 14", "H <= 15"]),
        (["H >= 64", "W >= 64", "(H // 32 - 1) * (W // 32 - 1) == 1"], ["H >= 64", "H <= 95", "W >= 64", "W <= 95"]),
        (["b_0 == a_0"], ["a_0 == b_0"]),
        (["A == B", "C == B", "C == 1"], ["A == 1", "B == 1", "C == 1"]),
        (["a + 2*n == c + d"], ["a + 2*n == c + d"]),
        (["H % 6 == 1", "H % 4 == 3"], ["H % 12 == 7"]),
        (["2*(H // 16) == H // 8", "H >= 16"], ["H >= 16", "H % 16 <= 7"]),
        (["(H + 1) // 4 == H // 4"], ["H % 4 != 3"]),
        (["(H + 2) // 4 == H // 4"], ["H % 4 == 0 or H % 4 == 1"]),
        (["H != 5"], ["H != 5"]),
        (["64 % n == 0", "n >= 16"], ["n == 16 or n == 32 or n == 64"]),
        (["L % 100003 == 0"], ["L % 100003 == 0"]),
        (["L // 100003 == 1"], ["L >= 100003", "L <= 200005"]),
        (["A == B", "A % 2 == 0", "B % 3 == 0"], ["A % 6 == 0", "A == B"]),
        (["H % 2 == 0", "W % 2 == 0", "(H + 1) // 2 == W // 2"], ["H % 2 == 0", "H == W"]),
        (["H >= 4", "W >= 4", "(H // 4) * (W // 4) == 24"], ["(H // 4)*(W // 4) == 24"]),
        (["S + P <= 512", "S <= 512"], ["P + S <= 512"]),
        (["T <= 2147483647"], []),
        (["L % 2 == 0", "L % 2 == 1"], ["False"]),
    ],
)
def test_solve(texts, plain):
    assert sorted(solved(texts)) == sorted(plain)


def test_requirements_name_what_caused_them():
    texts = ["H >= 3", "H % 2 == 0", "W >= 7", "(H // 2) % 2 == 0", "H >= 30", "H >= 9", "H <= 99"]
    assert solved(texts) == {"H % 4 == 0": (1, 3), "H >= 32": (4,), "H <= 96": (6,), "W >= 7": (2,)}


def test_a_bound_is_not_blamed_on_a_weaker_one():
    assert solved(["R >= 32", "R // 32 == 7"]) == {"R >= 224": (0, 1), "R <= 255": (1,)}


def test_a_relation_names_the_equation_that_made_it_plainer():
    assert solved(["a == b // 3", "b % 3 == 0"]) == {"3*a == b": (0, 1)}


def test_solve_eliminates_helpers():
    assert list(solved(["L == 4*k"], {"L"})) == ["L % 4 == 0"]
    assert list(solved(["L == 2*k + 1", "k <= 10"], {"L"})) == ["L % 2 == 1", "L >= 3", "L <= 21"]
    assert list(solved(["H == 4*k", "W == 8*k"], {"H", "W"})) == ["H % 4 == 0", "2*H == W"]


def test_solve_leaves_out_what_the_base_says():
    assert list(solved(["H >= 40", "H % 2 == 0"], base=["H % 16 == 0"])) == ["H >= 48"]


def test_bind():
    equations = [(formula("2*k + 1"), 9), (formula("S + P"), 7), (formula("P"), 3), (formula("H // 2"), 4), (3, 3)]
    assert dims.bind(equations, facts()) == {"k": 4, "S": 4, "P": 3}
    assert dims.bind([(formula("H // 2"), 4)], facts("H % 2 == 1")) == {"H": 9}
    assert dims.bind([(formula("b*b + 2*b + 1"), 16)], facts()) == {"b": 3}
    assert dims.bind([(formula("2*k"), 9)], facts()) is None
    assert dims.bind([(formula("N"), 2), (formula("N"), 3)], facts()) is None
    assert dims.bind([(formula("k + 1"), 1)], facts()) is None


def test_example_keeps_preferred_sizes_where_it_can():
    known = facts("H % 16 == 0", "W == 2*H", "B == 1")
    assert known.example(["B", "H", "N", "W"], floor=2) == {"B": 1, "H": 16, "N": 2, "W": 32}
    assert known.example(["H", "N", "W"], prefer={"H": 64, "N": 5, "W": 64}) == {"H": 64, "N": 5, "W": 128}
    assert known.example(["B"], avoid=[{"B": 1}]) is None


def test_nearest():
    assert facts("H % 16 == 12", "H >= 188").nearest("H", 100, {}) == (None, 188)
    assert facts("H % 16 == 0", "W % 16 == 0").nearest("H", 100, {"W": 100}) == (96, 112)
    assert facts("(H // 4) * (W // 4) == 24").nearest("H", 30, {"W": 24}) == (19, None)
    assert facts("H == W", "H % 16 == 0").nearest("H", 100, {"W": 100}) == (96, 112)


def test_ordinary_questions_import_neither_sympy_nor_z3():
    program = """
import sys
from nnef_lsp._dims import *
N, H, W, S, P = map(symbol, "NHWSP")
claims = [equal(2*(H // 16), H // 8), equal(N*(H // 2 - 1)*(W // 2 - 1), 36*N), at_most(S + P, 512), equal(S, P)]
assert all(isinstance(Facts().judge(claim), Sometimes) for claim in claims)
print(solve(claims, Facts(), "NHWSP"), 8*N*S*(S + P) // (S + P), N*(H - 2)*(W - 2) // (2*H - 4))
assert not {"sympy", "z3"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
