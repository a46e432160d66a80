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
from nnef_lsp._insight.cost import Cost, graph_cost, statement_cost
from nnef_lsp._insight.memory_plan import memory_plan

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
        "cost": _cost_json(graph_cost(analysis)),
    }
    if options.cost:
        found["statements"] = [
            {
                "line": line(index),
                "tensors": list(analysis.assigned(index)),
                "cost": _cost_json(statement_cost(analysis, index)),
            }
            for index in analysis.body
        ]
    if options.plan:
        plan = memory_plan(analysis)
        tensors = [
            {"name": each.name, "offset": _formula(offset), "size": _formula(each.size)}
            | {
                "first_line": line(each.first),
                "last_line": line(each.last),
            }
            for each, offset in plan.placements
        ]
        found["plan"] = {"size": _formula(plan.size), "tensors": tensors, "unplaced": plan.unplaced}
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
        title, ((name, _amount(value, samples)) for name, value in zip(_COST_TITLES, graph_cost(analysis), strict=True))
    )
    if options.cost:
        costs = [
            (
                f"{line(at)}",
                ", ".join(analysis.assigned(at)),
                *map(show, statement_cost(analysis, at)[:3]),
            )
            for at in analysis.body
        ]
        _table("Cost of each statement", [("line", "tensors", *_COST_TITLES[:3]), *costs])
    if options.plan:
        plan = memory_plan(analysis)
        places = [
            (
                each.name,
                f"{line(each.first)}-{line(each.last)}",
                show(each.size),
                show(offset),
            )
            for each, offset in plan.placements
        ]
        unplaced = [(name, "", "unknown", "not in the buffer") for name in plan.unplaced]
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
    print(paint(printable(title), "bold"))
    for row in rows:
        print("  " + printable("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))).rstrip())
    print()
