"""How data flows between statements. Blocks are made of those that compute; each brings along those that serve it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nnef_lsp._dims import checkpoint
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef, Weight
from nnef_lsp._ir.queries import KnownAhead, known_ahead, steps_with_loops
from nnef_lsp._ops.traits import Family

_MULTIPLYING: tuple[Family, ...] = ("convolution", "product", "recurrence")
_MOST_WEIGHTS_OF_A_CONSTANT = 16
"""This limits only what names and compares a layer. All weights count in its cost."""


class Computation:
    """A statement that does some of the model's work, unlike a weight or arithmetic on extents.

    An input of the graph is one too, so that a shortcut can start there. It is only ever found among `sources`.
    """

    __slots__ = (
        "family",
        "is_broken",
        "is_layer",
        "is_layout",
        "is_output",
        "is_work",
        "landmark",
        "layer_count",
        "name",
        "on_data",
        "operation",
        "origin",
        "readers",
        "results",
        "served_by",
        "sources",
        "statement",
        "steps",
        "weights",
    )

    def __init__(self, statement: int, steps: Sequence[Step], weights: Sequence[Weight], on_data: bool) -> None:
        self.statement = statement
        self.steps = steps
        self.weights = weights
        """The weights that it reads, directly or through constants, even if an earlier statement has read them."""
        self.on_data = on_data
        """Whether the model's data passes through it. That is not so of a mask or a table of positions."""
        last = steps[-1]
        traits = last.traits
        self.operation = last.path[0] if last.within else last.operation
        """Its outermost call."""
        self.family = None if last.within else traits.family
        """The family of that operation. A fragment has none."""
        self.landmark = None if last.within else traits.landmark
        self.results = [result for step in steps for result in step.results if result.identifier] or [*last.results]
        self.name = (self.results[0].identifier or "") if self.results else ""
        """The first identifier that it assigns."""
        self.layer_count = sum(map(multiplies, steps)) or int(bool(weights) and traits.family == "indexing")
        """How many of its steps are convolutions, matrix products or embeddings."""
        self.is_layer = self.layer_count > 0
        self.is_layout = all(map(_only_moves_items, steps))
        """Whether it only reshapes, transposes or casts. Exporters add and remove such statements freely."""
        self.origin = self
        """What computed the items of its result. For a reshape that is an earlier computation."""
        self.is_broken = any(step.failure for step in steps)
        self.is_output = False
        self.is_work = not self.is_layout
        """Whether it computes, or leads to a computation. Handing out a cache is no work."""
        self.sources: list[Computation] = []
        self.readers: list[Computation] = []
        self.served_by: list[int] = []
        """The statements of weights, constants and extents that it is the first to need."""

    @property
    def pools(self) -> bool:
        """Whether it is a pool, or takes the mean over two axes of an image."""
        if self.family != "reduction":
            return self.family == "pool"
        shapes = [each.inferred.shape or () for each in (*self.steps[-1].operands, *self.results)]
        return len(shapes) == 2 and len(shapes[0]) == 4 and shapes[1].count(1) == shapes[0].count(1) + 2

    def unlink(self) -> None:
        """Ends its cycles, which would keep all steps until a full garbage collection held up an editor's keys."""
        del self.origin, self.readers


class Flow(NamedTuple):
    """Each statement of a graph is a computation, serves one, is an input or is unused."""

    computations: list[Computation]
    inputs: list[Computation]
    unused: list[int]
    """The weights that nothing reads. In a graph that computes nothing, all statements but the inputs."""
    steps: Mapping[int, Sequence[Step]]
    """The steps of each statement."""


def multiplies(step: Step) -> bool:
    """A loop need not, and nor does all of the attention family, which has rotary positions and a masked softmax."""
    family = step.traits.family
    if step.failure is None and (step.body or family == "attention"):
        return step.macs != 0
    return family in _MULTIPLYING


def _only_moves_items(step: Step) -> bool:
    traits = step.traits
    return traits.rearranges or traits.casts


def flow_of(graph: LoweredGraph) -> Flow:
    steps: dict[int, list[Step]] = {index: [] for index in graph.mentions}
    for step in graph.steps:
        steps[step.statement].append(step)
    ahead, producers = known_ahead(graph), graph.producers
    outputs = {producers[tensor].statement for tensor in graph.outputs.values()}
    inputs: dict[int, Computation] = {}
    computations: dict[int, Computation] = {}
    reads: dict[int, list[int]] = {}
    for index, tensors in graph.mentions.items():
        checkpoint()
        reads[index] = list(dict.fromkeys([producers[each].statement for each in tensors]))
    read = outputs.union(*reads.values())
    on_data: set[int] = set()
    carried: dict[int, list[Weight]] = {}
    for index, own in steps.items():
        checkpoint()
        sources = reads[index]
        weights = [weight for step in steps_with_loops(own) for weight in step.weights]
        for source in sources:
            weights += carried.get(source, ())
        if len(own) == 1 and own[0].traits.is_input:
            inputs[index] = Computation(index, own, (), on_data=True)
            on_data.add(index)
        elif not own or (index not in outputs and all(_serves(step, ahead) for step in own)):
            carried[index] = list(dict.fromkeys(weights))[:_MOST_WEIGHTS_OF_A_CONSTANT]
        else:
            has_data = not on_data.isdisjoint(sources) or any(_may_bring_data(step) for step in own)
            previous = next(reversed(computations.values()), None)
            computation = computations[index] = Computation(index, own, weights, has_data)
            computation.is_output = index in outputs
            computation.sources = list(filter(None, [computations.get(each) or inputs.get(each) for each in sources]))
            if computation.is_broken and not computation.sources and previous and previous.statement not in read:
                # A slip in the name of its operand is not to cut the model in two.
                computation.sources.append(previous)
                has_data = computation.on_data = previous.on_data
            if computation.is_layout and computation.sources:
                computation.origin = computation.sources[0].origin
            for earlier in computation.sources:
                earlier.readers.append(computation)
            if has_data:
                on_data.add(index)
    for each in reversed(computations.values()):
        each.is_work = each.is_work or any(reader.is_work for reader in each.readers)
    _set_masks_aside([*inputs.values(), *computations.values()])
    unused = _attach_serving(computations, carried, reads)
    return Flow(list(computations.values()), list(inputs.values()), unused, steps)


def _set_masks_aside(computations: Sequence[Computation]) -> None:
    """A mask is made from an input without any layer, and several layers apply it in the same way."""
    after_layer: set[Computation] = set()
    for each in computations:
        if each.is_layer or not after_layer.isdisjoint(each.sources):
            after_layer.add(each)
    for each in reversed(computations):
        if each.readers and each not in after_layer:
            main = [reader for reader in each.readers if reader.on_data]
            is_applied = all(len(reader.sources) > 1 and reader.operation == main[0].operation for reader in main)
            if not main or (len(main) > 1 and is_applied and after_layer.issuperset(main)):
                each.on_data = False


def _may_bring_data(step: Step) -> bool:
    """A statement with an error may have meant to read a tensor that it does not."""
    return step.traits.is_input or step.lacks_operand or (step.failure is not None and not step.operands)


def _serves(step: Step, ahead: KnownAhead) -> bool:
    """Whether it only prepares an operand or a size for another step. Looking up positions in a table is a layer."""
    if step.traits.is_variable:
        return True
    if step.results and ahead.extents.issuperset(step.results):
        return True
    is_constant = bool(step.results) and ahead.constants.issuperset(step.results)
    return is_constant and step.macs == 0 and not (step.traits.family == "indexing" and _holds_reals(step.results[0]))


def _holds_reals(tensor: TensorRef) -> bool:
    return tensor.inferred.type == "scalar"


def _attach_serving(
    computations: Mapping[int, Computation], serving: Mapping[int, Sequence[Weight]], reads: Mapping[int, list[int]]
) -> list[int]:
    """Gives each serving statement to the first computation that needs it, and returns those that are unused."""
    first_need = {index: index for index in computations}
    for index in reversed(list(reads)):
        checkpoint()
        if (reader := first_need.get(index)) is not None:
            for source in reads[index]:
                if source in serving and reader < first_need.get(source, reader + 1):
                    first_need[source] = reader
    order, unused = list(computations), []
    for index, weights in serving.items():
        if index in first_need:
            computations[first_need[index]].served_by.append(index)
        elif weights or not order:
            unused.append(index)
        else:
            # Exporters leave arithmetic on extents that nothing reads, just before the statement that it was for.
            computations[order[min(bisect_left(order, index), len(order) - 1)]].served_by.append(index)
    return unused
