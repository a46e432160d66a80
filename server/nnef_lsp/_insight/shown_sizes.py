"""The sizes at which a model's costs are shown as numbers."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import Facts, all_of, postponable, symbol

_TYPICAL_SIZE = 128
_BATCH_NAMES = ("b", "batch", "batch_size")


def shown_sizes(analysis: Analysis) -> Mapping[str, int]:
    """A size for each free symbol: its sample size, or else 1 for a batch and 128 for any other.

    Where the model does not accept that size, it is the nearest that the model does. It is empty if none are found,
    or if the prover's allowance runs out.
    """
    with postponable():
        return analysis.derived(shown_sizes, lambda: _accepted_near(analysis.accepted, _preferred(analysis)))
    return {}


def sizes_for_both(old: Analysis, new: Analysis) -> Mapping[str, int]:
    """As `shown_sizes`, for the symbols of two models. It is empty if no sizes are found that both accept."""
    accepted = new.accepted.assume(all_of(old.accepted.conditions))
    return _accepted_near(accepted, _preferred(old) | _preferred(new))


def _preferred(analysis: Analysis) -> dict[str, int]:
    shapes = [analysis.assigned(index)[name].shape or () for name, index in analysis.inputs.items()]
    first, later = {shape[0] for shape in shapes if len(shape) > 1}, {each for shape in shapes for each in shape[1:]}
    preferred = {}
    for name in analysis.symbols:
        is_batch = name.lower() in _BATCH_NAMES or symbol(name) in first - later
        preferred[name] = analysis.samples.get(name, 1 if is_batch else _TYPICAL_SIZE)
    return preferred


def _accepted_near(accepted: Facts, preferred: dict[str, int]) -> dict[str, int]:
    found = (accepted.example(preferred, preferred) or {}) if preferred else {}
    settled = {name: size for name, size in found.items() if size == preferred[name]}
    if len(settled) == len(found):
        return found
    for name, wish in preferred.items():
        if name not in settled:
            nearest = [size for size in accepted.nearest(name, wish, settled) if size is not None]
            settled[name] = min(nearest, key=lambda size: abs(size - wish), default=found[name])
    return accepted.example(preferred, settled) or found
