"""Runs many small models in tract. An abort costs only a fork, where starting Python again would take too long."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.export.peers import made_runnable, read_in_tract, tract_loader

LONGEST_SECONDS = 10


def verdicts(models, environment=None):
    """For each pair of a graph's text and its inputs: the type of its result and None, or None and tract's refusal."""
    quiet = os.environ | {"RUST_BACKTRACE": "0", "OPENBLAS_NUM_THREADS": "1"} | (environment or {})
    command, root = [sys.executable, "-m", "tests.tract.batch_peer"], Path(__file__).parents[2]
    done = subprocess.run(command, input=json.dumps(models), capture_output=True, text=True, env=quiet, cwd=root)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def _verdict(folder, text, inputs):
    Path(folder, "graph.nnef").write_text(text)
    arrays = [np.ones(shape, "?" if name == "bool" else f"{name[0]}{int(name[1:]) // 8}") for shape, name in inputs]
    stage = "load"
    try:
        model = read_in_tract(folder)
        fact = model.output_fact(0).dump()
        stage = "run"
        made_runnable(model).run(arrays)
    except Exception as error:
        return None, f"{stage}: {error}"
    # Older releases list the items of a constant after its type and a space.
    return re.sub(r"(?<=[\w)]) (?!S:).*", "", fact).rpartition(",")[2], None


def _die_at_first_complaint():
    """A panic would spend most of a second on its backtrace before it aborts."""
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, sys.stderr.fileno())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def _until_abort(folder, models):
    """The verdicts on the first models, up to one that aborts."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        _die_at_first_complaint()
        for model in models:
            signal.alarm(LONGEST_SECONDS)
            os.write(writing, json.dumps(_verdict(folder, *model)).encode() + b"\n")
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        found = [json.loads(line) for line in pipe]
    os.waitpid(child, 0)
    return found if len(found) == len(models) else [*found, (None, "abort")]


if __name__ == "__main__":
    asked, answers = json.load(sys.stdin), []
    tract_loader()
    with tempfile.TemporaryDirectory() as scratch:
        while len(answers) < len(asked):
            answers += _until_abort(scratch, asked[len(answers) : len(answers) + 200])
    json.dump(answers, sys.stdout)
