"""The sizes at which a model's costs are shown as numbers."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import symbol

_TYPICAL_SIZE = 128
_BATCH_NAMES = ("b", "batch", "batch_size")


def shown_sizes(analysis: Analysis) -> dict[str, int]:
    """A size for each free symbol: its sample size, or else 1 for a batch and 128 for any other.

    Where the model does not accept that size, it is the nearest that the model does. It is empty if none are found.
    """
    shapes = [analysis.assigned(index)[name].shape or () for name, index in analysis.inputs.items()]
    first, later = {shape[0] for shape in shapes if len(shape) > 1}, {each for shape in shapes for each in shape[1:]}
    preferred = {}
    for name in analysis.symbols:
        is_batch = name.lower() in _BATCH_NAMES or symbol(name) in first - later
        preferred[name] = analysis.samples.get(name, 1 if is_batch else _TYPICAL_SIZE)
    if not preferred:
        return {}
    found = analysis.accepted.example(analysis.symbols, preferred) or {}
    refused = [name for name in found if found[name] != preferred[name]]
    for name in refused:
        nearest = [size for size in analysis.accepted.nearest(name, preferred[name], {}) if size is not None]
        preferred[name] = min(nearest, key=lambda size: abs(size - preferred[name]), default=found[name])
    return (analysis.accepted.example(analysis.symbols, preferred) or found) if refused else found
