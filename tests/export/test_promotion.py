"""An export from tract's dialect converts operands of different types as tract does."""

import numpy as np
import pytest

from tests.export.models import TRACT, agree, computed, diagnostics, exported, graph, write_model

SHAPE = (2, 3)


def model(folder, stored, expression):
    text = graph(SHAPE, f"y = {expression}", TRACT)
    typed = f"tract_core_external(shape = [2, 3], datum_type = '{stored}')"
    return write_model(folder / "m", text.replace("external(shape = [2, 3])", typed))


@pytest.mark.parametrize(
    ("stored", "expression"),
    [
        ("i32", "mul(x, 0.5)"),
        ("i32", "mul(-2.5, x)"),
        ("i32", "mul(x, [[0.5, 1.5, -2.5]])"),
        ("i32", "mul(x, w[2, 3])"),
        ("i32", "mul(x, w[2, 3, 100])"),
        ("i32", "ge(x, 1.5)"),
        ("i64", "clamp(x, 1.5, 3.5)"),
        ("u8", "add(x, [[1, 2, 3]])"),
        ("f32", "mul(x, 0.5)"),
    ],
)
def test_a_constant_takes_the_type_of_the_other_operand(tmp_path, peer, stored, expression):
    source = model(tmp_path, stored, expression)
    x = np.array([[0, 1, 2], [3, 50, 100]], f"{stored[0]}{int(stored[1:]) // 8}")
    folder = exported(source)
    found, wanted = computed(folder, x), computed(source, x)
    assert peer.ask("load_khronos", folder)["y"] == list(wanted.shape)
    assert agree(found, wanted)
    assert (found.dtype.kind == "f") == (wanted.dtype.kind == "f")


def test_weights_that_would_have_to_be_narrowed_are_refused(tmp_path):
    [found] = diagnostics("export", model(tmp_path, "u8", "mul(x, w[2, 3, 100])"), "-o", tmp_path / "out")
    assert "cannot narrow a value to `u8`" in found["message"]
