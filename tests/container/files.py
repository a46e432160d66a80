"""Builders of tensor files and archives, independent of the code under test."""

import gzip
import io
import struct
import tarfile

GRAPH = b"version 1.0;\ngraph g(x) -> (y) { x = external(shape = [2]); y = neg(x); }\n"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4096\n"
TRACT = 0x5452


def tensor(shape, data, *, bits=32, code=0, vendor=0, length=None, parameters=b""):
    extents = [*shape, *[0] * (8 - len(shape))]
    stated = len(data) if length is None else length
    header = b"\x4e\xef\x01\x00" + struct.pack("<II8IIHH", stated, len(shape), *extents, bits, code, vendor)
    return (header + parameters).ljust(128, b"\0") + data


def floats(*values):
    return tensor([len(values)], struct.pack(f"<{len(values)}f", *values))


def link(target, kind=tarfile.SYMTYPE):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, target
    return member


def tar(members, *, compressed=False, format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            if isinstance(content, tarfile.TarInfo):
                archive.addfile(content.replace(name=name))
            else:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0) if compressed else buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_folder(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder
