"""Each test needs an interpreter that no other has used."""

import subprocess
import sys

IMPORTS = """
import sys

def heavy():
    return [name for name in ("lark", "numpy", "pygls", "sympy", "z3") if name in sys.modules]

import nnef_lsp
assert "load" in dir(nnef_lsp)
assert heavy() == [], heavy()
from nnef_lsp import *
model = load("examples/unet", sizes={"N": 1, "H": 8, "W": 8})
repr(model), model.cost, model.requires
assert heavy() == ["lark"], heavy()
"""
STATE = """
import gc, logging, os, signal, sys, threading, warnings
import numpy, sympy  # Each adds filters for its own warnings.

def state():
    return {
        "recursion": sys.getrecursionlimit(),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "warnings": list(warnings.filters),
        "numpy": (numpy.geterr(), numpy.get_printoptions(), numpy.random.get_state()[1].tolist()),
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "environment": (dict(os.environ), os.getcwd(), list(sys.path)),
        "streams": (sys.stdout, sys.stdout.errors, sys.stderr),
        "threads": threading.enumerate(),
    }

numpy.seterr(all="raise")
before = state()
import nnef_lsp
for name in ("unet", "attention", "contract"):
    model = nnef_lsp.load(f"examples/{name}", target="tract")
    repr(model), model.cost, model.requires, model.run(), model.export(name)
model = nnef_lsp.load("model")
run = model.run({"x": [[-1.0, 0.0, 1e-60]]}, expect={"y": [[1e300, numpy.inf, 1e-320]]})
assert "not-a-number" in [each.code for each in run.diagnostics]
try:
    model.run(memory_limit=1)
except nnef_lsp.NnefError:
    pass
after = state()
assert after == before, [key for key in before if before[key] != after[key]]
"""


def run_silently(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr, done.stdout, done.returncode) == ("", "", 0)


def test_heavy_libraries_are_imported_only_when_needed():
    run_silently(IMPORTS)


def test_the_interpreter_is_left_as_it_was(saved):
    (saved("y = log(x);") / "nnef-lsp.toml").write_text("bad = 1")
    run_silently(STATE)
