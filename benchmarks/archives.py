"""Archives of 16 GiB and more, made in a moment and taking little disk."""

import gzip
import struct
import tarfile
from pathlib import Path

import numpy as np

from nnef_lsp._container.arrays import encode

GIB = 2**30
_CHUNK = 2**24
_SIDE = 2**14
"""A square of floats with this side is 1 GiB."""


def _member(name: str, size: int) -> bytes:
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.GNU_FORMAT)


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def _graph(tensors: int) -> bytes:
    names = [f"w{n}" for n in range(tensors)]
    body = "".join(f"{name} = variable(shape = [{_SIDE}, {_SIDE}], label = '{name}');\n" for name in names)
    body += f"y = add_n([x, {', '.join(names)}]);"
    text = f"version 1.0;\ngraph g( x ) -> ( y )\n{{\nx = external(shape = [1]);\n{body}\n}}\n"
    return _member("graph.nnef", len(text)) + text.encode() + _padding(len(text))


def _write(path: Path, parts: list[bytes | int]) -> None:
    """A number stands for that many zeros: a hole in a plain file, and copies of one member in a gzipped one."""
    zeros = gzip.compress(bytes(_CHUNK))
    with path.open("wb") as file:
        for part in [*parts, bytes(2 * tarfile.BLOCKSIZE)]:
            if path.suffix == ".tgz":
                file.write(gzip.compress(part) if isinstance(part, bytes) else zeros * (part // _CHUNK))
            elif isinstance(part, bytes):
                file.write(part)
            else:
                file.seek(part, 1)


def write_large(path: Path) -> None:
    """Sixteen tensors of 1 GiB, and the graph as the last member."""
    header = bytearray(encode(np.zeros((1, 1), np.float32))[:128])
    struct.pack_into("<4I", header, 4, GIB, 2, _SIDE, _SIDE)
    size = len(header) + GIB
    tensors = [part for n in range(16) for part in (_member(f"w{n}.dat", size) + header, GIB, _padding(size))]
    _write(path, [*tensors, _graph(16)])


def write_endless(path: Path) -> None:
    _write(path, [_graph(1), _member("filler", 200 * GIB), 200 * GIB])
