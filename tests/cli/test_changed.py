"""`check --changed` finds the models that files belong to."""

from pathlib import Path

import pytest

from nnef_lsp._container import models_owning

PLAIN = "version 1.0;\ngraph g( x ) -> ( y )\n{\n    x = external(shape = [2]);\n    y = neg(x);\n}\n"
CALLING = PLAIN.replace("neg(x)", "tract_core_submodel(x, label = 'LABEL')")
FILES = {
    "net/graph.nnef": CALLING.replace("LABEL", "inner"),
    "net/inner/graph.nnef": CALLING.replace("LABEL", "packed"),
    "net/inner/packed.nnef.tgz": "",
    "net/uncalled/graph.nnef": PLAIN,
    "net/library.nnef": "",
    "loose/a.nnef": PLAIN,
    "loose/b.nnef": PLAIN,
    "model.nnef.tgz": "",
    "net/README.md": "",
    "sources.tar.gz": "",
}


@pytest.fixture(autouse=True)
def project(cli):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("changed", "models"),
    [
        ("net/graph.nnef net/graph.quant net/conv/w.dat net/w.safetensors net/resource.json", "net/graph.nnef"),
        ("net/inner/graph.nnef", "net/graph.nnef"),
        ("net/inner/w.dat", "net/graph.nnef"),
        ("net/inner/packed.nnef.tgz", "net/graph.nnef"),
        ("net/uncalled/w.dat", "net/uncalled/graph.nnef"),
        ("net/library.nnef", "net/library.nnef net/graph.nnef"),
        ("loose/a.nnef", "loose/a.nnef"),
        ("loose/conv/w.dat", "loose/a.nnef loose/b.nnef"),
        ("model.nnef.tgz", "model.nnef.tgz"),
        ("package.json data/table.dat net/README.md sources.tar.gz", ""),
        ("deleted.nnef deleted.nnef.tgz deleted/graph.nnef", ""),
        ("net/deleted.nnef", "net/graph.nnef"),
        ("loose", "loose/a.nnef loose/b.nnef"),
    ],
)
def test_the_models_of_files(changed, models):
    assert models_owning(map(Path, changed.split())) == list(map(Path, models.split()))


def test_a_model_in_the_current_folder(monkeypatch):
    monkeypatch.chdir("net")
    assert models_owning([Path("w.dat"), Path("inner/graph.nnef")]) == [Path("graph.nnef")]


@pytest.mark.parametrize("files", [(), ("package.json",)])
def test_files_of_no_model_pass(cli, files):
    assert cli("check", "--changed", *files) == (0, "", "")


def test_a_size_may_be_meant_for_a_model_that_has_not_changed(cli):
    assert cli("check", "--changed", "--set", "N=4", "loose/a.nnef") == (0, "Checked 1 model: no faults.\n", "")
