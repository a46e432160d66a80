"""Chooses the statements of a part of a model, and the tensors at its edges. A cut never splits a statement."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._wording import did_you_mean, quoted_names


class CutError(Exception):
    """A model cannot be cut as asked. The message says why."""


class Assigned(NamedTuple):
    """A name of the graph's body, with its statement, since tract lets a name be assigned again."""

    statement: int
    name: str


class Cut(NamedTuple):
    """A part of a graph. It holds for the same text at any sizes."""

    statements: tuple[int, ...]
    """The indices of the statements that it keeps, in order. Those of the model's own inputs are among them."""
    starts: tuple[Assigned, ...]
    """The tensors that the whole model computes, and that the part takes as inputs."""
    inputs: tuple[Assigned, ...]
    """The starts and the model's own inputs that the part keeps, in the order of their statements."""
    ends: tuple[Assigned, ...]
    """Its outputs."""


def names_of(tensors: Iterable[Assigned]) -> list[str]:
    return [tensor.name for tensor in tensors]


class Cutter:
    """Makes cuts of one graph. A statement needs all that its text names, be it only for a shape or an attribute."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self.lowered = analysis, lower(analysis)
        self.tensors: dict[Assigned, TensorRef] = {
            Assigned(step.statement, result.identifier): result
            for step in self.lowered.steps
            for result in step.results
            if result.identifier
        }
        known = known_ahead(self.lowered)
        ahead = known.constants | known.extents
        self._inputs = [Assigned(index, name) for name, index in analysis.inputs.items()]
        self.activations = {each for each, ref in self.tensors.items() if ref not in ahead}.difference(self._inputs)
        """The tensors that are computed from the items of the inputs."""
        self._reads: dict[int, list[Assigned]] = {}

    def steps_of(self, statements: Iterable[int]) -> list[Step]:
        kept = set(statements)
        return [step for step in self.lowered.steps if step.statement in kept]

    def whole(self) -> Cut:
        """Every statement, be it needed or not."""
        return self.needed_by(self._analysis.body, (), [self._meant_by(name)[-1] for name in self._analysis.outputs])

    def between(self, starts: Iterable[str], ends: Iterable[str], blocks: Mapping[str, Collection[int]]) -> Cut:
        """All that the `ends` need, as far back as the `starts`. Raises `CutError` for a name that does not fit.

        Of a name that is assigned again, an end is the last tensor, and a start the last that the part reads.
        `blocks` has the statements of each block. If no tensor has its name, that stands for its inputs or results.
        """
        blocks = {name: each for name, each in blocks.items() if not self._analysis.assignments(name)}

        def starts_of(name: str) -> Sequence[Assigned]:
            return self._inputs_of(blocks[name]) if name in blocks else self._meant_by(name, blocks)

        def ends_of(name: str) -> Sequence[Assigned]:
            return self.around(blocks[name]).ends if name in blocks else self._meant_by(name, blocks)[-1:]

        first = {name: starts_of(name) for name in starts}
        last = list(dict.fromkeys(end for name in ends for end in ends_of(name)))
        if both := [end.name for end in last if [end] in first.values() and end not in self._inputs]:
            raise CutError(f"the part cannot both start and end at {quoted_names(both)}")
        cut = self.from_any({each for meant in first.values() for each in meant}.difference(last), last)
        if idle := [name for name, meant in first.items() if set(meant).isdisjoint(cut.inputs)]:
            raise CutError(f"nothing in the part reads {quoted_names(idle)}, so it cannot start there")
        return cut

    def around(self, statements: Collection[int]) -> Cut:
        """Some statements with their weights and constants. It starts at the activations that they read."""
        chosen = set(statements)
        results = self.results_of(chosen)
        if not results:
            raise CutError("these statements compute no tensor")
        starts = {each for each in self.activations if each.statement not in chosen}
        return self.from_any(starts, [each for each in results if each in self.activations] or results)

    def from_any(self, starts: set[Assigned], ends: Sequence[Assigned]) -> Cut:
        """Of the starts that have one name, only the last can be an input, and the part computes the others."""
        cut = self.needed_by((end.statement for end in ends), starts, ends)
        hidden = set(cut.starts).difference({each.name: each for each in cut.starts}.values())
        return self.from_any(starts - hidden, ends) if hidden else cut

    def needed_by(self, statements: Iterable[int], starts: Iterable[Assigned], ends: Iterable[Assigned]) -> Cut:
        """Some statements and all that they need. Of the `starts`, the cut has only those that it reads."""
        offered = set(starts).difference(self._inputs)
        kept, reached = set(statements), set()
        pending = list(kept)
        while pending:
            for read in self._read_by(pending.pop()):
                if read in offered:
                    reached.add(read)
                elif read.statement not in kept:
                    kept.add(read.statement)
                    pending.append(read.statement)
        # A graph has to have an input, even if it computes only from its weights.
        inputs = [*reached, *(each for each in self._inputs if each.statement in kept)] or self._inputs[:1]
        if inputs and not reached and inputs[0].statement not in kept:
            return self.needed_by({*kept, inputs[0].statement}, offered, ends)
        return Cut(tuple(sorted(kept)), tuple(sorted(reached)), tuple(sorted(inputs)), tuple(ends))

    def results_of(self, statements: Collection[int]) -> list[Assigned]:
        """The tensors that some statements assign, but for those that only they read."""
        chosen, body = set(statements), self._analysis.body
        inside = {each for index in chosen for each in self._read_by(index)}
        outside = {each for index in body if index not in chosen for each in self._read_by(index)}
        outputs = set(self.lowered.outputs.values())
        visible = {each.name: each for each in self.tensors if each.statement in chosen}.values()
        return [each for each in visible if each in outside or self.tensors[each] in outputs or each not in inside]

    def _inputs_of(self, statements: Collection[int]) -> list[Assigned]:
        """The activations and the model's inputs that some statements read from outside."""
        chosen = set(statements)
        reads = {each for index in chosen for each in self._read_by(index) if each.statement not in chosen}
        return sorted(each for each in reads if each in self.activations or each in self._inputs)

    def _read_by(self, index: int) -> list[Assigned]:
        if index not in self._reads:
            names = dict.fromkeys(self._analysis.document.statements[index].read_names)
            sources = ((self._analysis.definition(name, index), name) for name in names)
            self._reads[index] = [Assigned(source, name) for source, name in sources if source is not None]
        return self._reads[index]

    def spelling(self, tensor: Assigned) -> str:
        """What `between` takes for exactly this tensor."""
        if len(self._analysis.assignments(tensor.name)) == 1:
            return tensor.name
        return f"{tensor.name}@{self._analysis.document.line_number(tensor.statement)}"

    def _meant_by(self, text: str, blocks: Iterable[str] = ()) -> list[Assigned]:
        """The tensors of a name, in order. `NAME@LINE` is the one that is assigned on that line."""
        name, indices = text, self._analysis.assignments(text)
        if not indices and "@" in text:
            name, _, line = text.rpartition("@")
            line_of = self._analysis.document.line_number
            indices = [index for index in self._analysis.assignments(name) if str(line_of(index)) == line]
        if not indices:
            close = did_you_mean(text, [*self.lowered.by_identifier, *blocks])
            raise CutError(f"the graph has no tensor `{text}`" + (f"; did you mean `{close}`?" if close else ""))
        if found := [Assigned(index, name) for index in sorted(indices) if (index, name) in self.tensors]:
            return found
        raise CutError(f"`{name}` is a number or an array, and a part starts and ends only at tensors")
