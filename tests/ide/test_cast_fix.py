"""The quick fix that casts an operand whose element type tract refuses."""

import numpy as np
import pytest

import nnef_lsp
from tests.ide.acting import after, faults, mended, titles
from tests.tract.harness import graph
from tests.tract.real_releases import written

TWICE = "fragment gated( a: tensor<scalar>, b: tensor<scalar> ) -> ( c: tensor<scalar> ) { n = copy(b); c = a * n; }"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("x:[4] m:i64[4] y = mul(m, x);", "mul(tract_core_cast(m, to = 'f32'), x)"),
        ("x:f16[4] y = x * (x > 0.0);", "x * tract_core_cast((x > 0.0), to = 'f16')"),
        ("x:[4] y = select(x, x, x);", "select(tract_core_cast(x, to = 'bool'), x, x)"),
        ("x:f16[4] y = select(x > 0.0, x, 0.0);", "x, tract_core_cast(0.0, to = 'f16'))"),
        ("x:tdim[4] y = abs(x);", "abs(tract_core_cast(x, to = 'i64'))"),
        ("x:u8[4] y = pow(x, x);", "pow(tract_core_cast(x, to = 'i64'), tract_core_cast(x, to = 'i64'))"),
        ("x:[4] h:f16[4] y = stack([x, h], axis = 0);", "[x, tract_core_cast(h, to = 'f32')]"),
        ("x:[2, 2] y = C_einsum([x, x], expr = 'ij,jk->ik', acc = 'i32');", "acc = 'f32'"),
        (
            "x:tdim[4] a = abs(x); y = select(gt(x, 0), a, x);",
            "tract_core_cast(abs(tract_core_cast(x, to = 'i64')), to = 'tdim')",
        ),
        ("x:[4] y = mul(x, 2);", "mul(x, 2.0)"),
    ],
)
def test_the_preferred_fix_mends_the_call_in_one_step(body, wanted):
    text, steps = mended(graph(body))
    assert (wanted in text, steps) == (True, 1), text


def test_flags_for_attention_become_a_mask_that_hides_the_same_items(tmp_path):
    call = "X_sdpa(q, q, q, $0m, datum_type = 'f32', acc_datum_type = 'f32', is_causal = false)"
    text = graph(f"q:[1, 1, 2, 2] m:bool[1, 1, 2, 2] y = {call};")
    assert not any(title.startswith("Cast") for title in titles(text))
    folder = written(tmp_path, after(text, "Make `m` a mask"))
    q = np.arange(4, dtype=np.float32).reshape(1, 1, 2, 2)
    run = nnef_lsp.load(folder).run({"q": q, "m": np.eye(2, dtype=bool)[None, None]}, expect={"y": q})
    assert not run.errors


def test_a_cast_may_uncover_the_next_fault_of_that_type():
    text = graph("m:bool[4] n:bool[4] d = sub($0m, n); y = add(d, m);")
    assert "Cast `m` and `n` to `i64`" in titles(text)


def test_either_of_two_floats_can_be_cast():
    text = graph("x:f16[1, 2, 4] w:[2, 2, 1] y = conv(x, $0w);")
    assert titles(text)[:2] == ["Cast `w` to `f16`", "Cast `x` to `f32`"]


def test_a_fault_in_a_fragment_is_mended_at_the_call_or_in_the_body():
    text = graph("x:[4] m:bool[4] y = $0gated(x, m);", TWICE)
    assert "gated(x, tract_core_cast(m, to = 'f32'))" in after(text, "Cast `m` to `f32`")
    assert "a * tract_core_cast(n, to = 'f32')" in after(text, "Cast `n` to `f32` in the fragment")


def test_the_registry_of_the_cast_is_added():
    body = "x = external<integer>(shape = [S]); y = exp($0x);"
    fixed = after(f"version 1.0;\nextension tract_symbol S;\ngraph g(x) -> (y)\n{{\n{body}\n}}\n", "Cast `x`")
    assert "extension tract_registry tract_core;" in fixed
    assert faults(fixed) == []
