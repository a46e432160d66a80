"""Mutates tensor files and archives. For a long run: `python -m tests.container.fuzz tensor|archive SECONDS`."""

import gzip
import random
import struct
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from nnef_lsp._container import ModelError, open_model
from nnef_lsp._container.arrays import decode, read_tensor_file
from tests.container.files import GRAPH, TRACT, floats, link, tar, tensor

TENSORS = [
    floats(1, 2, 3),
    tensor([], bytes(8), bits=64),
    tensor([0, 3], b""),
    tensor([3, 3], b"\xa5\x80", bits=1, code=5),
    tensor([2], b"\x00\x07", bits=8, code=5),
    tensor([5], b"\x9c\x3a\xf0", bits=4, code=3),
    tensor([2], bytes(range(240, 250)), bits=40, code=4),
    tensor([2], b"\x01\0\0\0a\x02\0\0\0bc", bits=2**32 - 1, code=0x1000, vendor=TRACT),
    tensor([1, 32], bytes(range(18)), bits=2**32 - 1, code=0x3040, vendor=TRACT),
    tensor([1, 32], bytes(range(36)), bits=2**32 - 1, code=0x3080, vendor=TRACT),
    tensor([2], bytes(8), bits=32, code=0, vendor=TRACT),
]
LABELS = ["w", "deep/" * 30 + "é", "alias", "twin"]
MEMBERS = {
    "w.dat": floats(1, 2),
    "graph.nnef": GRAPH,
    "graph.quant": b"# none\n",
    f"{LABELS[1]}.dat": floats(*range(300)),
    "alias.dat": link("w.dat"),
    "twin.dat": link("w.dat", tarfile.LNKTYPE),
    "sizes.json": b'{"width": 3}',
    "inner/graph.nnef": GRAPH,
    "packed.nnef.tgz": tar({"graph.nnef": GRAPH, "w.dat": floats(5)}, compressed=True),
}
ARCHIVES = [
    tar({prefix + name: content for name, content in MEMBERS.items()}, format=format).rstrip(b"\0") + bytes(1536)
    for prefix in ("", "./", "m/")
    for format in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT)
]
NUMBERS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 32, 33, 63, 64, 65, 128, 0x2040, TRACT << 16, 2**31, 2**32 - 1]
SIZES = [b"0" * 11, b"7" * 11, b"\xff" * 12, b"\x80" + b"\x7f" * 11, b"-0000001000", b"00000001000"]
RECORDS = [b"size=-1", b"size=x", b"size=" + b"9" * 30, b"path=../w.dat", b"path=", b"GNU.sparse.map=1,x"]
RECORDS += [b"GNU.sparse.size=9", b"GNU.sparse.major=1", b"GNU.sparse.minor=0", b"hdrcharset=\xff", b"mtime=inf"]


def mutate_bytes(chance, data):
    place = chance.randrange(len(data) + 1)
    kind = chance.randrange(6)
    if kind == 0:
        del data[place:]
    elif kind == 1:
        data[place:place] = chance.randbytes(chance.choice([1, 4, 512]))
    else:
        data[place : place + 1] = chance.randbytes(1)


def mutated_tensor(chance):
    data = bytearray(chance.choice(TENSORS))
    for _ in range(chance.randint(1, 3)):
        if chance.random() < 0.3:
            mutate_bytes(chance, data)
        else:
            place = 4 * chance.choice([2, 3, 3, 4, 5, 11, 11, 12, 12, 13])
            data[place : place + 4] = struct.pack("<I", chance.choice(NUMBERS))
    if len(data) >= 128 and chance.random() < 0.6:
        # Few mutants would pass the check of the length without this.
        rank, *extents, bits = struct.unpack_from("<I8II", data, 8)
        length = (int(np.prod(extents[:rank], dtype=object)) * bits + 7) // 8
        if length < 4096:
            data[4:8] = struct.pack("<I", length)
            data[128:] = chance.randbytes(length)
    return bytes(data)


def mutate_member_header(chance, data):
    starts = [start for start in range(0, len(data) - 511, 512) if data[start + 257 : start + 262] == b"ustar"]
    if not starts:
        return
    start = chance.choice(starts)
    header = data[start : start + 512]
    kind = chance.randrange(5)
    if kind == 0:
        header[124:136] = chance.choice(SIZES).ljust(12, b"\0")
    elif kind == 1:
        header[156] = chance.choice(b"01234567LKSxgX\0")
    elif kind == 2:
        place = chance.choice([0, 157, 345])
        header[place : place + 16] = chance.choice([b"..", b"/", b"", b"alias.dat", b"graph.nnef"]).ljust(16, b"\0")
    elif kind == 3:
        header[chance.randrange(512)] = chance.randrange(256)
    else:
        records = b"".join(b"%d %s\n" % (len(item) + 4, item) for item in chance.sample(RECORDS, 3))
        data[start:start] = header + records.ljust(512, b"\0")
        header[156], header[124:136] = chance.choice(b"xg"), b"%011o\0" % len(records)
    header[148:156] = b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    data[start : start + 512] = header


def mutated_archive(chance):
    data = bytearray(chance.choice(ARCHIVES))
    for _ in range(chance.randint(1, 3)):
        (mutate_bytes if chance.random() < 0.3 else mutate_member_header)(chance, data)
    if chance.random() < 0.5:
        data = bytearray(gzip.compress(data, 1, mtime=0))
        if chance.random() < 0.3:
            mutate_bytes(chance, data)
    return bytes(data)


def try_tensor(chance, folder):
    return check_tensor(mutated_tensor(chance), folder)


def try_archive(chance, folder):
    return check_archive(mutated_archive(chance), folder)


def check_tensor(content, folder):
    """The scan and the two decoders must agree, or refuse with a message."""
    (folder / "graph.nnef").touch()
    (folder / "w.dat").write_bytes(content)
    found = open_model(folder).scan().tensor("w")
    try:
        array = read_tensor_file(folder / "w.dat")
    except ModelError:
        assert found.problem or found.header.type == "string" or found.header.volume == 0
        return "refused"
    assert array.shape == found.header.shape
    if found.items is not None:
        np.testing.assert_array_equal(array.ravel(), np.array(found.items, array.dtype))
    return "read"


def check_archive(content, folder):
    """Whatever the scan calls sound must be readable, with the same items."""
    path = folder / "m.nnef.tgz"
    path.write_bytes(content)
    try:
        model = open_model(path)
        model.graph_text(), model.quant_text()
    except ModelError:
        return "refused"
    inventory = model.scan()
    model.libraries(), inventory.resource("sizes")
    for current in filter(None, [model, inventory.submodel("inner"), inventory.submodel("packed")]):
        scanned = current.scan()
        files = {label: file for label in LABELS if (file := scanned.tensor(label)) and file.header}
        if inventory.complete and scanned.complete:
            read = {label: (header, data) for label, header, data in current.read_tensors(files)}
            assert read.keys() == files.keys()
            for label, (header, data) in read.items():
                assert files[label].content in (None, data)
                assert decode(header, data).shape == header.shape
    return "with problems" if inventory.problems else "read"


if __name__ == "__main__":
    attempt = {"tensor": try_tensor, "archive": try_archive}[sys.argv[1]]
    deadline = time.monotonic() + float(sys.argv[2])
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        while time.monotonic() < deadline:
            seed = outcomes.total()
            try:
                outcome = attempt(random.Random(seed), Path(scratch))
            except Exception as error:
                outcome = f"FAULT {type(error).__name__}"
                if outcomes[outcome] < 3:
                    print(f"seed {seed}: {error!r}", flush=True)
            outcomes[outcome] += 1
    print(outcomes.total(), dict(outcomes))
    sys.exit(any(outcome.startswith("FAULT") for outcome in outcomes))
