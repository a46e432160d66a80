"""The files of a part of a model, which is a model of its own in the same dialect."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from nnef_lsp._analysis import Analysis, Diagnostic, Settings, analyse_text
from nnef_lsp._codes.files import MISSING_TENSOR_FILE
from nnef_lsp._container import ModelFiles, file_name_of
from nnef_lsp._container.arrays import encode
from nnef_lsp._container.model import GRAPH, QUANT
from nnef_lsp._dims import Poly, symbols_of
from nnef_lsp._export.labels import TENSOR_SUFFIX
from nnef_lsp._export.part_text import PartText
from nnef_lsp._export.relabelling import Relabelling
from nnef_lsp._export.sizes import learnt_from, symbols_of_variables
from nnef_lsp._export.weights import File, declared_variables, nested_files
from nnef_lsp._ir.cutting import Cut, CutError, Cutter
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._runtime.replica import Replica
from nnef_lsp._runtime.sizes import at_sizes


def errors_in(analysis: Analysis, cut: Cut) -> list[Diagnostic]:
    """The model's errors, but for those of the graph's statements that the cut leaves out."""
    left_out = set(analysis.body).difference(cut.statements, analysis.document.census.broken)
    return analysis.chosen_diagnostics(
        lambda in_quant, index, code, severity: severity == "error" and (in_quant or index not in left_out)
    )


class PartMaker:
    """Makes the parts of one model. With the `replica` of a run, each part can be run on the data of that run."""

    def __init__(self, model: ModelFiles, analysis: Analysis, replica: Replica | None = None) -> None:
        self.model, self.analysis, self.replica = model, analysis, replica
        self.cutter = Cutter(analysis)
        self._sized = {frozenset[str](): (analysis, self.cutter)}
        """The model with some more of its symbols bound."""

    def hidden_symbols(self, cut: Cut) -> list[str]:
        """The symbols in the part's code whose sizes a runtime cannot work out from the shapes of its inputs."""
        extents = [extent for each in cut.inputs for extent in self.cutter.tensors[each].inferred.shape or ()]
        arguments = (step.arguments.values() for step in self.cutter.steps_of(cut.statements))
        formulas = [*extents, *(formula for values in arguments for formula in tensors_in(values, Poly))]
        definitions = self.analysis.definitions
        hidden = {name for each in formulas for name in symbols_of(each)} - learnt_from(extents)
        return [name for name in definitions.symbols if name in hidden and name not in definitions.data_symbols]

    def sizes_for(self, cut: Cut) -> dict[str, int]:
        """The sizes of the run that a runtime has to find in the part's text, since its inputs do not tell them."""
        analysis = self.analysis
        if self.replica is None:
            return {}
        in_code = analysis.definitions.symbols if analysis.dialect.has_symbols_in_code else ()
        fixed = {*self.hidden_symbols(cut), *symbols_of_variables(analysis)}
        sizes = self.replica.sizes
        return {
            name: sizes[name] for name in analysis.symbols if name in sizes and (name in fixed or name not in in_code)
        }

    def part(self, cut: Cut) -> PartFiles:
        """Raises `CutError` if the cut cannot be written as a valid model."""
        sizes = self.sizes_for(cut)
        if frozenset(sizes) not in self._sized:
            analysis = at_sizes(self.analysis, sizes)
            self._sized[frozenset(sizes)] = analysis, Cutter(analysis)
        return PartFiles(self.model, *self._sized[frozenset(sizes)], cut, self.replica)


class PartFiles:
    """The files of one cut. Weights are copied as they are stored."""

    def __init__(
        self, model: ModelFiles, analysis: Analysis, cutter: Cutter, cut: Cut, replica: Replica | None
    ) -> None:
        self._model, self._analysis, self._replica = model, analysis, replica
        self._relabelling = Relabelling(analysis, cutter.lowered)
        self.cut = cut
        self._text = PartText(analysis, cutter, cut, self._relabelling)
        if obstacle := next(filter(None, map(self._relabelling.obstacle, self._text.steps)), None):
            raise CutError(obstacle)
        self._graph, self._quant = self._text.graph(), self._text.quant()
        self._check()
        self.outputs = self._text.outputs
        variables = declared_variables(self._text.steps, self._relabelling.labels)
        self.weights: Mapping[str, str] = {self._file_name(new, old.label): old.label for new, old in variables.items()}
        """By the name of its file in the part, each variable's label in the model."""

    def _file_name(self, label: str, source: str) -> str:
        """A file whose name differs from its label in case keeps that name, since a runtime may trip over it."""
        name = file_name_of(label) or label + TENSOR_SUFFIX
        stored = self._model.scan().tensor(source)
        return stored.name if stored and label == source and stored.name.lower() == name.lower() else name

    def _check(self) -> None:
        """Refuses a part that is not valid alone, as when it starts at a tensor whose items are a shape."""
        # Its labels may be new, and its files are not written yet.
        levels = {MISSING_TENSOR_FILE.name: "off"}
        settings = Settings(dialect=self._analysis.dialect.name, levels=levels)
        part = analyse_text(self._graph, settings, self._quant, self._analysis.definitions.files)
        if part.has_errors:
            [first], _ = part.worst_diagnostics(1)
            raise CutError(f"the part would not be valid with these inputs: {first.message}")

    def missing_weights(self) -> list[str]:
        """The names of the tensor files that the model does not have."""
        return [name for name, label in self.weights.items() if not self._model.scan().tensor(label)]

    def tensor_files(self, names: Collection[str]) -> Iterator[File]:
        """One that the model does not have is the array that the run made up, or is left out if there was no run."""
        missing = self.missing_weights()
        stored = {self.weights[name]: name for name in set(names).difference(missing)}
        for label, header, data in self._model.read_tensors(stored):
            yield stored[label], (header.raw, data)
        if self._replica:
            yield from (
                (name, (encode(self._replica.weight(self.weights[name])),)) for name in missing if name in names
            )

    def other_files(self) -> Iterator[File]:
        """The graph, `graph.quant`, and the submodels and resources that the part reads."""
        yield GRAPH, (self._graph.encode(),)
        if self._quant:
            yield QUANT, (self._quant.encode(),)
        yield from nested_files(self._model, self._analysis, self._text.steps, self._relabelling.labels)
