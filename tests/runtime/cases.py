"""One call of one operation, which can be run by a kernel or written as a graph for another executor."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnef_lsp._runtime.binding import call
from nnef_lsp._runtime.elements import dtype_name, type_name
from nnef_lsp._runtime.kernels import find_kernel


class Case(NamedTuple):
    operation: str
    arguments: dict
    results: int = 1
    generic: str | None = None
    fixed: tuple = ()
    """Tensors that are written as literals rather than fed."""

    def __str__(self):
        shown = {name: list(v.shape) if isinstance(v, np.ndarray) else v for name, v in self.arguments.items()}
        return f"{self.operation} {shown}"[:600]


def case(operation, /, _results=1, _generic=None, _fixed=(), **arguments):
    return Case(operation, arguments, _results, _generic, _fixed)


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def pairs(self, count, low, high):
        return [tuple(self.ints(2, low, high)) for _ in range(count)]

    def one(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def flag(self):
        return self.one(False, True)

    def shape(self, least_rank=1, most_rank=4):
        return self.ints(self.int(least_rank, most_rank), 1, 4)

    def axes(self, rank):
        return sorted(self.random.permutation(rank)[: self.int(1, rank)].tolist())

    def floats(self, shape, low=-2.0, high=2.0, dtype=np.float32):
        return np.asarray(self.random.uniform(low, high, shape), dtype)

    def indices(self, shape, low, high, dtype=np.int64):
        return np.asarray(self.random.integers(low, high + 1, shape), dtype)

    def flags(self, shape):
        return self.floats(shape) > 0

    def narrower(self, shape):
        """A shape that broadcasts to `shape` by NNEF's rule."""
        return [self.one(1, extent) for extent in shape[: self.int(1, len(shape))]]


def by_kernel(case, dialect="khronos"):
    with np.errstate(all="ignore"):
        kernel = find_kernel(case.operation, dialect)
        return call(kernel, case.arguments, generic=case.generic, draws=np.random.default_rng(0))


def _written(value, inputs):
    if isinstance(value, np.ndarray):
        inputs[f"x{len(inputs)}"] = value
        return f"x{len(inputs) - 1}"
    if isinstance(value, list | tuple):
        items = ", ".join(_written(item, inputs) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return json.dumps(value)


def as_graph(case, dialect):
    """The text, and the arrays to feed it."""
    inputs = {}
    arguments = ", ".join(
        f"{name} = {_written(value.tolist() if name in case.fixed else value, inputs)}"
        for name, value in case.arguments.items()
    )
    lines = [
        f"{name} = tract_core_external(shape = {list(array.shape)}, datum_type = '{dtype_name(array.dtype)}');"
        if dialect == "tract"
        else f"{name} = external<{type_name(array.dtype)}>(shape = {list(array.shape)});"
        for name, array in inputs.items()
    ]
    results = ", ".join(f"y{index}" for index in range(case.results))
    targets = f"[{results}]" if case.operation in ("split", "unstack", "copy_n") else results
    lines.append(f"{targets} = {case.operation}{f'<{case.generic}>' if case.generic else ''}({arguments});")
    registries = ("core", "transformers", "onnx", "extra") if dialect == "tract" else ()
    head = "".join(f"extension tract_registry tract_{name};\n" for name in registries)
    body = "\n    ".join(lines)
    return f"version 1.0;\n{head}graph g( {', '.join(inputs)} ) -> ( {results} )\n{{\n    {body}\n}}\n", inputs


def by_peer(peer, graphs, folder):
    """Runs (text, inputs) pairs in one child process, as a peer can abort. A refusal comes back as its message."""
    for index, (text, inputs) in enumerate(graphs):
        (folder / str(index)).mkdir()
        (folder / str(index) / "graph.nnef").write_text(text)
        np.savez(folder / str(index) / "in.npz", *inputs.values())
    command = [sys.executable, str(Path(__file__).with_name("peer.py")), peer, str(folder), str(len(graphs))]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"RUST_BACKTRACE": "0"})
    answers = []
    for index in range(len(graphs)):
        saved, refusal = folder / str(index) / "out.npz", folder / str(index) / "refusal.txt"
        if saved.exists():
            with np.load(saved) as arrays:
                answers.append(list(arrays.values()))
        else:
            answers.append(refusal.read_text() if refusal.exists() else f"the peer died: {done.stderr[-400:]}")
    return answers


def assert_same(found, wanted, what, tolerance=2e-5):
    assert not isinstance(wanted, str), f"{what}: {wanted}"
    assert [array.shape for array in found] == [np.shape(array) for array in wanted], str(what)
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=str(what))
