"""Runs a model's folder in Khronos's package or in tract, in a process of its own, since both can abort."""

import faulthandler
import json
import os
import pickle
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

LONGEST_SECONDS = 30


class PeerError(Exception):
    pass


class Peer:
    """Starts its process on demand, and again after an abort."""

    def __init__(self, packages=None):
        """`packages` is a folder whose packages come before the installed ones."""
        self.process = None
        self.environment = {"PYTHONPATH": str(packages)} if packages else {}

    def ask(self, *request):
        if self.process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            # With backtraces on, each of tract's refusals takes a large part of a second.
            quiet = os.environ | {"RUST_BACKTRACE": "0"} | self.environment
            self.process = subprocess.Popen([sys.executable, __file__], env=quiet, **pipes)
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            succeeded, answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            raise PeerError("aborted") from None
        if not succeeded:
            raise PeerError(answer)
        return answer

    def close(self):
        if self.process is not None:
            self.process.communicate()
            self.process = None


@cache
def tract_loader():
    import tract

    loader = tract.nnef()
    for registry in ("with_tract_core", "with_tract_transformers", "with_onnx", "with_pulse", "with_tract_extra"):
        loader = getattr(loader, registry, lambda current=loader: current)()
    return loader


def read_in_tract(folder):
    """Here and in `made_runnable`, the second way is that of the releases before 0.23."""
    loader = tract_loader()
    return loader.load(str(folder)) if hasattr(loader, "load") else loader.model_for_path(str(folder))


def made_runnable(model):
    return (model if hasattr(tract_loader(), "load") else model.into_optimized()).into_runnable()


def load_tract(folder):
    return made_runnable(read_in_tract(folder))


def try_tract(folder, inputs):
    """Only runs the model, since the package cannot hand over outputs of every type."""
    load_tract(folder).run(list(inputs))


def run_tract(folder, feeds):
    """The outputs for each list of inputs."""
    runnable = load_tract(folder)
    return [[output.to_numpy().copy() for output in runnable.run(list(inputs))] for inputs in feeds]


def own_fragments(folder):
    text = Path(folder, "graph.nnef").read_text(encoding="utf-8")
    return re.findall(r"^\s*fragment\s+(\w+)[^{;]*\{", text, re.MULTILINE)


def load_khronos(folder):
    """The shape of each tensor."""
    import nnef

    has_weights = any(Path(folder).rglob("*.dat"))
    graph = nnef.load_graph(str(folder), lowered=own_fragments(folder), load_variables=has_weights)
    nnef.infer_shapes(graph)
    return json.loads(json.dumps({name: tensor.shape for name, tensor in graph.tensors.items()}))


def run_khronos(folder, inputs):
    import nnef

    # The executor has no kernels for these, and runs their definitions when asked.
    lowered = ["clamp", "rms_pool", "l1_normalization", "l2_normalization", "moments", "batch_normalization", "add_n"]
    lowered += ["local_response_normalization", "nearest_upsample", "prelu", "leaky_relu", "copy_n"]
    with nnef.Session(str(folder), lowered=[*lowered, *own_fragments(folder)]) as session:
        return [output.copy() for output in session(*inputs)]


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        name, *arguments = pickle.load(sys.stdin.buffer)
        # tract's optimiser can run without end.
        faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
        try:
            reply = True, globals()[name](*arguments)
        except Exception as error:
            reply = False, f"{type(error).__name__}: {error}".partition("Stack backtrace")[0]
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
