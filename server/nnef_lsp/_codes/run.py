"""What only a run can find."""

from __future__ import annotations

import struct
from binascii import crc32

from nnef_lsp._codes.code import Code


def _npz(**pairs: tuple[float, float]) -> bytes:
    """A file of arrays of two items. It is written out here, as listing the codes must not import NumPy."""
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}".ljust(117) + b"\n"
    members, listing = b"", b""
    for key, items in pairs.items():
        data = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + struct.pack("<2f", *items)
        name = f"{key}.npy".encode()
        fields = struct.pack("<H8xIIIH2x", 20, crc32(data), len(data), len(data), len(name))
        listing += b"PK\x01\x02\x14\x00" + fields + struct.pack("<10xI", len(members)) + name
        members += b"PK\x03\x04" + fields + name + data
    ending = struct.pack("<4xHHII2x", len(pairs), len(pairs), len(listing), len(members))
    return members + listing + b"PK\x05\x06" + ending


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
    "it is the first that does. The fault lies after the last tensors that agree, or in a weight that is read there. "
    'The message says "seems to" if nothing proves that the array belongs to the tensor.',
    "x = external(shape = [2]);\ny = exp(x);",
    files=(("expected.npz", _npz(x=(0, 1), y=(1, 2))),),
    command="run --expect expected.npz",
)
UNCONFIRMED_OUTPUT = Code(
    "unconfirmed-output",
    "error",
    "The last arrays of `--expect` match no tensor, and no array could be compared with an output. Most likely those "
    "arrays are the framework's outputs, and the graph's have another shape. It is a warning if another output is "
    "confirmed, or if the output agrees with an earlier array.",
    "x = external(shape = [2]);\nh = neg(x);\ny = sum_reduce(h, axes = [0]);",
    files=(("expected.npz", _npz(x=(1, 2), h=(-1, -2), logits=(5, 7))),),
    command="run --expect expected.npz",
)
PRECISION_LOSS = Code(
    "precision-loss",
    "error",
    "With `--precision`, an output is further from its value in `f32` than the limit allows, and no overflow or NaN is "
    "the cause. This is the statement at which the error rises most, among those that have to stay in `f32`. Common "
    "causes are a difference of near numbers, numbers too small for `f16`, and a range in `graph.quant` that does not "
    "fit the tensor.",
    "x = external(shape = [8]);\nlarge = add(x, 1000.0);\ny = sub(large, 1000.0);",
    command="run --precision f16",
)
RUNTIME_REFUSES = Code(
    "runtime-refuses",
    "error",
    "The runtime of `--against` refuses the model, aborts, or does not finish within the time limit. This is the first "
    "statement with which it does so, and the message is its own. The advice has a command that cuts out a small model "
    "that fails in the same way.",
    "x = external(shape = [2]);\ny = rcp(x);",
    command="run --against tract",
)
RUNTIME_DIFFERS = Code(
    "runtime-differs",
    "error",
    "The runtime of `--against` computes an output that differs from that of `run` by more than the tolerance. This is "
    "the statement at which the two part. The runtime may read it otherwise, or round more coarsely. The advice has a "
    "command that cuts out a small model that shows the difference.",
    "x = external(shape = [8]);\ny = elu(x, alpha = 2.0);",
    command="run --against tract",
)
