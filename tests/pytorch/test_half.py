"""`precision="f16"` against PyTorch's own half precision."""

from copy import deepcopy

import numpy as np
import pytest

import nnef_lsp

pytestmark = pytest.mark.xdist_group("pytorch")


def test_the_error_is_that_of_pytorch_in_half(torch, export):
    nn = torch.nn
    module = nn.Sequential(nn.Conv1d(8, 16, 3), nn.ReLU(), nn.Conv1d(16, 16, 3), nn.Tanh(), nn.Conv1d(16, 8, 1))
    x = torch.randn(2, 8, 64)
    with torch.no_grad():
        exact, theirs = module(x).numpy(), deepcopy(module).half()(x.half()).float().numpy()
    run = nnef_lsp.load(export(module, x, input_names=["x"], output_names=["y"])).run({"x": x}, precision="f16")
    their_error = np.linalg.norm(theirs - exact) / np.linalg.norm(exact)
    assert run.precision.tensor_errors["y"] == pytest.approx(their_error, rel=0.3)
