"""What the entries of `graph.quant` say, with their arguments evaluated."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.frames import Frame
from nnef_lsp._analysis.evaluate.operators import LimitExceeded
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.quant import quantised_name
from nnef_lsp._syntax.tree import QuantEntry


class Quantiser(NamedTuple):
    """The call in one entry."""

    operation: str
    arguments: Mapping[str, Value]
    """Those that are written with a name."""


def quantisers(analysis: Inference) -> dict[str, Quantiser]:
    """By the identifier of the tensor. An entry that does not parse, or that runs into a limit, is left out."""
    found: dict[str, Quantiser] = {}
    if analysis.quant is None:
        return found
    evaluator = Evaluator(analysis.definitions, analysis.checks)
    for statement in analysis.quant.statements:
        entry, name, frame = statement.form.tree, quantised_name(statement), Frame(statement, {})
        if not isinstance(entry, QuantEntry) or name is None:
            continue
        evaluator.work_left = evaluator.budget
        with suppress(LimitExceeded):
            given = {
                each.name.text: evaluator.evaluate(each.value, frame) for each in entry.call.arguments if each.name
            }
            found[name] = Quantiser(entry.call.name.text, given)
    return found
