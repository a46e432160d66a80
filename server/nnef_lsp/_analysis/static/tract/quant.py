"""The entries of `graph.quant` that tract refuses. It has a small parser of its own for that file."""

from __future__ import annotations

import re

from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Argument, Literal, QuantEntry

_WHOLE_NUMBER, _NUMBER, _LOGICAL = "one whole number", "one number", "`true` or `false`"
_SPELLINGS = {_WHOLE_NUMBER: r"-?\d+", _NUMBER: r"[-+]?\d[\d.]*(?:[eE][-+]?\d+)?|-?inf", _LOGICAL: "true|false"}
_PARAMETERS = {
    "linear_quantize": {"min": _NUMBER, "max": _NUMBER, "bits": _WHOLE_NUMBER},
    "zero_point_linear_quantize": {
        "zero_point": _WHOLE_NUMBER,
        "scale": _NUMBER,
        "bits": _WHOLE_NUMBER,
        "signed": _LOGICAL,
        "symmetric": _LOGICAL,
    },
}
_OPTIONAL = "symmetric"
_WIDTHS = (8, 32)


def quant_gap(statement: Statement, names_a_tensor: bool) -> TractGap | None:
    """The first gap in an entry. tract parses every entry, but applies only those that name a tensor of the graph."""
    entry = statement.form.tree
    if not isinstance(entry, QuantEntry):
        return None
    if isinstance(entry.tensor, Literal) and not re.fullmatch(r'"[A-Za-z_]\w*"', statement.slots[entry.tensor.slot]):
        return TractGap('in `graph.quant`, tract takes only an identifier in double quotes, or `i"..."`', entry.tensor)
    operation = entry.call.name
    if operation.text not in _PARAMETERS:
        return TractGap(f"in `graph.quant`, tract takes only `{'` and `'.join(_PARAMETERS)}`", operation)
    unfilled = dict(_PARAMETERS[operation.text])
    for argument in entry.call.arguments:
        if argument.name is None:
            return TractGap("in `graph.quant`, tract needs the name of each argument", argument)
        name = argument.name.text
        if name not in unfilled:
            return TractGap(f"in `graph.quant`, tract takes no further argument `{name}`", argument.name)
        if gap := _in_value(statement, argument, name, unfilled.pop(name), names_a_tensor):
            return gap
    missing = next((name for name in unfilled if name != _OPTIONAL), None)
    return TractGap(f"in `graph.quant`, tract needs an argument for `{missing}`", operation) if missing else None


def _in_value(statement: Statement, argument: Argument, name: str, kind: str, is_applied: bool) -> TractGap | None:
    written = statement.text[slice(*statement.span(argument.value))]
    if not re.fullmatch(_SPELLINGS[kind], written):
        advice = "tract cannot quantise each channel by itself" if written.startswith("[") else ""
        return TractGap(f"in `graph.quant`, tract takes only {kind} for `{name}`", argument.value, advice)
    if name == "bits" and is_applied and int(written) not in _WIDTHS:
        return TractGap("tract quantises only to 8 or 32 bits, and aborts on any other width", argument.value)
    return None
