import tarfile
from itertools import count

import pytest

import nnef_lsp
from nnef_lsp._container.arrays import encode

EXTENSIONS = "extension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;"


@pytest.fixture
def saved(tmp_path):
    """Writes a model whose input is assigned on line 2, with one statement of `body` on each line after that."""
    numbers = count()

    def save(body, *, x="external(shape = [2, 4]);", ends="( x ) -> ( y )", before="", archive=False, **weights):
        folder = tmp_path / f"model{next(numbers)}"
        folder.mkdir()
        lines = "".join(f"{statement.strip()};\n" for statement in body.split(";") if statement.strip())
        (folder / "graph.nnef").write_text(f"version 1.0; {EXTENSIONS} {before} graph g{ends} {{\nx = {x}\n{lines}}}\n")
        for label, array in weights.items():
            (folder / f"{label}.dat").write_bytes(encode(array))
        if not archive:
            return folder
        with tarfile.open(folder.with_suffix(".tgz"), "w:gz") as packed:
            for name in ["graph.nnef", *(f"{label}.dat" for label in weights)]:
                packed.add(folder / name, name)
        return folder.with_suffix(".tgz")

    return save


@pytest.fixture
def diff(saved):
    """Takes two paths, or two bodies with the options of `saved`."""

    def compare(old, new, run=False, **options):
        old, new = (nnef_lsp.load(saved(it, **options) if isinstance(it, str) else it) for it in (old, new))
        return old.diff(new, run=run)

    return compare


@pytest.fixture
def changes(diff):
    return lambda *models, **options: [
        (it.kind, it.old_line, it.new_line, it.message) for it in diff(*models, **options).changes
    ]
