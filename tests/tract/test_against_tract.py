"""tract runs each case, and its result must have the shape that is inferred."""

import json
import os
import subprocess
import sys

import pytest

from nnef_lsp._dims import evaluate
from tests.tract.cases import RUNNABLE
from tests.tract.harness import clean, graph

SIZES = {"S": 7}

RUNNER = """
import json, sys, numpy, tract
types = {"f32": "float32", "i64": "int64"}
shapes = []
for folder, inputs in json.load(sys.stdin):
    print(folder, file=sys.stderr)
    model = tract.nnef().with_tract_transformers().with_onnx().with_pulse().with_tract_extra().load(folder)
    [output] = model.into_runnable().run([numpy.ones(shape, types[dtype]) for shape, dtype in inputs])
    shapes.append(output.to_numpy().shape)
print(json.dumps(shapes))
"""


def concrete(tensor):
    return [evaluate(extent, SIZES) for extent in tensor.shape]


def test_shapes_agree(tmp_path):
    pytest.importorskip("tract")
    jobs, inferred = [], {}
    for number, (body, _) in enumerate(RUNNABLE):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "graph.nnef").write_text(graph(body))
        analysis = clean(body)
        inputs = [analysis.tensor(name) for name in analysis.inputs]
        jobs.append((str(folder), [(concrete(tensor), tensor.dtype.name) for tensor in inputs]))
        inferred[body] = concrete(analysis.tensor("y"))
    # tract can abort, so it gets a process of its own.
    command, environment = [sys.executable, "-c", RUNNER], os.environ | {"RUST_BACKTRACE": "0"}
    done = subprocess.run(command, input=json.dumps(jobs), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert dict(zip(inferred, json.loads(done.stdout), strict=True)) == inferred
