"""Finds sizes of the symbols at which two models take the same inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import evaluate, show_shape
from nnef_lsp._insight.diff.sides import ComparedModel
from nnef_lsp._runtime import sizes
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import Refusal, Remedy

_MOST_SIZES_TRIED = 16


def at_shared_sizes(
    old: ComparedModel, new: ComparedModel, names: Mapping[str, str], arrays: Mapping[str, Array]
) -> tuple[ComparedModel, ComparedModel]:
    """`names` has the old name of each new input, and `arrays` have the new names. Raises `Refusal`.

    Each model in turn proposes sizes, since one may have fixed what the other leaves open.
    """
    old_arrays = {names[name]: it for name, it in arrays.items() if name in names}
    if arrays:
        old, new = _past_errors(old, old_arrays), _past_errors(new, arrays)
    for model in (old, new):
        if model.analysis.has_errors:
            raise _refusal_for_error(model)
    for leader, other, other_names in ((new, old, names), (old, new, {was: name for name, was in names.items()})):
        analysis = leader.analysis
        given = arrays if leader is new else old_arrays
        for chosen in islice(sizes.choices(analysis, sizes.bound_by(analysis, given)), _MOST_SIZES_TRIED):
            blanks = {
                other_names[name]: blank for name, blank in _blank_inputs(analysis, chosen) if name in other_names
            }
            try:
                following = next(sizes.choices(other.analysis, sizes.bound_by(other.analysis, blanks)))
            except Refusal:
                continue
            first, second = (
                model._replace(analysis=sizes.at_sizes(model.analysis, at))
                for model, at in ((leader, chosen), (other, following))
            )
            if not first.analysis.has_errors and not second.analysis.has_errors:
                return (second, first) if leader is new else (first, second)
    if misfit := next(_misfits(old.analysis, new.analysis, names), None):
        raise Refusal(f"the models cannot be run on the same inputs, since {misfit}")
    has_symbols = old.analysis.symbols or new.analysis.symbols
    message = "no sizes of the inputs were found that both models accept"
    raise Refusal(message, Remedy.GIVE_SIZES if has_symbols and not arrays else None)


def _misfits(old: Analysis, new: Analysis, names: Mapping[str, str]) -> Iterator[str]:
    """A clause for each input whose shapes differ at any sizes of the symbols."""
    for name, was in names.items():
        before, after = old.assigned(old.inputs[was])[was].shape, new.assigned(new.inputs[name])[name].shape
        if before is None or after is None:
            continue
        fixed = [(a, b) for a, b in zip(before, after, strict=False) if isinstance(a, int) and isinstance(b, int)]
        if len(before) != len(after) or any(a != b for a, b in fixed):
            yield f"`{name}` is {show_shape(before)} in the old one and {show_shape(after)} in the new"


def _past_errors(model: ComparedModel, arrays: Mapping[str, Array]) -> ComparedModel:
    """An error may occur only at other sizes than those of the arrays."""
    analysis = model.analysis
    if analysis.has_errors:
        with suppress(Refusal):  # The error may hide an input's shape, and is then the better message.
            analysis = sizes.at_sizes(analysis, sizes.bound_by(analysis, arrays))
    return model._replace(analysis=analysis)


def _refusal_for_error(model: ComparedModel) -> Refusal:
    [error], _ = model.analysis.worst_diagnostics(1)
    document = model.analysis.document
    where = "in `graph.quant`" if error.in_quant else f"on line {document.line_number(document.index_at(error.start))}"
    message = f"the {model.title} model cannot be run, since it has an error {where}: {error.message}"
    if model.analysis.symbols:
        return Refusal(f"{message}. It may run at some sizes", Remedy.GIVE_SIZES)
    return Refusal(message)


def _blank_inputs(analysis: Analysis, chosen: Mapping[str, int]) -> Iterator[tuple[str, Array]]:
    """Arrays of the inputs' shapes, which take no memory."""
    for name, statement in analysis.inputs.items():
        shape = analysis.assigned(statement)[name].shape
        extents = [size for extent in shape or () if (size := evaluate(extent, chosen)) is not None]
        if shape is not None and len(extents) == len(shape):
            yield name, np.broadcast_to(False, extents)
