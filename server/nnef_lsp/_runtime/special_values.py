"""Follows each NaN and infinity of a run, to tell those that matter from those that are thrown away."""

from __future__ import annotations

from collections.abc import Collection

from nnef_lsp._codes import Code
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import needed_for
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import RunFault


class SpecialValues:
    """The faults that say where a NaN or an infinity arose, and the tensors that still hold it."""

    def __init__(self) -> None:
        self._origins: dict[RunFault, TensorRef] = {}
        self._held: dict[TensorRef, set[RunFault]] = {}
        self._computed_with: set[RunFault] = set()
        """Those that arithmetic has turned into ordinary numbers, as `1 / x` does."""

    def follow(self, step: Step, ref: TensorRef, array: Array, *, is_special: bool) -> None:
        """Notes a result of a step. `is_special` says whether it holds a NaN or an infinity."""
        if not self._held:
            return
        inherited = {fault for read in step.operands for fault in self._held.get(read, ())}
        traits = step.traits
        if not inherited or traits.reads_only_shape or array.dtype.kind == "b":
            return
        if is_special or (array.dtype.kind in "iu" and not traits.chooses_items):
            self._held[ref] = inherited  # As an integer it is some arbitrary number, which is no better.
        elif not (
            traits.chooses_items or ((traits.copies_items or traits.family == "layout") and self._holds_floats(step))
        ):
            self._computed_with |= inherited

    def is_reported(self, ref: TensorRef, code: Code) -> bool:
        """Whether what a tensor holds comes from one that has a fault of this code."""
        return any(fault.code is code for fault in self._held.get(ref, ()))

    def report(self, ref: TensorRef, fault: RunFault) -> None:
        self._origins[fault] = ref
        self._held.setdefault(ref, set()).add(fault)

    def _holds_floats(self, step: Step) -> bool:
        return all(read.inferred.type != "integer" for read in step.operands if read in self._held)

    def faults(self, lowered: LoweredGraph, cleared: Collection[TensorRef], *, is_done: bool) -> list[RunFault]:
        """The first fault of each code that matters. What is computed from the `cleared` tensors is as expected."""
        if not self._origins:
            return []
        needed = {ref for step in needed_for(lowered.outputs.values(), lowered.steps) for ref in step.results}
        lasting = {fault for ref in lowered.outputs.values() for fault in self._held.get(ref, ())}
        first: dict[Code, RunFault] = {}
        for fault, ref in self._origins.items():
            has_effect = fault in self._computed_with and ref in needed and ref not in cleared
            if has_effect or fault in lasting or not is_done:
                first.setdefault(fault.code, fault)
        return list(first.values())
