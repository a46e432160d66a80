"""Input made to exhaust us gets the right result or a diagnostic. `benchmarks/limits.py` times these at full size."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import permutations

import pytest

from benchmarks.extremes import EXTREMES
from nnef_lsp._analysis import analyse_text
from nnef_lsp._analysis.limits import deep_recursion


@pytest.mark.parametrize("name", [name for name, extreme in EXTREMES.items() if extreme.is_quick])
def test_an_extreme_input_gets_its_answer(name):
    extreme = EXTREMES[name]
    errors = {each.code.name for each in analyse_text(extreme.text()).diagnostics if each.severity == "error"}
    assert errors == ({extreme.error} if extreme.error else set())


@pytest.fixture
def own_limit():
    """A recursion limit that the calling program has chosen."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    yield 1234
    sys.setrecursionlimit(before)


@pytest.mark.parametrize("leaving", list(permutations(range(3))))
def test_the_recursion_limit_comes_back_in_whatever_order_threads_leave(own_limit, leaving):
    with ExitStack() as pools:
        threads = [pools.enter_context(ThreadPoolExecutor(1)) for _ in leaving]
        stays = [ExitStack() for _ in leaving]
        for thread, stay in zip(threads, stays, strict=True):
            thread.submit(stay.enter_context, deep_recursion()).result()
        for number in leaving:
            assert sys.getrecursionlimit() > 100_000
            threads[number].submit(stays[number].close).result()
    assert sys.getrecursionlimit() == own_limit


def test_the_recursion_limit_comes_back_after_an_analysis_and_after_an_exception(own_limit):
    assert analyse_text("version 1.0;").has_errors
    with pytest.raises(KeyError), deep_recursion():
        raise KeyError
    assert sys.getrecursionlimit() == own_limit


def test_a_higher_recursion_limit_is_not_lowered(own_limit):
    sys.setrecursionlimit(1_000_000)
    with deep_recursion():
        assert sys.getrecursionlimit() == 1_000_000
