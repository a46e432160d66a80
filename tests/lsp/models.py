"""Small models for the tests of the server."""

import io
import struct
import tarfile
from math import prod

NET = """\
version 1.0;

graph net( x ) -> ( y )
{
    x = external(shape = [1, 3, 8, 8]);  #: [N, 3, H, W]
    w = variable(shape = [4, 3, 3, 3], label = 'w');
    c = conv(x, w, padding = [], stride = [2, 2]);
    y = relu(c);
}
"""
QUANT = '"c": logarithmic_quantize(max = 1.0, bits = 8);\n'


def tensor_file(*shape):
    """Zeros, as 32-bit floats."""
    length = 4 * prod(shape)
    extents = (*shape, *[0] * (8 - len(shape)))
    header = struct.pack("<2sBBII8III", b"\x4e\xef", 1, 0, length, len(shape), *extents, 32, 0)
    return header.ljust(128, b"\0") + bytes(length)


def archive(members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz", compresslevel=1) as packed:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            packed.addfile(member, io.BytesIO(data))
    return content.getvalue()


def chain(length):
    body = "".join(f"    t{index + 1} = relu(t{index});\n" for index in range(length))
    return f"version 1.0;\ngraph g(t0) -> (t{length})\n{{\n    t0 = external(shape = [2, 3]);\n{body}}}\n"
