"""Reads the weights of a model once through, and keeps only enough to tell which are equal."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from hashlib import sha256

from nnef_lsp._container import ModelFiles, TensorFile, TensorHeader
from nnef_lsp._container.model import Data, Progress
from nnef_lsp._insight.diff.nodes import WeightLabel, weight_labels
from nnef_lsp._ir.graph import LoweredGraph


def file_of(model: ModelFiles | None, weight: WeightLabel) -> TensorFile | None:
    owner = _submodel(model, weight.submodels)
    return owner.scan().tensor(weight.label) if owner and owner.scan().has_tensors else None


def header_of(model: ModelFiles | None, weight: WeightLabel) -> TensorHeader | None:
    """None if the weight has no sound file."""
    file = file_of(model, weight)
    return file.header if file else None


def _submodel(model: ModelFiles | None, labels: Iterable[str]) -> ModelFiles | None:
    for label in labels:
        model = model.scan().submodel(label) if model else None
    return model


def weight_parts(model: ModelFiles, weights: Iterable[WeightLabel]) -> Iterator[tuple[WeightLabel, TensorHeader, Data]]:
    """The data of weights that have sound files, in small parts, and in the order that is quickest to read."""
    labels: dict[tuple[str, ...], list[str]] = {}
    for submodels, label in weights:
        labels.setdefault(submodels, []).append(label)
    for submodels, wanted in labels.items():
        if owner := _submodel(model, submodels):
            for label, header, data in owner.read_tensors(wanted, in_parts=True):
                yield WeightLabel(submodels, label), header, data


def stored_as(header: TensorHeader) -> Hashable:
    """What gives the bytes of a tensor their meaning."""
    return header.dtype, header.bits, header.block, header.value_range


def digests_of(
    model: ModelFiles | None, graph: LoweredGraph, progress: Progress | None = None
) -> dict[WeightLabel, Hashable]:
    """A weight without a sound file is left out. Raises `ModelError` if a file cannot be read."""
    if model is None:
        return {}
    headers = {weight: header for weight in weight_labels(graph) if (header := header_of(model, weight))}
    hashes = {weight: sha256() for weight in headers}
    done, total = 0, sum(header.length for header in headers.values())
    for weight, _, data in weight_parts(model, headers):
        hashes[weight].update(data)
        done += len(data)
        if progress:
            progress(done, total)
    return {weight: (stored_as(header), hashes[weight].digest()) for weight, header in headers.items()}
