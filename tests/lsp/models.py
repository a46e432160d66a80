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


def decoder(layers):
    """Each layer is a module of 7 lines, and the first starts on line 5, counted from 0."""
    body = "".join(
        f"""\
    w{n} = variable(shape = [8, 8], label = 'layers.{n}.proj.weight');
    p{n} = matmul(x{n}, w{n});
    shape{n} = tract_core_shape_of(p{n});
    first{n} = slice(shape{n}, axes = [0], begin = [0], end = [1]);
    r{n} = reshape(p{n}, shape = [squeeze(first{n}, axes = [0]), 8]);
    v{n} = variable(shape = [8, 8], label = 'layers.{n}.out.weight');
    x{n + 1} = matmul(r{n}, v{n});
"""
        for n in range(layers)
    )
    head = f"version 1.0;\nextension tract_registry tract_core;\ngraph g(x0) -> (x{layers})\n"
    return f"{head}{{\n    x0 = external(shape = [S, 8]);\n{body}}}\n"


def chain(length):
    body = "".join(f"    t{index + 1} = relu(t{index});\n" for index in range(length))
    return f"version 1.0;\ngraph g(t0) -> (t{length})\n{{\n    t0 = external(shape = [2, 3]);\n{body}}}\n"
