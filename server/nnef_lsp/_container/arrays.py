"""Tensor files as NumPy arrays."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnef_lsp._container import tensor_file
from nnef_lsp._container.errors import ModelError, unreadable
from nnef_lsp._container.folder import read_data
from nnef_lsp._container.model import Data
from nnef_lsp._container.tensor_file import BLOCK_BYTES, BLOCK_ITEMS, HEADER_BYTES, TensorHeader

Array = NDArray[Any]


def decode(header: TensorHeader, data: Data, shape: tuple[int, ...] | None = None) -> Array:
    """The stored items: a read-only view of `data` where their width allows it.

    Quantised integers stay integers, and blocks become float32. `shape` is the graph's, which wins for blocks.
    """
    shape = header.shape if shape is None else shape
    if prod(shape) != header.volume or len(data) != header.length:
        raise ModelError(f"a tensor file of shape {list(header.shape)} cannot fill the shape {list(shape)}")
    items = _flat_items(header, data)
    try:
        return items.reshape(shape)
    except ValueError:
        # NumPy bounds the other extents of an empty array too.
        raise ModelError(f"the shape {list(shape)} of a tensor file is too large") from None


def decode_in_parts(header: TensorHeader, data: Data) -> Iterator[Array]:
    """The stored items in row-major order, in flat arrays that stay small however large the tensor is."""
    start = 0
    for part in header.parts if header.volume else ():
        yield _flat_items(part, memoryview(data)[start : start + part.length])
        start += part.length


def read_tensor_file(path: Path | str) -> Array:
    path = Path(path)
    try:
        with path.open("rb") as file:
            header = tensor_file.parse_header(file.read(HEADER_BYTES), path.stat().st_size)
    except OSError as error:
        raise unreadable(path, error) from None
    except tensor_file.BrokenTensor as error:
        raise ModelError(f"`{path}` {error}") from None
    return decode(header, read_data(path, HEADER_BYTES, header.length))


def encode(array: Array, *, quantised: bool = False) -> bytes:
    """A whole tensor file. `quantised` marks integers as the indices of quantised scalars."""
    kind = array.dtype.kind
    if kind not in "fiub" or array.itemsize > 8 or array.ndim > tensor_file.MOST_RANK:
        raise ModelError(f"a tensor file cannot hold {array.dtype} items of rank {array.ndim}")
    if kind == "b":
        data, bits = np.packbits(array).tobytes(), 1
    else:
        data, bits = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes(), 8 * array.itemsize
    code = {
        "f": tensor_file.FLOAT,
        "b": tensor_file.BOOL,
        "i": tensor_file.QUANTISED_SIGNED if quantised else tensor_file.SIGNED,
        "u": tensor_file.QUANTISED_UNSIGNED if quantised else tensor_file.UNSIGNED,
    }[kind]
    return tensor_file.pack_header(array.shape, bits, code, len(data)) + data


def _flat_items(header: TensorHeader, data: Data) -> Array:
    if header.block:
        return _from_blocks(header.block, data)
    if header.type == "string":
        return _strings(header.volume, data)
    if header.dtype.startswith("complex"):
        parts = np.frombuffer(data, _numpy_type(header.dtype.removeprefix("complex")))
        if header.dtype == "complexf32":
            return parts.view("<c8")
        return parts.astype(np.float64, copy=False).view(np.complex128)
    if header.dtype == "bool":
        raw = np.frombuffer(data, np.uint8)
        flags: Array = np.unpackbits(raw, count=header.volume).view(np.bool_) if header.bits == 1 else raw != 0
        return flags
    if header.bits in (8, 16, 32, 64):
        return np.frombuffer(data, _numpy_type(header.dtype))
    return _packed_integers(header, data)


def _numpy_type(dtype: str) -> np.dtype[Any]:
    return np.dtype(f"<{dtype[0]}{int(dtype[1:]) // 8}")


def _packed_integers(header: TensorHeader, data: Data) -> Array:
    """One stream of bits, the most significant first."""
    dtype = _numpy_type(header.dtype)
    bits = np.unpackbits(np.frombuffer(data, np.uint8), count=header.volume * header.bits).reshape(-1, header.bits)
    values = np.zeros(header.volume, dtype)
    for column in bits.T:
        values <<= 1
        values |= column.astype(dtype)
    # Shifting there and back spreads the sign of a signed type.
    spare = 8 * dtype.itemsize - header.bits
    result: Array = values << spare >> spare
    return result


def _from_blocks(block: str, data: Data) -> Array:
    """Each block starts with a float16 scale. Q8_1 follows it with the block's sum, which decoding does not need."""
    blocks = np.frombuffer(data, np.uint8).reshape(-1, BLOCK_BYTES[block])
    scales = np.ascontiguousarray(blocks[:, :2]).view("<f2").astype(np.float32)
    if block == "q8_1":
        levels = blocks[:, 4:].view(np.int8)
    else:
        # A byte holds items i and i + 16, or in the older format two neighbours; the first is in its low half.
        halves = np.stack([blocks[:, 2:] & 15, blocks[:, 2:] >> 4], axis=1 if block == "q4_0" else 2)
        levels = halves.reshape(-1, BLOCK_ITEMS).view(np.int8) - 8
    with np.errstate(invalid="ignore"):
        values: Array = (levels * scales).ravel()
    return values


def _strings(count: int, data: Data) -> Array:
    strings = np.empty(count, object)
    end = 0
    try:
        for index in range(count):
            (length,) = struct.unpack_from("<I", data, end)
            (text,) = struct.unpack_from(f"{length}s", data, end + 4)
            strings[index] = text.decode()
            end += 4 + length
    except (struct.error, UnicodeDecodeError):
        raise ModelError("the strings of a tensor file are cut short or are not UTF-8") from None
    return strings
