"""The standard has no `erf`. The formula that an export writes for it keeps the error that the export states."""

import math

import numpy as np

import nnef_lsp
from nnef_lsp._export.from_tract_layers import ERF_ERROR
from tests.export.models import TRACT, computed, graph, write_model

_SMALL = np.geomspace(1e-30, 1, 1000)
X = np.float32([*np.linspace(-5, 5, 200_001), *_SMALL, *-_SMALL, 1e30, -1e30, np.inf, -np.inf])


def test_every_executor_keeps_the_stated_error(tmp_path, peer):
    source, folder = write_model(tmp_path / "m", graph(X.shape, "y = tract_core_erf(x)", TRACT)), tmp_path / "out"
    [note] = nnef_lsp.load(source).export(folder).notes
    assert ERF_ERROR in note
    wanted = np.array([math.erf(each) for each in X.tolist()])
    for found in (computed(folder, X), peer.ask("run_khronos", folder, [X])[0]):
        assert np.abs(found - wanted).max() < float(ERF_ERROR)
        # Small results keep their digits too.
        np.testing.assert_allclose(found, wanted, rtol=1e-6)
    np.testing.assert_allclose(peer.ask("run_tract", folder, [[X]])[0][0], wanted, rtol=0, atol=1e-6)
