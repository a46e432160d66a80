"""The files beside the exported graph."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from nnef_lsp._analysis import Analysis, submodel_of
from nnef_lsp._container import ModelError, ModelFiles, TensorHeader, file_name_of
from nnef_lsp._container.arrays import decode, encode
from nnef_lsp._container.model import GRAPH, QUANT, Data
from nnef_lsp._export.labels import RESOURCE_SUFFIX, Labels, labelled_file
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._export.relabelling import Relabelling, with_slots
from nnef_lsp._export.target import Route
from nnef_lsp._export.translation import ExportedVariable
from nnef_lsp._ir.graph import LoweredGraph, Step
from nnef_lsp._ir.queries import steps_with_loops
from nnef_lsp._runtime.quantized import Format, formats_in, linear_format

File = tuple[str, tuple[Data, ...]]
"""A path inside the model, and the content in pieces."""


def tensor_files(
    model: ModelFiles, lowered: LoweredGraph, variables: Mapping[str, ExportedVariable], route: Route
) -> Iterator[File]:
    """The tensor files one at a time, so that a model of any size takes only the memory of its largest tensor."""
    inventory = model.scan()
    labels = {variable.label: label for label, variable in variables.items() if inventory.tensor(variable.label)}
    formats = formats_in(lowered)
    for source, header, data in model.read_tensors(labels):
        ref = variables[labels[source]].ref
        name = _inside(labels[source], ".dat")
        if route.target.reads_as_stored(header, route.source):
            yield name, (header.raw, data)
            continue
        array = decode(header, data, tuple(extent for extent in ref.inferred.shape or () if isinstance(extent, int)))
        holds_codes = ref.inferred.type == "scalar" and array.dtype.kind in "iu"
        is_quantised = holds_codes and not route.source.files_decide_types
        if is_quantised and route.decodes_weights:
            yield name, (encode(_format(header, formats.get(ref.identifier or ""), source).decoded(array)),)
        else:
            yield name, (encode(route.target.storable(array), quantised=is_quantised),)


def declared_variables(steps: Iterable[Step], labels: Labels) -> dict[str, ExportedVariable]:
    """By their labels in the export, the variables of a graph and of the bodies of its loops, which share its files."""
    declarations = [step for step in steps_with_loops(steps) if step.traits.is_variable]
    variables = [ExportedVariable(str(step.arguments["label"]), step.results[0]) for step in declarations]
    return {labels.legal(variable.label): variable for variable in variables}


def _format(header: TensorHeader, entry: Format | None, label: str) -> Format:
    if entry is None and header.value_range:
        return linear_format(*header.value_range, header.bits, signed=header.dtype.startswith("i"))
    if entry is None:
        raise ExportError(
            f"the file of `{label}` is quantised, and `graph.quant` has no standard entry that decodes it"
        )
    return entry


def nested_files(
    model: ModelFiles, analysis: Analysis, steps: Iterable[Step], labels: Labels, folder: str = ""
) -> Iterator[File]:
    """The submodels and JSON resources that a graph in tract's dialect reads, as they are but for their labels."""
    inventory = model.scan()
    readers = {file: step for step in steps_with_loops(steps) if (file := labelled_file(step))}
    for (label, suffix), step in readers.items():
        name = folder + _inside(labels.legal(label, suffix), suffix)
        if suffix == RESOURCE_SUFFIX and (resource := inventory.resource(label)) is not None:
            yield name, (json.dumps(resource).encode(),)
        elif step.body and (submodel := inventory.submodel(label)) and (inner := submodel_of(analysis, label)):
            yield from _submodel_files(submodel, inner, step.body, name.removesuffix(GRAPH))


def _submodel_files(model: ModelFiles, analysis: Analysis, lowered: LoweredGraph, folder: str) -> Iterator[File]:
    relabelling = Relabelling(analysis, lowered)
    if obstacle := next(filter(None, map(relabelling.obstacle, lowered.steps)), None):
        raise ExportError(f"{model.graph_name}: {obstacle}")
    texts = (with_slots(each, each.text, relabelling.new_literals(each)) for each in analysis.document.statements)
    yield folder + GRAPH, ("".join(texts).encode(),)
    if (quant := model.quant_text()) is not None:
        yield folder + QUANT, (quant.encode(),)
    labels = {
        variable.label: label for label, variable in declared_variables(lowered.steps, relabelling.labels).items()
    }
    for source, header, data in model.read_tensors(filter(model.scan().tensor, labels)):
        yield folder + _inside(labels[source], ".dat"), (header.raw, data)
    yield from nested_files(model, analysis, lowered.steps, relabelling.labels, folder)


def _inside(label: str, suffix: str) -> str:
    name = file_name_of(label, suffix)
    if name is None:
        raise ModelError(f"the label `{label}` leads out of the model")
    return name
