import shutil
from pathlib import Path

import pytest

from nnef_lsp._container.arrays import encode


@pytest.fixture(autouse=True)
def in_a_folder_with_the_examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved():
    """Writes the folder `model`, whose input `x` has the shape [N, 3] and is assigned on line 4."""

    def save(body="y = relu(x);", outputs="y", fragments="", **weights):
        folder = Path("model")
        folder.mkdir(exist_ok=True)
        head = f"version 1.0; {fragments}\ngraph g( x ) -> ( {outputs} )\n{{\n"
        (folder / "graph.nnef").write_text(f"{head}x = external(shape = [2, 3]);  #: [N, 3]\n{body}\n}}\n")
        for label, array in weights.items():
            (folder / f"{label}.dat").write_bytes(encode(array))
        return folder

    return save
