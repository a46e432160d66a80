"""The header of a `.dat` file, and the items of a small one."""

import struct
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._container.labels import file_name_of

HEADER_BYTES = 128
MAGIC = b"\x4e\xef"
LFS_POINTER = b"version https://git-lfs"
MOST_RANK = 8
MOST_ITEMS = 256
"""The items of a larger tensor are not decoded during a scan."""
BLOCK_ITEMS = 32
_ITEMS_OF_A_PART = 1 << 20
"""So many items end at a whole byte and a whole block, in any format."""

HEADER = struct.Struct("<2sBBII8IIHH8s")
FLOAT, UNSIGNED, QUANTISED_UNSIGNED, QUANTISED_SIGNED, SIGNED, BOOL = range(6)
TRACT_VENDOR = 0x5452
TRACT_STRING = 0x1000
_TRACT_BLOCKS = {0x2040: "q4_0-in-order", 0x3040: "q4_0", 0x3080: "q8_1", 0x3081: "q8_1"}
BLOCK_BYTES = {"q4_0-in-order": 18, "q4_0": 18, "q8_1": 36}
_STRUCT_CODES = {"f16": "e", "f32": "f", "f64": "d", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
_STRUCT_CODES |= {"u8": "B", "u16": "H", "u32": "I", "u64": "Q", "bool": "?"}

Item = int | float | bool


class BrokenTensor(ValueError):
    """A tensor file is not valid. The message completes a sentence that starts with the file's name."""


class TensorHeader(NamedTuple):
    """What the header of a `.dat` file says about the tensor in it."""

    shape: tuple[int, ...]
    type: str
    """`scalar`, `integer`, `logical` or `string`. The codes for quantised items count as `scalar`."""
    dtype: str
    """The tract type that holds an item: `f32`, `u8`, `bool`, `string`, `complexf32`; `f32` for blocks."""
    bits: int
    """The bits of each item; 0 for strings and blocks."""
    quantised: bool
    """Whether it has one of the two codes for quantised integers, with which tract also writes plain ones."""
    length: int
    """The bytes of data after the header."""
    raw: bytes = b""
    """The header as it is stored, for copying the file."""
    block: str | None = None
    """tract's block format, a key of `BLOCK_BYTES`. The graph's shape then wins over the header's."""
    value_range: tuple[float, float] | None = None
    """The deprecated `min` and `max` of quantised items, where they are filled in."""

    @property
    def volume(self) -> int:
        return prod(self.shape)

    @property
    def parts(self) -> list["TensorHeader"]:
        """The data cut into one or more flat tensors, which stay small however large this one is."""
        if self.type == "string" or self.volume <= _ITEMS_OF_A_PART:
            return [self._replace(shape=(self.volume,))]
        bits_of_a_block = 8 * BLOCK_BYTES[self.block] if self.block else BLOCK_ITEMS * self.bits
        length = _ITEMS_OF_A_PART // BLOCK_ITEMS * bits_of_a_block // 8
        count = (self.volume - 1) // _ITEMS_OF_A_PART
        last = self._replace(shape=(self.volume - count * _ITEMS_OF_A_PART,), length=self.length - count * length)
        return [self._replace(shape=(_ITEMS_OF_A_PART,), length=length)] * count + [last]

    @property
    def is_standard(self) -> bool:
        return self.bits != 0 and not self.dtype.startswith("complex")

    def describe_items(self) -> str:
        if self.block:
            return f"{self.block[:4].upper()} blocks"
        if not self.is_standard:
            return f"{self.dtype} items"
        kind = {"f": "floats", "i": "signed integers", "u": "unsigned integers", "b": "flags"}[self.dtype[0]]
        return f"{'quantised ' if self.quantised else ''}{self.bits}-bit {kind}"


class TensorFile(NamedTuple):
    """A `.dat` file, or one tensor of a `.safetensors` file: its header, or the reason why it cannot be read."""

    name: str
    """Its path inside the model."""
    path: Path | None
    """None in an archive."""
    header: TensorHeader | None
    """None exactly when there is a `problem`."""
    problem: str | None = None
    """A whole message, with the file's name."""
    content: bytes | None = None
    """The data, kept for a small tensor only."""
    outside: bool = False
    """Whether the problem is a link that leads out of the model."""
    start: int = HEADER_BYTES
    """Where the data begins in the file."""
    entry: str | None = None
    """The tensor's name in a `.safetensors` file."""

    def is_named_in_another_case(self, label: str) -> bool:
        """Whether this `.dat` file is that of the label only for a reader that ignores case, as the standard does."""
        wanted = file_name_of(label) or ""
        return self.entry is None and self.name != wanted and self.name.lower() == wanted.lower()

    @property
    def items(self) -> tuple[Item, ...] | None:
        """The stored items of a small tensor, in row-major order. Quantised ones are the stored integers."""
        return None if self.header is None or self.content is None else _unpack_items(self.header, self.content)


def inspect_tensor(name: str, path: Path | None, size: int, read: Callable[[int], bytes]) -> TensorFile:
    """Reads the header of a file of `size` bytes, and the data too if there is little."""
    try:
        header = parse_header(read(min(size, HEADER_BYTES)), size)
    except BrokenTensor as error:
        return TensorFile(name, path, None, f"`{name}` {error}")
    if not header.is_standard or header.volume > MOST_ITEMS:
        return TensorFile(name, path, header)
    content = read(header.length)
    if len(content) < header.length:
        return TensorFile(name, path, None, f"`{name}` is cut short")
    return TensorFile(name, path, header, content=content)


def link_outside(name: str) -> TensorFile:
    return TensorFile(name, None, None, f"`{name}` is a link that leads out of the model; copy it in", outside=True)


def pack_header(shape: tuple[int, ...], bits: int, code: int, length: int) -> bytes:
    """The header of a file with `length` bytes of items of one of the standard's types."""
    extents = [*shape, *[0] * (MOST_RANK - len(shape))]
    return HEADER.pack(MAGIC, 1, 0, length % 2**32, len(shape), *extents, bits, code, 0, b"").ljust(HEADER_BYTES, b"\0")


def parse_header(start: bytes, size: int) -> TensorHeader:
    """Reads the header from the first bytes of a file of `size` bytes. Raises `BrokenTensor`."""
    if start.startswith(LFS_POINTER):
        raise BrokenTensor("is a Git LFS pointer, not the tensor itself; run `git lfs pull`")
    if not start:
        raise BrokenTensor("is empty")
    if not MAGIC.startswith(start[:2]):
        raise BrokenTensor("is not an NNEF tensor file: it does not start with the bytes 4E EF")
    if len(start) < HEADER_BYTES:
        raise BrokenTensor(f"is cut short: it has {len(start)} bytes, and the header alone takes {HEADER_BYTES}")
    _, major, minor, stated, rank, *extents, bits, code, vendor, parameters = HEADER.unpack_from(start)
    if major != 1:
        raise BrokenTensor(f"has version {major}.{minor}, and only 1.0 is defined")
    if rank > MOST_RANK:
        raise BrokenTensor(f"has rank {rank}, and a tensor file holds at most {MOST_RANK}")
    header = TensorHeader(tuple(extents[:rank]), "scalar", "f32", bits, False, size - HEADER_BYTES, start)
    if vendor == 0:
        header = _with_standard_type(header, code, parameters)
    elif vendor == TRACT_VENDOR:
        header = _with_tract_type(header, code)
    else:
        raise BrokenTensor(f"has an item type of the unknown vendor 0x{vendor:04X}")
    _check_length(header, stated)
    return header


def _with_standard_type(header: TensorHeader, code: int, parameters: bytes) -> TensorHeader:
    bits = header.bits
    if code == FLOAT and bits in (16, 32, 64):
        return header._replace(dtype=f"f{bits}")
    if code == BOOL and bits in (1, 8):
        return header._replace(type="logical", dtype="bool")
    if code not in (UNSIGNED, SIGNED, QUANTISED_UNSIGNED, QUANTISED_SIGNED) or not 1 <= bits <= 64:
        raise BrokenTensor(f"has item type {code} with {bits} bits, which the standard does not define")
    # The first deprecated parameter of unsigned integers says that they are signed after all.
    signed = code in (SIGNED, QUANTISED_SIGNED) or (code == UNSIGNED and any(parameters[:4]))
    dtype = f"{'i' if signed else 'u'}{max(8, 1 << (bits - 1).bit_length())}"
    if code in (UNSIGNED, SIGNED):
        return header._replace(type="integer", dtype=dtype)
    low, high = struct.unpack("<ff", parameters)
    return header._replace(dtype=dtype, quantised=True, value_range=(low, high) if low < high else None)


def _with_tract_type(header: TensorHeader, code: int) -> TensorHeader:
    if code == TRACT_STRING:
        return header._replace(type="string", dtype="string", bits=0)
    if code in _TRACT_BLOCKS:
        if header.volume % BLOCK_ITEMS:
            raise BrokenTensor(f"has {header.volume} items, which do not fill blocks of {BLOCK_ITEMS}")
        return header._replace(bits=0, block=_TRACT_BLOCKS[code])
    if code in (FLOAT, SIGNED) and header.bits in (32, 64, 128):
        return header._replace(dtype=f"complex{'f' if code == FLOAT else 'i'}{header.bits // 2}")
    raise BrokenTensor(f"has the unknown tract item type 0x{code:04X}")


def _check_length(header: TensorHeader, stated: int) -> None:
    if header.type == "string":
        # tract's length field counts its strings in memory, so only the length before each string is certain.
        if header.length < 4 * header.volume:
            raise BrokenTensor(f"is cut short: {header.length} bytes cannot hold {header.volume} strings")
        return
    if header.block:
        needed = header.volume // BLOCK_ITEMS * BLOCK_BYTES[header.block]
    else:
        needed = (header.volume * header.bits + 7) // 8
    # The field has 32 bits, and wraps for a tensor of 4 GiB or more.
    if stated != needed % 2**32:
        raise BrokenTensor(
            f"states {stated} bytes of data, but {list(header.shape)} of {header.describe_items()} takes {needed}"
        )
    if header.length < needed:
        raise BrokenTensor(f"is cut short: it has {header.length} of its {needed} bytes of data")
    if header.length > needed:
        raise BrokenTensor(f"is too long: it has {header.length} bytes of data, and its header states {needed}")


def _unpack_items(header: TensorHeader, data: bytes) -> tuple[Item, ...]:
    count, bits = header.volume, header.bits
    if bits in (8, 16, 32, 64):
        return struct.unpack(f"<{count}{_STRUCT_CODES[header.dtype]}", data)
    # Other widths form one stream of bits, the most significant first.
    stream = int.from_bytes(data, "big") >> (8 * len(data) - count * bits)
    values = [stream >> (bits * place) & ((1 << bits) - 1) for place in reversed(range(count))]
    if header.dtype == "bool":
        return tuple(map(bool, values))
    if header.dtype.startswith("i"):
        return tuple(value - (value >> (bits - 1) << bits) for value in values)
    return tuple(values)
