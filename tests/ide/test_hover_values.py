import numpy as np
import pytest

from nnef_lsp._container import arrays, tensor_file
from nnef_lsp._container.tensor_file import HEADER_BYTES, TensorHeader, parse_header
from nnef_lsp._ide.hover_values import of_stored
from nnef_lsp._runtime.weight_worker import answers, stored_values


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(tensor_file, "_ITEMS_OF_A_PART", 32)


def described(array, **options):
    content = arrays.encode(array, **options)
    header = parse_header(content[:HEADER_BYTES], len(content))
    return of_stored(header, stored_values(header, content[HEADER_BYTES:]))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.float32(1e-5), "Stored value: `1e-05`"),
        (np.zeros((0, 3), np.float32), None),
        (np.float16([1, -2]), "Stored values: from -2 to 1, mean -0.5, no NaN\n\nFirst items: `1, -2`"),
        (np.float32([np.nan] * 2), "Stored values: NaN in 2 of 2 items\n\nFirst items: `nan, nan`"),
        (np.array([True, False]), "Stored values: from 0 to 1, mean 0.5\n\nFirst items: `true, false`"),
    ],
)
def test_small_tensors(array, expected):
    assert described(array) == expected


def test_the_figures_cover_all_parts_of_a_large_tensor():
    array = np.float32([np.nan] * 32 + [1] * 32 + [4, -2, 32])
    assert "NaN in 32 of 67 items, the others from -2 to 32, mean 1.886\n" in described(array)
    array[-1] = np.inf
    assert "infinite in 1 of 67 items" in described(array)


def test_quantised_integers_are_shown_as_stored():
    assert described(np.int8([-128, 127, 4]), quantised=True).startswith("Stored integers: from -128 to 127, mean 1\n")


@pytest.mark.parametrize(
    "header",
    [
        TensorHeader((3, 32), "scalar", "f32", 0, False, 54, block="q4_0"),
        TensorHeader((3, 32), "scalar", "f32", 0, False, 108, block="q8_1"),
        TensorHeader((70,), "scalar", "i8", 3, True, 27),
        TensorHeader((70,), "logical", "bool", 1, False, 9),
        TensorHeader((70,), "scalar", "complexf32", 64, False, 560),
    ],
)
def test_packed_items_are_the_same_in_parts_as_whole(header):
    data = np.random.default_rng(0).bytes(header.length)
    parts = list(arrays.decode_in_parts(header, data))
    assert len(parts) == 3
    np.testing.assert_array_equal(np.concatenate(parts), arrays.decode(header, data).ravel())
    assert "First items" in of_stored(header, stored_values(header, data))


def test_each_label_is_answered_though_its_file_is_gone(tmp_path):
    (tmp_path / "w.dat").write_bytes(arrays.encode(np.float32([1, 2])))
    found = dict(answers(tmp_path / "graph.nnef", False, ["gone", "w"]))
    assert (found["w"]["first"], list(found["gone"])) == ([1, 2], ["problem"])
