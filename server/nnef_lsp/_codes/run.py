"""What only a run can find."""

from __future__ import annotations

import struct
from binascii import crc32

from nnef_lsp._codes.code import Code


def _npz_of_two_zeros(name: bytes) -> bytes:
    """Written out here, as listing the codes must not import NumPy."""
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}".ljust(117) + b"\n"
    data, name = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(8), name + b".npy"
    fields = struct.pack("<H8xIIIH2x", 20, crc32(data), len(data), len(data), len(name))
    member, listing = b"PK\x03\x04" + fields + name + data, b"PK\x01\x02\x14\x00" + fields + bytes(14) + name
    return member + listing + b"PK\x05\x06" + struct.pack("<4xHHII2x", 1, 1, len(listing), len(member))


MISSING_KERNEL = Code(
    "missing-kernel",
    "error",
    "`run` cannot compute this operation: it is a fragment without a body, or one of tract's operations for streaming "
    "or classical machine learning. Nothing is run. The model itself may be sound; give the fragment a body to run it.",
    "version 1.0;\nextension KHR_enable_fragment_definitions;\n\n"
    "fragment warp( x: tensor<scalar> ) -> ( y: tensor<scalar> );\n\n"
    "graph g( x ) -> ( y )\n{\n    x = external(shape = [2]);\n    y = warp(x);\n}\n",
    command="run",
)
FAILED_OPERATION = Code(
    "failed-operation",
    "error",
    "An operation could not be applied to the real arrays, or its result does not have the shape or type that was "
    "inferred. The fault may depend on data, or on element types that tract cannot combine; `check` sees neither. "
    "Otherwise the analysis and the executor disagree, which is a fault of nnef-lsp. The run ends there.",
    "x = external<integer>(shape = [2]);\nzero = sub(x, x);\ny = div(x, zero);",
    command="run --dialect tract",
)
NOT_A_NUMBER = Code(
    "not-a-number",
    "error",
    "This is the first statement whose result holds a NaN. Common causes are the logarithm or the root of a negative "
    "number, `0 / 0`, and a softmax over a row that is masked throughout.",
    "x = external(shape = [2]);\nzero = sub(x, x);\ny = div(zero, zero);",
    command="run",
)
NEW_INFINITY = Code(
    "new-infinity",
    "error",
    "This is the first statement whose result holds an infinity although its arguments hold none: an overflow, a "
    "division by zero or the logarithm of zero. Half precision overflows above 65504. An infinity that is written in "
    "the graph or stored in its data, such as a mask, is no fault.",
    "x = external(shape = [2]);\nzero = sub(x, x);\ny = rcp(zero);",
    command="run",
)
INDEX_OUT_OF_RANGE = Code(
    "index-out-of-range",
    "error",
    "A tensor of indices points past the tensor that it indexes, as a token does that is not in the vocabulary. "
    "The run ends there.",
    "x = external(shape = [2]);\nat = constant<integer>(shape = [1], value = [1]);\n"
    "two = constant(shape = [1], value = [2.5]);\nfar = cast<integer>(two);\n"
    "indices = concat([at, far], axis = 0);\ny = gather(x, indices);",
    command="run",
)
UNEXPECTED_VALUES = Code(
    "unexpected-values",
    "error",
    "A tensor differs from its array in `--expect` by more than `--atol` plus `--rtol` times the expected item, and "
    "no compared tensor that it is computed from does. The fault lies after the last tensor that agrees.",
    "x = external(shape = [2]);\ny = exp(x);",
    files=(("expected.npz", _npz_of_two_zeros(b"y")),),
    command="run --expect expected.npz",
)
