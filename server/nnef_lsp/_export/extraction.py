"""The whole of an extraction: a part's folder, the arrays at its edges, and what the user has to know of it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, count
from pathlib import Path

from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._export.folder import write_folder
from nnef_lsp._export.model import Export, notes_on_place
from nnef_lsp._export.part import PartFiles, PartMaker
from nnef_lsp._export.weights import File
from nnef_lsp._ir.cutting import Cut, names_of
from nnef_lsp._runtime.array_files import save_npz
from nnef_lsp._runtime.replica import Replica, Uncomputable
from nnef_lsp._wording import counted, listed_sizes, quoted_names

EDGE_ARRAYS = "io.npz"


def unused_folder(model: ModelFiles, wanted: Path) -> Path:
    """A path like `wanted` at which there is nothing yet, and which lies outside the model."""
    if model.encloses(wanted):
        wanted = model.path.absolute().parent.parent / wanted.name
    numbered = (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
    return next(path for path in chain([wanted], numbered) if not os.path.lexists(path))


def extract_cut(maker: PartMaker, cut: Cut, folder: Path, progress: Progress | None = None) -> Export:
    """Writes a sound cut whole or not at all. Raises `CutError`, `ExportError`, `ModelError` or `Refusal`."""
    part = maker.part(cut)
    edges: list[File] = []
    notes = [*_notes(maker, part), *notes_on_place(maker.model, folder)]
    if maker.replica:
        content, said = _edge_arrays(maker.replica, part, progress)
        edges.append((EDGE_ARRAYS, (content,)))
        notes += said
    written = write_folder(folder, chain(part.other_files(), part.tensor_files(part.weights), edges))
    return Export([], tuple(written), tuple(notes))


def _edge_arrays(replica: Replica, part: PartFiles, progress: Progress | None) -> tuple[bytes, list[str]]:
    """A part that fails to run is what a bug report is about, so it still gets its inputs."""
    cut = part.cut
    try:
        arrays = replica.arrays((*cut.inputs, *cut.ends), progress)
        notes = [f"`{EDGE_ARRAYS}` has its inputs and outputs, from a run of the whole model."]
    except Uncomputable as failure:
        arrays = replica.arrays(cut.inputs, progress)
        notes = [f"`{EDGE_ARRAYS}` has only its inputs, since {failure}."]
    if made_up := list(replica.provenance.made_up_inputs):
        notes.append(f"That run had made-up data for {quoted_names(made_up)}.")
    # Where an output is an input's name that was assigned again, the file has room only for the input.
    named = {name: arrays[end] for end, name in part.outputs.items() if end in arrays}
    content = BytesIO()
    save_npz(content, named | {each.name: arrays[each] for each in cut.inputs})
    return content.getvalue(), notes


def _notes(maker: PartMaker, part: PartFiles) -> Iterator[str]:
    cut = part.cut
    share = f"{len(cut.statements)} of {counted(len(maker.analysis.body), 'statement')}"
    inputs = quoted_names(names_of(cut.inputs)) or "no input"
    yield f"It keeps {share}, and computes {quoted_names(list(part.outputs.values()))} from {inputs}."
    if sizes := {**maker.analysis.settings.sizes, **maker.sizes_for(cut)}:
        yield f"Sizes: {listed_sizes(sizes)}."
    if missing := len(part.missing_weights()):
        result = "the part has those that the run made up" if maker.replica else "neither has the part"
        yield f"The source has no tensor file for {counted(missing, 'variable')}, so {result}."
    if maker.replica is None and maker.analysis.dialect.has_symbols_in_code and (hidden := maker.hidden_symbols(cut)):
        yield (
            f"tract cannot work out {quoted_names(hidden)} from the shapes of the part's inputs. "
            "To run the part there, extract it with sizes or with input arrays."
        )
