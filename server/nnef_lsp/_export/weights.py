"""The files beside the exported graph."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

import numpy as np

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import ModelError, ModelFiles, TensorHeader, file_name_of
from nnef_lsp._container.arrays import decode, encode
from nnef_lsp._container.model import GRAPH, QUANT, Data
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._export.translation import ExportedVariable
from nnef_lsp._ir.graph import LoweredGraph, Step
from nnef_lsp._runtime.quantized import Format, formats_in, linear_format

File = tuple[str, tuple[Data, ...]]
"""A path inside the model, and the content in pieces."""


def tensor_files(
    model: ModelFiles, analysis: Analysis, variables: Mapping[str, ExportedVariable], target: str
) -> Iterator[File]:
    """One at a time, so that a model of any size takes the memory of its largest tensor."""
    inventory = model.scan()
    labels = {variable.label: label for label, variable in variables.items() if inventory.tensor(variable.label)}
    formats = formats_in(analysis.quant, analysis.dialect.name)
    for source, header, data in model.read_tensors(labels):
        ref = variables[labels[source]].ref
        name = _inside(labels[source], ".dat")
        if _is_read_as_stored(header, analysis.dialect.name, target):
            yield name, (header.raw, data)
            continue
        array = decode(header, data, tuple(extent for extent in ref.inferred.shape or () if isinstance(extent, int)))
        is_quantised = analysis.dialect.typed and ref.inferred.type == "scalar" and array.dtype.kind in "iu"
        if target == "khronos":
            yield (
                name,
                (encode(array.astype(np.float32) if array.dtype.kind == "f" else array, quantised=is_quantised),),
            )
        elif is_quantised:
            yield name, (encode(_format(header, formats.get(ref.identifier or ""), source).decoded(array)),)
        else:
            yield name, (encode(array.astype(np.float32 if array.dtype.kind == "f" else np.int64)),)


def _is_read_as_stored(header: TensorHeader, dialect: str, target: str) -> bool:
    if target == "tract":
        # tract takes a variable's type from its file, and does not mix types.
        return dialect == "tract" or (header.dtype, header.bits) in (("f32", 32), ("i64", 64)) or header.dtype == "bool"
    if header.dtype == "bool":
        return header.bits == 1
    return header.bits in (8, 16, 32, 64) and (dialect != "tract" or header.dtype == "f32")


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
    for step in {(step.operation, step.arguments.get("label")): step for step in all_steps(lowered)}.values():
        label = step.arguments.get("label")
        if not isinstance(label, str):
            continue
        if step.operation == "tract_resource_get" and (resource := inventory.resource(label)) is not None:
            yield folder + _inside(label, ".json"), (json.dumps(resource).encode(),)
        elif step.operation == "tract_core_submodel" and step.body and (submodel := inventory.submodel(label)):
            yield from _submodel_files(submodel, step.body, folder + _inside(label, f"/{GRAPH}").removesuffix(GRAPH))


def _submodel_files(model: ModelFiles, lowered: LoweredGraph, folder: str) -> Iterator[File]:
    yield folder + GRAPH, (model.graph_text().encode(),)
    if (quant := model.quant_text()) is not None:
        yield folder + QUANT, (quant.encode(),)
    labels = (step.arguments["label"] for step in all_steps(lowered) if step.operation == "variable")
    for label, header, data in model.read_tensors(filter(model.scan().tensor, labels)):
        yield folder + _inside(label, ".dat"), (header.raw, data)
    yield from nested_files(model, lowered, folder)


def all_steps(lowered: LoweredGraph) -> Iterator[Step]:
    """With those in the bodies of loops, which share the files of their graph."""
    for step in lowered.steps:
        yield step
        if step.body and step.operation != "tract_core_submodel":
            yield from all_steps(step.body)


def _inside(label: str, suffix: str) -> str:
    name = file_name_of(label, suffix)
    if name is None:
        raise ModelError(f"the label `{label}` leads out of the model")
    return name
