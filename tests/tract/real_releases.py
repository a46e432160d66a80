"""Asks a real release of tract about a model's folder, and asks `check` the same."""

from typing import NamedTuple

import numpy as np

from nnef_lsp._analysis import Settings, analyse_model
from nnef_lsp._container import open_model
from nnef_lsp._dims import evaluate
from nnef_lsp._targets import check_target
from tests.export.peers import Peer, PeerError

SIZES = {"S": 7, "T": 5}
ARRAY_TYPES = {"f32": np.float32, "i64": np.int64, "bool": np.bool_}


class RealRelease(NamedTuple):
    name: str
    peer: Peer

    def refusal(self, folder):
        """Why it does not load or run the model, or None if it does both."""
        analysis = analyse_model(open_model(folder))
        inputs = [
            np.zeros([evaluate(extent, SIZES) for extent in tensor.shape], _array_type(tensor))
            for tensor in map(analysis.tensor, analysis.inputs)
        ]
        try:
            self.peer.ask("try_tract", folder, inputs)
        except PeerError as error:
            return str(error)
        return None

    def errors(self, folder):
        """What `check` says with this release as its target."""
        return [each.message for each in checked(folder, f"tract@{self.name}") if each.severity == "error"]

    def assert_agrees(self, folder, refuses):
        refusal, errors = self.refusal(folder), self.errors(folder)
        assert (refusal is not None, bool(errors)) == (refuses, refuses), (refusal, errors)


def _array_type(tensor):
    return ARRAY_TYPES[tensor.dtype.name if tensor.dtype else "f32"]


def checked(folder, target=None):
    """The errors and warnings."""
    analysis = analyse_model(open_model(folder), Settings(target=target), target_check=check_target)
    return [each for each in analysis.diagnostics if each.severity in ("error", "warning")]


def written(folder, text, files=None):
    for name, content in {"graph.nnef": text, **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
