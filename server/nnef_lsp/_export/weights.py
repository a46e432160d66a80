"""The files beside the exported graph."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from nnef_lsp._container import ModelError, ModelFiles, TensorHeader, file_name_of
from nnef_lsp._container.arrays import decode, encode
from nnef_lsp._container.model import GRAPH, QUANT, Data
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._export.target import Route
from nnef_lsp._export.translation import ExportedVariable
from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._ir.queries import steps_with_loops
from nnef_lsp._ops.names import SUBMODEL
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


def declared_variables(lowered: LoweredGraph) -> dict[str, ExportedVariable]:
    """By label, the variables of a graph and of the bodies of its loops, which share its files."""
    steps = [step for step in steps_with_loops(lowered.steps) if step.traits.is_variable]
    variables = [ExportedVariable(str(step.arguments["label"]), step.results[0]) for step in steps]
    return {variable.label: variable for variable in variables}


def _format(header: TensorHeader, entry: Format | None, label: str) -> Format:
    if entry is None and header.value_range:
        return linear_format(*header.value_range, header.bits, signed=header.dtype.startswith("i"))
    if entry is None:
        raise ExportError(
            f"the file of `{label}` is quantised, and `graph.quant` has no standard entry that decodes it"
        )
    return entry


def nested_files(model: ModelFiles, lowered: LoweredGraph, folder: str = "") -> Iterator[File]:
    """The submodels and JSON resources that a graph in tract's dialect reads, as they are."""
    inventory = model.scan()
    steps = {(step.operation, step.arguments.get("label")): step for step in steps_with_loops(lowered.steps)}
    for (_, label), step in steps.items():
        if not isinstance(label, str):
            continue
        if step.operation == "tract_resource_get" and (resource := inventory.resource(label)) is not None:
            yield folder + _inside(label, ".json"), (json.dumps(resource).encode(),)
        elif step.operation == SUBMODEL and step.body and (submodel := inventory.submodel(label)):
            yield from _submodel_files(submodel, step.body, folder + _inside(label, f"/{GRAPH}").removesuffix(GRAPH))


def _submodel_files(model: ModelFiles, lowered: LoweredGraph, folder: str) -> Iterator[File]:
    yield folder + GRAPH, (model.graph_text().encode(),)
    if (quant := model.quant_text()) is not None:
        yield folder + QUANT, (quant.encode(),)
    for label, header, data in model.read_tensors(filter(model.scan().tensor, declared_variables(lowered))):
        yield folder + _inside(label, ".dat"), (header.raw, data)
    yield from nested_files(model, lowered, folder)


def _inside(label: str, suffix: str) -> str:
    name = file_name_of(label, suffix)
    if name is None:
        raise ModelError(f"the label `{label}` leads out of the model")
    return name
