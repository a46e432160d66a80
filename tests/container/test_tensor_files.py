import io
import struct

import numpy as np
import pytest

from nnef_lsp._analysis.evaluate.tensor_file_checks import check_variable
from nnef_lsp._container import ModelError, open_model
from nnef_lsp._container.arrays import decode, encode, read_tensor_file
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME
from nnef_lsp._ops.values import Tensor
from tests.container.files import GRAPH, LFS, TRACT, floats, tensor, write, write_folder

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def inventory_with(folder, content):
    return open_model(write_folder(folder, {"graph.nnef": GRAPH, "w.dat": content})).scan()


def blocks(code, data, shape=(1, 32)):
    return tensor(shape, data, bits=2**32 - 1, code=code, vendor=TRACT)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_arrays_survive_a_round_trip(tmp_path, dtype, shape):
    array = np.asarray(np.random.default_rng(0).integers(-2, 3, shape)).astype(dtype)
    assert inventory_with(tmp_path, encode(array)).tensor("w").items == tuple(array.ravel().tolist())
    np.testing.assert_array_equal(read_tensor_file(tmp_path / "w.dat"), array, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_encoding_is_that_of_khronos(tmp_path, dtype):
    nnef = pytest.importorskip("nnef")
    array = np.arange(22).reshape(2, 11).T.astype(dtype)
    with open(tmp_path / "w.dat", "wb") as file:
        nnef.write_tensor(file, array)
    assert encode(array) == (tmp_path / "w.dat").read_bytes()


@pytest.mark.parametrize(
    ("content", "items"),
    [
        (tensor([3], b"\x1f\x80", bits=4, code=1), (1, 15, 8)),
        (tensor([3], b"\x1f\x80", bits=4, code=4), (1, -1, -8)),
        (tensor([2], b"\xff\xf0\x02", bits=12, code=3), (-1, 2)),
        (tensor([1], b"\xff", bits=8, code=1, parameters=b"\x01"), (-1,)),
        (tensor([3], b"\x00\x01\x07", bits=8, code=5), (False, True, True)),
    ],
)
def test_unusual_integers_and_flags(tmp_path, content, items):
    assert inventory_with(tmp_path, content).tensor("w").items == items
    assert tuple(read_tensor_file(tmp_path / "w.dat").tolist()) == items


def test_blocks_and_strings_of_tract(tmp_path):
    half = struct.pack("<e", 0.5)

    def read(content):
        return read_tensor_file(write(tmp_path / "w.dat", content)).ravel().tolist()

    assert read(blocks(0x3040, half + b"\xa0" * 16)) == [-4.0] * 16 + [1.0] * 16
    assert read(blocks(0x2040, half + b"\xa0" * 16)) == [-4.0, 1.0] * 16
    assert read(blocks(0x3080, half + half + b"\xfe\x03" * 16)) == [-1.0, 1.5] * 16
    assert read(blocks(0x1000, b"\x02\0\0\0\xc3\xa9\0\0\0\0", [2])) == ["é", ""]
    with pytest.raises(ModelError, match="cut short"):
        read(blocks(0x1000, b"\x09\0\0\0a", [1]))


def test_decoding_does_not_copy(tmp_path):
    header = inventory_with(tmp_path, floats(1, 2)).tensor("w").header
    data = io.BytesIO(bytes(8)).getbuffer()
    assert np.shares_memory(decode(header, data), np.frombuffer(data, np.uint8))


def test_a_tensor_past_four_gibibytes_is_sound(tmp_path):
    inventory = inventory_with(tmp_path, tensor([2**15, 2**15 + 1], b"", length=2**17))
    with open(tmp_path / "w.dat", "r+b") as file:
        file.truncate(128 + 2**32 + 2**17)
    assert inventory.tensor("w").header.length == 2**32 + 2**17
    assert inventory.tensor("w").items is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (LFS, "Git LFS pointer"),
        (b"\x93NUMPY" + bytes(200), "not an NNEF tensor file"),
        (floats(1, 2)[:60], "header alone"),
        (floats(1, 2)[:-1], "7 of its 8 bytes"),
        (floats(1, 2) + b"\n", "too long"),
        (tensor([3], bytes(8)), "states 8 bytes of data, but [3] of 32-bit floats takes 12"),
        (tensor([2], bytes(2), bits=8), "item type 0 with 8 bits"),
        (tensor([2], bytes(8), vendor=7), "unknown vendor"),
        (blocks(0x3040, bytes(18), [1, 30]), "do not fill blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_says_why(tmp_path, content, words):
    code, message = check_variable(
        inventory_with(tmp_path, content), "w", Tensor("scalar", (2,)), DIALECTS_BY_NAME["tract"], False
    )
    assert code.name == "broken-tensor-file"
    assert message.startswith("`w.dat` ")
    assert words in message


INTEGERS = tensor([2], bytes(2), bits=8, code=4)
QUANTISED = tensor([2], bytes(2), bits=8, code=2)
RANGED = tensor([2], bytes(2), bits=8, code=2, parameters=struct.pack("<ff", -1, 1))


@pytest.mark.parametrize(
    ("content", "declared", "dialect", "quantised", "expected"),
    [
        (floats(1, 2), Tensor("scalar", (2,)), "khronos", False, None),
        (floats(1, 2), Tensor("scalar", None), "khronos", False, None),
        (floats(1, 2), Tensor("scalar", (3,)), "tract", False, "tensor-file-mismatch"),
        (floats(1, 2), Tensor("scalar", (2, 1)), "khronos", False, "tensor-file-mismatch"),
        (INTEGERS, Tensor("scalar", (2,)), "khronos", False, "tensor-file-mismatch"),
        (INTEGERS, Tensor("scalar", (2,)), "tract", False, None),
        (INTEGERS, Tensor("integer", (2,)), "khronos", False, None),
        (QUANTISED, Tensor("scalar", (2,)), "khronos", False, "missing-quantization"),
        (QUANTISED, Tensor("scalar", (2,)), "khronos", True, None),
        (RANGED, Tensor("scalar", (2,)), "khronos", False, None),
        (blocks(0x3040, bytes(36), [2, 32]), Tensor("scalar", (1, 2, 32)), "tract", False, None),
        (blocks(0x3040, bytes(36), [2, 32]), Tensor("scalar", (3, 32)), "tract", False, "tensor-file-mismatch"),
        (blocks(0x3040, bytes(36), [2, 32]), Tensor("scalar", (2, 32)), "khronos", False, "tensor-file-mismatch"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_header_against_its_variable(tmp_path, content, declared, dialect, quantised, expected):
    finding = check_variable(inventory_with(tmp_path, content), "w", declared, DIALECTS_BY_NAME[dialect], quantised)
    assert (finding and finding[0].name) == expected
