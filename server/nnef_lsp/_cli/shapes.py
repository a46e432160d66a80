"""`nnef-lsp shapes`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from nnef_lsp._analysis import Analysis
from nnef_lsp._cli.options import add_model_options, load
from nnef_lsp._cli.report import (
    OUTPUT_FORMATS,
    LocatedDiagnostic,
    entries_of,
    entry_json,
    entry_of_undecodable,
    print_entries,
    print_json,
    report_of,
)
from nnef_lsp._cli.terminal import paint, printable
from nnef_lsp._container import TextError
from nnef_lsp._dims import UNKNOWN, Dim, evaluate, show, show_shape, symbols_of
from nnef_lsp._insight.cost import Cost, graph_cost, statement_costs
from nnef_lsp._insight.memory_plan import memory_plan
from nnef_lsp._ir.lowering import lower

_COST_TITLES = ("parameters", "multiply-adds", "activation bytes", "peak bytes")
_WIDEST_COLUMN = 60
_MOST_LINES = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a file, a model's folder or an archive")
    add_model_options(parser)
    parser.add_argument("--output-format", choices=OUTPUT_FORMATS, default="text")
    parser.add_argument("--cost", action="store_true", help="also give the cost of each statement")
    parser.add_argument("--plan", action="store_true", help="also give each tensor an offset in one reused buffer")


def run(options: argparse.Namespace) -> int:
    try:
        report = report_of(*load(options.path, options))
    except TextError as error:
        return _undecodable(entry_of_undecodable(error), options.output_format)
    analysis, entries = report.analysis, entries_of(report)
    if options.output_format == "json":
        found = {"diagnostics": list(map(entry_json, entries)), **_json(analysis, options)}
        print_json(found | ({"left_out": report.left_out} if report.left_out else {}))
    else:
        print_entries(entries, options.output_format, report.left_out)
        if analysis.outline.graph:
            _print_text(analysis, options)
    return int(any(entry.severity == "error" for entry in entries))


def _undecodable(entry: LocatedDiagnostic, output_format: str) -> int:
    if output_format == "json":
        empty = {"symbols": [], "requires": [], "tensors": {}, "cost": dict.fromkeys(Cost._fields)}
        print_json({"diagnostics": [entry_json(entry)], **empty})
    else:
        print_entries([entry], output_format)
    return 1


def _formula(extent: Dim) -> int | str | None:
    return extent if isinstance(extent, int) else None if extent is UNKNOWN else show(extent)


def _cost_json(cost: Cost) -> dict[str, Any]:
    return {name: _formula(value) for name, value in cost._asdict().items()}


def _cost_of_each(analysis: Analysis) -> list[tuple[int, Cost]]:
    costs = statement_costs(lower(analysis))
    return [(index, costs.get(index, Cost(0, 0, 0, 0))) for index in analysis.body]


def _json(analysis: Analysis, options: argparse.Namespace) -> dict[str, Any]:
    line = analysis.document.line_number
    # A symbol that only an assumption has stays in `requires` where it cannot be solved away.
    required = sorted({name for each in analysis.requires for name in symbols_of(each.condition)})
    found: dict[str, Any] = {
        "symbols": list(dict.fromkeys((*analysis.symbols, *required))),
        "requires": [show(requirement.condition) for requirement in analysis.requires],
        "tensors": {
            name: {"type": tensor.type, "shape": None if tensor.shape is None else list(map(_formula, tensor.shape))}
            for name, tensor in analysis.tensors()
        },
        "cost": _cost_json(graph_cost(lower(analysis))),
    }
    if options.cost:
        found["statements"] = [
            {"line": line(index), "tensors": list(analysis.assigned(index)), "cost": _cost_json(cost)}
            for index, cost in _cost_of_each(analysis)
        ]
    if options.plan:
        plan = memory_plan(lower(analysis))
        found["plan"] = {"size": _formula(plan.size), "tensors": [], "inner_tensors": []}
        for each in plan.placements:
            found["plan"]["tensors" if each.tensor.identifier else "inner_tensors"].append(
                {
                    "name": each.tensor.identifier or each.tensor.name,
                    "offset": _formula(each.offset),
                    "size": _formula(each.size),
                    "first_line": line(each.first_statement),
                    "last_line": line(each.last_statement),
                }
            )
        found["plan"]["unplaced"] = [each.identifier or each.name for each in plan.unplaced]
    return found


def _print_text(analysis: Analysis, options: argparse.Namespace) -> None:
    line = analysis.document.line_number
    _table(
        "Tensors", ((name, tensor.type or "unknown", show_shape(tensor.shape)) for name, tensor in analysis.tensors())
    )
    if analysis.symbols:
        least = f"any {', '.join(analysis.symbols)} from {analysis.dialect.least_size} up"
        rows = [(show(each.condition), _lines(analysis, each.statements)) for each in analysis.requires]
        _table(f"Accepts {least}" + (", provided that" if rows else ""), rows)
    samples = {name: analysis.samples[name] for name in analysis.symbols if name in analysis.samples}
    title = "Cost" + (
        f" (in brackets at {', '.join(f'{name} = {size}' for name, size in samples.items())})" if samples else ""
    )
    _table(
        title,
        (
            (name, _amount(value, samples))
            for name, value in zip(_COST_TITLES, graph_cost(lower(analysis)), strict=True)
        ),
    )
    if options.cost:
        costs = [
            (f"{line(at)}", ", ".join(analysis.assigned(at)), *map(show, cost[:3]))
            for at, cost in _cost_of_each(analysis)
        ]
        _table("Cost of each statement", [("line", "tensors", *_COST_TITLES[:3]), *costs])
    if options.plan:
        plan = memory_plan(lower(analysis))
        places = [
            (
                each.tensor.name,
                f"{line(each.first_statement)}-{line(each.last_statement)}",
                show(each.size),
                show(each.offset),
            )
            for each in plan.placements
        ]
        unplaced = [(each.name, "", "unknown", "not in the buffer") for each in plan.unplaced]
        _table(
            f"Memory plan: {_amount(plan.size, samples)} bytes",
            [("tensor", "lines", "bytes", "offset"), *places, *unplaced],
        )


def _lines(analysis: Analysis, indices: Sequence[int]) -> str:
    numbers = ", ".join(str(analysis.document.line_number(index)) for index in indices[:_MOST_LINES])
    more = f" and {len(indices) - _MOST_LINES} more" if len(indices) > _MOST_LINES else ""
    return f"{'line' if len(indices) == 1 else 'lines'} {numbers}{more}" if indices else ""


def _amount(value: Dim, samples: dict[str, int]) -> str:
    if isinstance(value, int) or value is UNKNOWN:
        return "unknown" if value is UNKNOWN else f"{value:,}"
    sampled = evaluate(value, samples)
    return show(value) + ("" if sampled is None else f"  ({sampled:,})")


def _table(title: str, rows: Iterable[Sequence[str]]) -> None:
    rows = list(rows)
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    form = "".join(f"  {{:<{width}}}" for width in widths)
    lines = [paint(printable(title), "bold"), *(printable(form.format(*row)).rstrip() for row in rows)]
    print("\n".join(lines), end="\n\n")
