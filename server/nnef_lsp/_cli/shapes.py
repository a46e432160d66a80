"""`nnef-lsp shapes`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path

from nnef_lsp._api.breakdown import AcceptedSizes, accepted_sizes, buffer_plan, cost_of_statements, least_release
from nnef_lsp._api.diagnostics import undecodable
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.model import Model
from nnef_lsp._api.values import Extent, ModelCost, SizeFormula, TensorInfo, value_at
from nnef_lsp._cli.options import PATH_HELP, add_model_options, add_output_format, load
from nnef_lsp._cli.report import MOST_DIAGNOSTICS, OUTPUT_FORMATS, diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.terminal import paint
from nnef_lsp._cli.values_json import cost_json, extent_json, tensor_json
from nnef_lsp._container import TextError
from nnef_lsp._wording import aligned, listed_sizes, printable

_COST_FIELDS = tuple(field.name for field in fields(ModelCost))
_COST_TITLES = ("parameters", "multiply-adds", "activation bytes", "peak bytes")
_WIDEST_COLUMN = 60
_MOST_LINES = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help=PATH_HELP)
    add_model_options(parser)
    add_output_format(parser, OUTPUT_FORMATS)
    parser.add_argument("--cost", action="store_true", help="also give the cost of each statement")
    parser.add_argument(
        "--plan", action="store_true", help="also plan the memory: where each tensor lies in one shared buffer"
    )


def run(options: argparse.Namespace) -> int:
    try:
        loaded = load(options)
    except TextError as error:
        return _report_undecodable(error, options.output_format)
    diagnostics, left_out = loaded.worst_diagnostics(MOST_DIAGNOSTICS)
    if options.output_format == "json":
        found = {"diagnostics": diagnostics_json(diagnostics), **_model_json(Model(options.path, loaded))}
        if release := least_release(loaded):
            found["least_tract_release"] = release.name
        if options.cost:
            found["statements"] = _statements_json(loaded)
        if options.plan:
            found["plan"] = _plan_json(loaded)
        print_json(found | ({"left_out": left_out} if left_out else {}))
    else:
        print_diagnostics(diagnostics, options.output_format, left_out)
        if loaded.has_graph:
            _print_text(loaded, options)
    return int(any(each.severity == "error" for each in diagnostics))


def _report_undecodable(error: TextError, output_format: str) -> int:
    diagnostics = [undecodable(error)]
    if output_format == "json":
        print_json({"diagnostics": diagnostics_json(diagnostics), **_model_json(Model(Path(error.file), error))})
    else:
        print_diagnostics(diagnostics, output_format)
    return 1


def _model_json(model: Model) -> dict[str, object]:
    as_json = cache(tensor_json)
    return {
        "symbols": model.symbols,
        "requires": model.requires,
        "tensors": {name: as_json(tensor) for name, tensor in model.tensors.items()},
        "cost": cost_json(model.cost),
    }


def _statements_json(loaded: LoadedModel) -> list[dict[str, object]]:
    as_json = cache(cost_json)
    return [{"line": line, "tensors": names, "cost": as_json(cost)} for line, names, cost in cost_of_statements(loaded)]


def _plan_json(loaded: LoadedModel) -> dict[str, object]:
    plan = buffer_plan(loaded)
    named: list[dict[str, object]] = []
    inner: list[dict[str, object]] = []
    for each in plan.slots:
        (named if each.identifier else inner).append(
            {
                "name": each.identifier or each.name,
                "offset": extent_json(each.offset),
                "size": extent_json(each.size),
                "first_line": each.first_line,
                "last_line": each.last_line,
            }
        )
    return {
        "size": extent_json(plan.size),
        "tensors": named,
        "inner_tensors": inner,
        "unplaced": [identifier for identifier in plan.unplaced.values() if identifier],
        "inner_unplaced": [name for name, identifier in plan.unplaced.items() if not identifier],
    }


def _print_text(loaded: LoadedModel, options: argparse.Namespace) -> None:
    model, accepted = Model(options.path, loaded), accepted_sizes(loaded)
    tensor_cells = cache(_tensor_cells)
    _print_table("Tensors", [(name, *tensor_cells(tensor)) for name, tensor in model.tensors.items()])
    if accepted.symbols:
        conditions = [(condition, _lines(lines)) for condition, lines in accepted.conditions]
        _print_table(_title_of_conditions(loaded, accepted), conditions)
    if accepted.decided_by_data:
        _print_table(f"The data decide {', '.join(accepted.decided_by_data)}", [])
    if release := least_release(loaded):
        title = (
            f"Needs tract {release.name} or later"
            if release.reasons
            else f"Uses nothing that tract {release.name} lacks"
        )
        _print_table(title, [(what, _lines(lines)) for what, lines in release.reasons.items()])
    samples = accepted.samples
    at_samples = listed_sizes(samples)
    amounts = [_amount(getattr(model.cost, name), samples) for name in _COST_FIELDS]
    _print_table(
        f"Cost (in brackets at {at_samples})" if samples else "Cost", list(zip(_COST_TITLES, amounts, strict=True))
    )
    if options.cost:
        cost_cells = cache(_cost_cells)
        costs = [(str(line), ", ".join(names), *cost_cells(cost)) for line, names, cost in cost_of_statements(loaded)]
        _print_table("Cost of each statement", [("line", "tensors", *_COST_TITLES[:3]), *costs])
    if options.plan:
        plan = buffer_plan(loaded)
        places = [
            (each.name, f"{each.first_line}-{each.last_line}", _cell(each.size), _cell(each.offset))
            for each in plan.slots
        ]
        unplaced = [(name, "", "unknown", "not in the buffer") for name in plan.unplaced]
        _print_table(
            f"Memory plan: {_amount(plan.size, samples)} bytes",
            [("tensor", "lines", "bytes", "offset"), *places, *unplaced],
        )


def _title_of_conditions(loaded: LoadedModel, accepted: AcceptedSizes) -> str:
    symbols, has_conditions = ", ".join(accepted.symbols), bool(accepted.conditions)
    if loaded.analysis.may_need_more:
        return "The accepted sizes are unknown because of errors" + ("; they need at least" if has_conditions else "")
    if loaded.analysis.has_errors:
        return f"Accepts no {symbols} until the errors are fixed" + ("; the sizes need" if has_conditions else "")
    return f"Accepts any {symbols} from {accepted.least} up" + (", provided that" if has_conditions else "")


def _cell(extent: Extent) -> str:
    return "?" if extent is None else str(extent)


def _tensor_cells(tensor: TensorInfo) -> tuple[str, str]:
    shape = "unknown" if tensor.shape is None else f"[{', '.join(map(_cell, tensor.shape))}]"
    return tensor.dtype or tensor.type or "unknown", shape


def _cost_cells(cost: ModelCost) -> tuple[str, str, str]:
    return _cell(cost.parameters), _cell(cost.macs), _cell(cost.activation_bytes)


def _lines(lines: Sequence[int]) -> str:
    numbers = ", ".join(map(str, lines[:_MOST_LINES]))
    more = f" and {len(lines) - _MOST_LINES} more" if len(lines) > _MOST_LINES else ""
    return f"{'line' if len(lines) == 1 else 'lines'} {numbers}{more}" if lines else ""


def _amount(value: Extent, samples: Mapping[str, int]) -> str:
    if not isinstance(value, SizeFormula):
        return "unknown" if value is None else f"{value:,}"
    sampled = value_at(value, samples)
    return str(value) if sampled is None else f"{value}  ({sampled:,})"


def _print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    print("\n".join([paint(printable(title), "bold"), *aligned(rows, _WIDEST_COLUMN, indent="  ")]), end="\n\n")
