"""Small models on disk, run as a user would."""

import json
from typing import NamedTuple

import numpy as np

from nnef_lsp._cli.main import main
from nnef_lsp._container.arrays import encode

KHRONOS = "version 1.0;\nextension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;\n"
TRACT = "version 1.0;\nextension tract_registry tract_core;\n"


def graph(body, inputs="x", outputs="y", head=KHRONOS, fragments=""):
    return f"{head}{fragments}graph g( {inputs} ) -> ( {outputs} )\n{{\n{body.strip()}\n}}\n"


class Ran(NamedTuple):
    status: int
    out: str
    err: str
    lines: list

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        """Each code with the text of its line."""
        return [(it["code"], self.lines[it["line"] - 1].strip()) for it in self.json["diagnostics"]]

    @property
    def message(self):
        [found] = self.json["diagnostics"]
        return found["message"]

    @property
    def tensors(self):
        return self.json["runs"][0]["tensors"]


class Bench:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.model = folder / "model"
        self.model.mkdir()

    def write(self, text, quant=None, **weights):
        (self.model / "graph.nnef").write_text(text)
        if quant:
            (self.model / "graph.quant").write_text(quant)
        for label, array in weights.items():
            (self.model / f"{label}.dat").write_bytes(array if isinstance(array, bytes) else encode(array))

    def npz(self, name, /, **arrays):
        np.savez(self.folder / name, **arrays)
        return self.folder / name

    def run(self, *options, inputs=None, expect=None, text=False, path=None):
        arguments = ["run", path or self.model, *options, *([] if text else ["--output-format", "json"])]
        arguments += ["--inputs", self.npz("in.npz", **inputs)] if inputs else []
        arguments += ["--expect", self.npz("expected.npz", **expect)] if expect else []
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *self._capsys.readouterr(), (self.model / "graph.nnef").read_text().splitlines())

    def outputs(self, *options, **named):
        ran = self.run("--outputs", self.folder / "out.npz", *options, **named)
        assert ran.status == 0, ran.out + ran.err
        with np.load(self.folder / "out.npz") as arrays:
            return dict(arrays)
