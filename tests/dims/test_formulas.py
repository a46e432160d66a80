"""The normal form, and how it prints."""

import gc
import weakref

import pytest

from nnef_lsp import _dims as dims
from tests.dims.generate import condition, formula


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("n + n", "2*n"),
        ("T - 1 - 2", "T - 3"),
        ("S + P", "P + S"),
        ("3 * H * W * N", "3*N*H*W"),
        ("(H // 2 - 1) * (W // 2 - 1) + 5 * (H // 4) * (W // 4)", "(H // 2 - 1)*(W // 2 - 1) + 5*(H // 4)*(W // 4)"),
        ("10 - T", "10 - T"),
        ("-(H // 2)", "-(H // 2)"),
        ("((((((H + 1) // 2 - 1) // 2 + 2) // 2) + 1) // 2 + 1) // 2", "(H + 31) // 32"),
        ("(H - 3) // 2 + 1", "(H - 1) // 2"),
        ("(H - 4) // 2", "H // 2 - 2"),
        ("-(-H // 4)", "(H + 3) // 4"),
        ("16 * (H // 16)", "16*(H // 16)"),
        ("H - 16 * (H // 16)", "H % 16"),
        ("(2*k + 1 + 1) // 2", "k + 1"),
        ("(6*k + 3 + 5) // 6", "k + 1"),
        ("(4*H + 3) // 8", "H // 2"),
        ("L // 2 + (L + 1) // 2", "L"),
        ("L // 3 + (L + 1) // 3 + (L + 2) // 3", "L"),
        ("(5*b + 2)**2 // (5*b + 2)", "5*b + 2"),
        ("(b*b + 2*b + 1) // (b + 1)", "b + 1"),
        ("(b*b - 1) // (b*b + 2*b + 1)", "(b - 1) // (b + 1)"),
        ("25*b*b + 20*b + 4", "(5*b + 2)**2"),
        ("(6*N*T) // (4*N)", "3*T // 2"),
        ("N * (S + P) // (2*S + 2*P)", "N // 2"),
        ("b * (a // b)", "b*(a // b)"),
        ("a // (b * c)", "a // (b*c)"),
        ("(H - f) // f + 1", "H // f"),
        ("min(10, T)", "min(T, 10)"),
        ("min(min(T, 10) - 3, 5)", "min(T - 3, 5)"),
        ("max(T - 3, 0)", "max(T - 3, 0)"),
        ("max(T, T + 1)", "T + 1"),
        ("8 * N * ((H - 3) // 2 + 1) * (W // 2 - 2)", "8*N*((H - 1) // 2)*(W // 2 - 2)"),
        ("N * (H - 2) * (W - 2)", "N*(H - 2)*(W - 2)"),
        ("8 * ((R + 31) // 32)**2", "8*((R + 31) // 32)**2"),
    ],
)
def test_formula_prints_plainly(text, shown):
    assert dims.show(formula(text)) == shown
    assert formula(shown) == formula(text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("H % 16 == 12", "H % 16 == 12"),
        ("(H + 4) % 16 == 0", "H % 16 == 12"),
        ("2 * (L // 2) == L", "L % 2 == 0"),
        ("6*T % 4 == 0", "T % 2 == 0"),
        ("3*T % 4 != 1", "T % 4 != 3"),
        ("H % 4 <= 1", "H % 4 <= 1"),
        ("f * (H // f) == H", "H % f == 0"),
        ("(H - 3) // 2 >= 1", "H >= 5"),
        ("2*S <= 1025", "S <= 512"),
        ("min(T, 10) == T", "T <= 10"),
        ("c + d == a + 2*n", "a + 2*n == c + d"),
        ("(H // 2 - 1) * (W // 2 - 1) * 4 == 36", "(H // 2 - 1)*(W // 2 - 1) == 9"),
        ("T >= 3 or T == 1", "T == 1 or T >= 3"),
        ("2*L == 2*M + 1", "False"),
        ("H % 4 == 4", "False"),
        ("H % 2 % 3 == 2", "False"),
    ],
)
def test_condition_prints_plainly(text, shown):
    assert dims.show(condition(text)) == shown


def test_integers_stay_integers():
    n = dims.symbol("n")
    results = [n - n, (2 * n + 7) - 2 * n, 0 * n, n**0, (4 * n) % 2, dims.total([n, 3, -n]), dims.product([2, 3])]
    assert results == [0, 7, 0, 1, 0, 3, 6]
    assert {type(result) for result in results} == {int}
    assert dims.divides(4, 8) is True
    assert dims.at_most(3, 2) is False


def test_unknown_absorbs_arithmetic_and_is_a_third_truth_value():
    n, unknown = dims.symbol("n"), dims.UNKNOWN
    results = [n + unknown, unknown - n, 2 * unknown, n // unknown, 3 % unknown, -unknown, dims.minimum(n, unknown)]
    results += [dims.total([n, unknown]), dims.equal(n, unknown), dims.all_of([True, unknown]), dims.negate(unknown)]
    assert all(result is unknown for result in results)
    assert dims.all_of([unknown, False]) is False
    assert dims.any_of([unknown, True]) is True
    assert dims.show_shape([n, unknown, 3]) == "[n, ?, 3]"
    assert dims.show_shape(None) == "unknown"


def test_what_has_no_value_evaluates_to_none():
    assert dims.evaluate(formula("a // b"), {"a": 1}) is None
    assert dims.evaluate(condition("a % b == 0"), {"a": 1, "b": 0}) is None
    assert dims.substitute(formula("a // b"), {"b": 0}) is dims.UNKNOWN


def test_exact_quotient_needs_an_identity():
    assert dims.exact_quotient(formula("6*N*T"), formula("2*N")) == formula("3*T")
    assert dims.exact_quotient(formula("6*N*T"), formula("4*N")) is None
    assert dims.exact_quotient(formula("b*b + b + 1"), formula("b + 1")) is None
    assert dims.exact_quotient(7, 0) is None


def test_complexity_sorts_from_the_plainest():
    ordered = [7, formula("H"), formula("H + W"), formula("H // 2"), formula("H // 2 + W // 2"), dims.UNKNOWN]
    assert sorted(ordered[3:] + ordered[:3], key=dims.complexity) == ordered


@pytest.mark.parametrize(
    "grow",
    [
        lambda x, step: x * x,
        lambda x, step: x * 2**60 + 1,
        lambda x, step: x * (dims.symbol(f"s{step}") + 1),
        lambda x, step: 3 * (x // 2) + 5 * (x // 3),
        lambda x, step: dims.maximum(dims.minimum(x, dims.symbol(f"s{step}")), step),
        lambda x, step: x ** (10**9),
    ],
)
def test_unbounded_growth_is_refused(grow):
    x = formula("a + b")
    with pytest.raises(dims.TooComplex):
        for step in range(100):
            x = grow(x, step)


def test_a_form_is_freed_once_the_caches_forget_it():
    reference = weakref.ref(formula("short_lived + 1"))
    other = dims.symbol("other")
    for number in range(10_000):
        assert other + number != number
    gc.collect()
    assert reference() is None
