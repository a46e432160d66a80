"""Tries a model or a part of it in another runtime, on the data of our own run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np

from nnef_lsp._container.model import GRAPH
from nnef_lsp._export.folder import write_file
from nnef_lsp._export.part import PartMaker
from nnef_lsp._ir.cutting import Assigned, Cut, Cutter
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.queries import steps_at_any_depth
from nnef_lsp._peers.process import PeerAnswer, PeerProcess
from nnef_lsp._runtime.difference import ArrayComparison, Tolerance, compare
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.replica import Replica

_SAMPLED_ITEMS = 4096


class Probe(NamedTuple):
    """How a cut fared."""

    cut: Cut
    answer: PeerAnswer
    compared: Mapping[Assigned, ArrayComparison]
    """The runtime's ends against ours. One that is random, or that it cannot hand over, is missing."""
    widened: Mapping[Assigned, float]
    """The ends that agree only within a wider absolute tolerance, with that tolerance."""

    @property
    def differing(self) -> list[Assigned]:
        return [end for end, comparison in self.compared.items() if not comparison.agrees]

    @property
    def fails(self) -> bool:
        return self.answer.ending != "done" or bool(self.differing)


class Prober:
    """Writes each part into a scratch folder. A weight is written once, and then moved in and out."""

    def __init__(
        self,
        maker: PartMaker,
        replica: Replica,
        peer: PeerProcess,
        tolerance: Tolerance,
        scratch: Path,
        on_load: Callable[[], None],
    ) -> None:
        self.cutter = maker.cutter
        self._maker, self._replica, self._peer, self.tolerance = maker, replica, peer, tolerance
        self._scratch, self._on_load = scratch, on_load
        self._weights: dict[str, Path] = {}
        """Where each tensor file is now."""
        self._unrepeatable = _unrepeatable(self.cutter)
        fragments = maker.analysis.definitions.fragments
        self._fragments = [name for name, fragment in fragments.items() if fragment.body is not None]

    def stored_path(self) -> Path | None:
        """The user's own folder or archive, if the runtime would find there the very model that we ran."""
        model, analysis, replica = self._maker.model, self._maker.analysis, self._replica
        in_code = analysis.definitions.symbols if analysis.dialect.has_symbols_in_code else ()
        written = {name: analysis.samples.get(name) for name in analysis.symbols if name not in in_code}
        is_resized = not set(analysis.all_symbols).isdisjoint(analysis.settings.sizes) or analysis.settings.shapes
        if is_resized or not written.items() <= replica.sizes.items() or replica.lacks_weights:
            return None
        if analysis.document.text != model.graph_text():
            return None
        if model.is_archive:
            return model.path if self._peer.kind.reads_archives else None
        return model.path.parent if model.path.name == GRAPH else None

    def try_stored(self, path: Path, outputs: Mapping[str, Array]) -> Probe:
        """`outputs` are those of our own run."""
        cut, header = self.cutter.whole(), self._maker.analysis.definitions.inputs
        inputs = list(cut.inputs)
        if not self._peer.kind.orders_inputs_by_statement and {each.name for each in inputs} == set(header):
            inputs.sort(key=lambda each: header.index(each.name))
        arrays = self._replica.arrays(inputs) | {end: outputs[end.name] for end in cut.ends}
        return self._try(cut, path, inputs, arrays)

    def try_part(self, cut: Cut, *, compares: bool) -> Probe:
        """Raises `CutError` for a cut that cannot be written."""
        folder = self.written(cut)
        return self._try(cut, folder, cut.inputs, self._replica.arrays((*cut.inputs, *(cut.ends if compares else ()))))

    def _try(self, cut: Cut, path: Path, inputs: Sequence[Assigned], ours: Mapping[Assigned, Array]) -> Probe:
        self._on_load()
        answer = self._peer.run(path, [ours[each] for each in inputs], len(cut.ends), self._fragments)
        compared, widened = {}, {}
        for end, theirs in zip(cut.ends, answer.outputs, strict=False):
            if theirs is None or end not in ours or self.cutter.tensors[end] in self._unrepeatable:
                continue
            compared[end] = compare(theirs, ours[end], self.tolerance)
            if not compared[end].agrees and (wider := self.tolerance_for(ours[end])) != self.tolerance:
                compared[end] = compare(theirs, ours[end], wider)
                if compared[end].agrees:
                    widened[end] = wider.absolute
        return Probe(cut, answer._replace(outputs=()), compared, widened)

    def tolerance_for(self, ours: Array) -> Tolerance:
        """Among large values, rounding alone takes an item near zero past any usual absolute tolerance."""
        tolerance = self.tolerance
        if ours.dtype.kind != "f":
            return tolerance
        # Each size counts once, or a mask of -1e9 on most items would excuse any error in the others.
        sample = np.unique(np.abs(ours.flat[:: max(1, ours.size // _SAMPLED_ITEMS)].astype(np.float64)))
        ordinary = sample[(sample > 0) & (sample < np.finfo(ours.dtype).max / 2)]
        typical = float(ordinary[(ordinary.size - 1) // 2]) if ordinary.size else 0.0
        return tolerance._replace(absolute=max(tolerance.absolute, tolerance.relative * typical))

    def written(self, cut: Cut) -> Path:
        """The folder of a part. Raises `CutError` for a cut that cannot be written."""
        part = self._maker.part(cut)
        folder = Path(mkdtemp(dir=self._scratch), "part")
        for name, pieces in part.other_files():
            write_file(folder, name, pieces)
        for name, pieces in part.tensor_files(part.weights.keys() - self._weights.keys()):
            write_file(folder, name, pieces)
            self._weights[name] = folder / name
        for name in part.weights:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            self._weights[name] = self._weights[name].replace(folder / name)
        return folder


def _unrepeatable(cutter: Cutter) -> set[TensorRef]:
    """The tensors that depend on chance, or on a state that a runtime may start otherwise."""
    found: set[TensorRef] = set()
    for step in cutter.lowered.steps:
        if not found.isdisjoint(step.operands) or any(each.traits.varies for each in steps_at_any_depth([step])):
            found.update(step.results)
    return found
