"""ResNet-50 under `nnef-lsp run` and under tract: the whole process, and the run alone.

    python benchmarks/run_resnet.py [--rounds N]

The model is built here with random weights, its batch normalisations folded as converters leave them. Each side runs
on one thread, in a fresh process for each round, and the two take turns. Times are processor time, user and system.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from nnef_lsp._container.arrays import encode

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")

TRACT = """
import sys, time, numpy, tract
runnable = tract.nnef().load(sys.argv[1]).into_runnable()
image = numpy.load(sys.argv[2])["image"]
started = time.process_time()
[scores] = runnable.run([image])
print(time.process_time() - started)
numpy.savez(sys.argv[3], scores=scores.to_numpy())
"""

# tract has its weights in memory when its run starts, so for the run alone they are read beforehand here too.
OURS_ALONE = """
import sys, time, numpy
from pathlib import Path
from nnef_lsp._ir.lowering import lower
from nnef_lsp._analysis import analyse_model
from nnef_lsp._container import open_model
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.trial import RunRequest, attempt

model = open_model(Path(sys.argv[1]))
analysis, inputs = analyse_model(model), dict(numpy.load(sys.argv[2]))
started = time.process_time()
attempt(model, analysis, {}, RunRequest(inputs))
checked = time.process_time() - started

program = lower(analysis)
sources = Sources(program, model, 0)
weights = {id(step): sources.array(step).copy() for step in program.steps if step.operation == "variable"}
sources.array = lambda step: weights[id(step)]
started = time.process_time()
Executor(program, sources).run(inputs)
print([time.process_time() - started, checked])
"""


class ResNet:
    def __init__(self, folder):
        self.folder, self.lines, self.random = folder, [], np.random.default_rng(0)

    def add(self, call):
        self.lines.append(f"    t{len(self.lines)} = {call};")
        return f"t{len(self.lines) - 1}"

    def variable(self, shape, deviation):
        label = f"w{len(self.lines)}"
        (self.folder / f"{label}.dat").write_bytes(encode(self.random.standard_normal(shape, np.float32) * deviation))
        return self.add(f"variable(shape = {shape}, label = '{label}')")

    def conv(self, x, before, after, size, stride=1):
        weights = self.variable([after, before, size, size], (before * size * size) ** -0.5)
        bias, padding = self.variable([1, after], 0.1), [(size // 2, size // 2)] * 2
        return self.add(f"conv({x}, {weights}, {bias}, padding = {padding}, stride = {[stride] * 2})")

    def bottleneck(self, x, before, width, stride):
        y = self.add(f"relu({self.conv(x, before, width, 1)})")
        y = self.add(f"relu({self.conv(y, width, width, 3, stride)})")
        y = self.conv(y, width, 4 * width, 1)
        shortcut = x if before == 4 * width else self.conv(x, before, 4 * width, 1, stride)
        return self.add(f"relu({self.add(f'add({y}, {shortcut})')})")

    def write(self):
        x = self.add(f"relu({self.conv('image', 3, 64, 7, 2)})")
        window = "size = [1, 1, 3, 3], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (1, 1), (1, 1)]"
        x, channels = self.add(f"max_pool({x}, {window}, border = 'ignore')"), 64
        for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
            for block in range(blocks):
                x, channels = self.bottleneck(x, channels, width, 2 if block == 0 and width > 64 else 1), 4 * width
        x = self.add(f"reshape({self.add(f'mean_reduce({x}, axes = [2, 3])')}, shape = [1, 2048])")
        last = f"    scores = linear({x}, {self.variable([1000, 2048], 0.02)}, {self.variable([1, 1000], 0.1)});"
        head = "version 1.0;\ngraph resnet50( image ) -> ( scores )\n{\n    image = external(shape = [1, 3, 224, 224]);"
        (self.folder / "graph.nnef").write_text("\n".join([head, *self.lines, last, "}\n"]))


def timed(scratch, *arguments, status=0):
    """The processor time of a Python process, and what it printed."""

    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    # An installed package has its bytecode, which a checkout may lack.
    environment = (
        os.environ | ONE_THREAD | {"PYTHONPYCACHEPREFIX": f"{scratch}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
    )
    before = spent()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    assert done.returncode == status, done.stdout
    return spent() - before, done.stdout


def show(title, ours, theirs):
    ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    medians = f"{statistics.median(ours):8.3f} s {statistics.median(theirs):8.3f} s"
    print(f"{title:<34}{medians} {statistics.median(ratios):6.2f}x  ({min(ratios):.2f} to {max(ratios):.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        model, image, ours, theirs = (Path(scratch, name) for name in ("model", "in.npz", "ours.npz", "theirs.npz"))
        model.mkdir()
        ResNet(model).write()
        np.savez(image, image=np.random.default_rng(1).standard_normal((1, 3, 224, 224), np.float32))
        rows = []
        for _ in range(rounds + 1):
            our_whole, _ = timed(scratch, "-m", "nnef_lsp", "run", model, "--inputs", image, "--outputs", ours)
            their_whole, their_run = timed(scratch, "-c", TRACT, model, image, theirs)
            rows.append(
                (
                    our_whole,
                    their_whole,
                    float(their_run),
                    *json.loads(timed(scratch, "-c", OURS_ALONE, model, image)[1]),
                )
            )
        np.testing.assert_allclose(np.load(ours)["scores"], np.load(theirs)["scores"], rtol=1e-3, atol=1e-3)
    our_whole, their_whole, their_run, our_run, our_checked = zip(*rows[1:], strict=True)  # The first warms the caches.
    print(f"{f'median of {rounds} rounds':<34}{'nnef-lsp':>10} {'tract':>10}   ratio  (range)")
    show("whole process", our_whole, their_whole)
    show("run alone", our_run, their_run)
    show("run with weight reading and checks", our_checked, their_run)


if __name__ == "__main__":
    main()
