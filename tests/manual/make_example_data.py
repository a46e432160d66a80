"""Writes the weights and arrays of `examples/problems` again, with PyTorch.

python -m tests.manual.make_example_data
"""

import runpy
from pathlib import Path

import numpy
import torch

import nnef_lsp
from nnef_lsp._container.arrays import encode

PROBLEMS = Path(__file__).parents[2] / "examples" / "problems"


def save_weights(folder, weights):
    for label, array in weights.items():
        # A vector is a row in NNEF, which lines shapes up from the left.
        (folder / f"{label}.dat").write_bytes(encode(numpy.atleast_2d(array).astype(numpy.float32)))


def other_numbers():
    folder = PROBLEMS / "other-numbers"
    torch.manual_seed(0)
    network = runpy.run_path(str(folder / "network.py"))["Network"]()
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    numpy.savez(folder / "checkpoint.npz", **weights)
    save_weights(folder, weights)
    numpy.savez(folder / "io.npz", **nnef_lsp.record(network, torch.linspace(-2, 2, 32).reshape(4, 8).sin()))


def overflow():
    folder = PROBLEMS / "overflow"
    random = numpy.random.default_rng(0)
    shapes = {"feed_forward.up.weight": (32, 16), "feed_forward.down.weight": (16, 32), "head.weight": (10, 16)}
    weights = {label: random.normal(size=shape) / shape[1] ** 0.5 for label, shape in shapes.items()}
    save_weights(folder, {**weights, "norm.weight": random.uniform(0.5, 1.5, 16)})
    hidden = random.normal(scale=20, size=(6, 16))
    # Trained transformers have a few features that are far larger than the rest.
    hidden[0, 3] = 420
    numpy.savez(folder / "inputs.npz", hidden=hidden.astype(numpy.float32))


if __name__ == "__main__":
    other_numbers()
    overflow()
