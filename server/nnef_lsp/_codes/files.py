"""Faults of the files around a graph."""

from __future__ import annotations

import struct

from nnef_lsp._codes.code import Code

_USES_W = "x = external(shape = [2]);\nw = variable(shape = [2], label = 'w');\ny = add(x, w);"


def _tensor_file(extent: int, item_type: int = 0) -> bytes:
    header = struct.pack("<4sIII28xII", b"\x4e\xef\x01\x00", 4 * extent, 1, extent, 32, item_type)
    return header.ljust(128 + 4 * extent, b"\0")


def _archive_cut_short() -> bytes:
    graph = f"version 1.0;\ngraph g(x) -> (y)\n{{\n{_USES_W}\n}}\n".encode()
    header = b"graph.nnef".ljust(124, b"\0") + (b"%011o" % len(graph)).ljust(24, b"\0") + b" " * 8 + b"0"
    header = (header.ljust(257, b"\0") + b"ustar\x0000").ljust(512, b"\0")
    return header[:148] + b"%06o\0 " % sum(header) + header[156:] + graph.ljust(512, b"\0") + b"w.dat"


MISSING_TENSOR_FILE = Code(
    "missing-tensor-file",
    "warning",
    "Some variables have their `.dat` files and others do not, so the model cannot be loaded. A graph with no tensor "
    "files at all is a structure and draws no finding. Check the label, or copy the file in.",
    _USES_W,
    files=(("other.dat", _tensor_file(2)),),
)
BROKEN_TENSOR_FILE = Code(
    "broken-tensor-file",
    "error",
    "A variable's `.dat` file is cut short, has a header that cannot be read or disagrees with its own length, or is a "
    "Git LFS pointer in place of the data. Fetch or export the file again.",
    _USES_W,
    files=(("w.dat", _tensor_file(2)[:-1]),),
)
TENSOR_FILE_MISMATCH = Code(
    "tensor-file-mismatch",
    "error",
    "The shape or the item type in a `.dat` file is not the one that its `variable` declares. The graph and the "
    "weights usually come from different exports. In tract's dialect the file decides the item type.",
    _USES_W,
    files=(("w.dat", _tensor_file(3)),),
)
MISSING_QUANTIZATION = Code(
    "missing-quantization",
    "warning",
    "A variable's file holds quantised integers, and nothing says which real numbers they stand for. Add an entry for "
    "the variable's identifier to `graph.quant`.",
    _USES_W,
    files=(("w.dat", _tensor_file(2, item_type=2)),),
)
LABEL_OUTSIDE_MODEL = Code(
    "outside-model",
    "error",
    "A label, a link or an archive member leads out of the model's folder. Such a file is never read: a model from "
    "elsewhere could use it to reach your other files. Move the file into the model.",
    _USES_W.replace("'w'", "'../w'"),
)
BROKEN_ARCHIVE = Code(
    "broken-archive",
    "error",
    "The archive is cut short or damaged, or is past a limit on its members or on how far it inflates. What comes "
    "before the fault is still checked. Download or write the archive again.",
    "x = external(shape = [2]);\ny = neg(x);",
    files=(("model.nnef.tar", _archive_cut_short()),),
)
BROKEN_SUBMODEL = Code(
    "broken-submodel",
    "error",
    "The nested model that this line calls has an error, so tract cannot load the model around it. The message gives "
    "the first such error. Check the nested model by itself to see them all.",
    "version 1.0;\nextension tract_registry tract_core;\n\ngraph g( x ) -> ( y )\n{\n"
    "    x = external(shape = [2]);\n    y = tract_core_submodel(x, label = 'inner');\n}\n",
    files=(("inner/graph.nnef", "version 1.0;\ngraph g( x ) -> ( y ) { x = external(shape = [2]); y = neg(z); }\n"),),
)
NOT_UTF8 = Code(
    "not-utf8",
    "error",
    "Text files are read as UTF-8, with or without a byte order mark. Save the file again in that encoding.",
    "x = external(shape = [2]);\ny = neg(x);",
    files=(("graph.quant", "# réglage\n".encode("latin-1")),),
)
