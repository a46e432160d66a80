"""The values of variables, and of inputs that are not given: read from the model, or else made up."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from nnef_lsp._container import ModelFiles, TensorHeader
from nnef_lsp._container.arrays import decode
from nnef_lsp._container.model import Data
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import steps_at_any_depth
from nnef_lsp._ops.element_types import KIND_TYPES
from nnef_lsp._ops.operand_roles import Role
from nnef_lsp._runtime.elements import Array, DType, numpy_type
from nnef_lsp._runtime.faults import Refusal
from nnef_lsp._runtime.quantized import Format, formats_in, linear_format


class Provenance:
    """Where a run's data came from, over all its submodels."""

    def __init__(self) -> None:
        self.made_up_inputs: dict[str, None] = {}
        self.made_up_variables: dict[str, None] = {}
        self.read_variables: dict[str, None] = {}
        self.decoded_variables: dict[str, None] = {}
        """Stored as integers, and run as the real numbers that those stand for."""
        self.undecoded_variables: dict[str, None] = {}
        """Quantised, with no entry of `graph.quant` that could be read."""


def declared_dtype(ref: TensorRef, format: Format | None = None) -> DType:
    """The type of the array that holds a tensor. It is single precision where nothing tells."""
    if format:
        return format.dtype
    found = numpy_type(ref.inferred.dtype or KIND_TYPES.get(ref.inferred.type or ""))
    return np.dtype(np.float32) if found is None else found


class Sources:
    """Supplies the arrays of one graph's variables, and of the inputs that a run is not given."""

    def __init__(
        self,
        lowered: LoweredGraph,
        model: ModelFiles | None,
        seed: int,
        outer: Sources | None = None,
    ) -> None:
        self._lowered, self._model, self._seed = lowered, model, seed
        self._inventory = model.scan() if model else None
        self._outermost: Sources = outer._outermost if outer else self
        self._submodels: dict[str, Sources] = {}
        self._draws: dict[TensorRef, np.random.Generator] = {}
        self.formats = formats_in(lowered)
        self.made_up: set[TensorRef] = set()
        self.provenance: Provenance = outer.provenance if outer else Provenance()

    def afresh(self) -> Sources:
        """Those of another run, which draws the same random numbers. An archive that was read is not read again."""
        if self._model and self._model.is_archive:
            _ = self._unpacked
        again = copy(self)
        again._draws, again._submodels = {}, {}
        return again

    def within(self, step: Step) -> Sources:
        """Those of a nested graph. The body of a `scan` shares the files of the graph around it."""
        if step.body is None or step.is_loop:
            return self
        label = _label(step)
        if label not in self._submodels:
            model = self._inventory.submodel(label) if self._inventory else None
            self._submodels[label] = Sources(step.body, model, self._seed, self)
        return self._submodels[label]

    def draws(self, step: Step) -> np.random.Generator:
        """The random numbers of a step. They follow the run's seed, and go on from one turn of a loop to the next."""
        ref = step.results[0]
        if ref not in self._draws:
            self._draws[ref] = np.random.default_rng([self._seed, *ref.name.encode(errors="replace")])
        return self._draws[ref]

    def array(self, step: Step) -> Array:
        [ref] = step.results
        if step.traits.is_input:
            self.provenance.made_up_inputs[ref.identifier or step.operation] = None
            return self._made_up(ref, f"input {ref.identifier}", is_input=True)
        label = _label(step)
        if not self._has_file(label):
            self.provenance.made_up_variables[label.lower()] = None
            return self._made_up(ref, label.lower(), is_input=False)
        self.provenance.read_variables[label.lower()] = None
        header, data = self._file(label)
        stored = decode(header, data, _shape(ref))
        return stored if self._lowered.dialect.files_decide_types else self._in_standard_type(ref, header, stored)

    def _in_standard_type(self, ref: TensorRef, header: TensorHeader, stored: Array) -> Array:
        if ref.inferred.type == "scalar" and stored.dtype.kind in "iu":
            format = self.formats.get(ref.identifier or "")
            if not format and header.value_range:
                format = linear_format(*header.value_range, header.bits, signed=stored.dtype.kind == "i")
            if format:
                self.provenance.decoded_variables[ref.identifier or ""] = None
                return format.decoded(stored)
            self.provenance.undecoded_variables[ref.identifier or ""] = None
        return stored.astype(declared_dtype(ref), copy=False)

    def _has_file(self, label: str) -> bool:
        return self._inventory is not None and self._inventory.tensor(label) is not None

    def _file(self, label: str) -> tuple[TensorHeader, Data]:
        assert self._model is not None
        if self._model.is_archive and label in self._unpacked:
            return self._unpacked[label]
        [(_, header, data)] = self._model.read_tensors([label])
        return header, data

    @cached_property
    def _unpacked(self) -> dict[str, tuple[TensorHeader, Data]]:
        """An archive is quick to read only once through, so its tensors wait here. A folder's are read in turn."""
        assert self._model is not None
        labels = [_label(step) for step in steps_at_any_depth(self._lowered.steps) if step.traits.is_variable]
        found = self._model.read_tensors(filter(self._has_file, labels))
        return {label: (header, data) for label, header, data in found}

    @cached_property
    def _roles(self) -> dict[TensorRef, Role]:
        from nnef_lsp._runtime.invention import roles_in

        return roles_in(self._lowered)

    def _made_up(self, ref: TensorRef, key: str, *, is_input: bool) -> Array:
        from nnef_lsp._runtime.invention import invent

        self.made_up.add(ref)
        format = self.formats.get(ref.identifier or "") if self._lowered.dialect.quant_decides_types else None
        role = self._outermost._roles.get(ref, Role())
        return invent(key, self._seed, _shape(ref), declared_dtype(ref, format), role, is_input=is_input)


def _label(step: Step) -> str:
    label = step.arguments["label"]
    if not isinstance(label, str):
        raise Refusal(f"the label of `{step.results[0].name}` is not known before the graph runs")
    return label


def _shape(ref: TensorRef) -> tuple[int, ...]:
    shape = ref.inferred.shape
    extents = tuple(extent for extent in shape or () if isinstance(extent, int))
    if shape is None or len(extents) < len(shape):
        raise Refusal(f"the shape of `{ref.name}` is not known, so its values cannot be made up")
    return extents
