"""`nnef-lsp stream`."""

from __future__ import annotations

import argparse
import math
from functools import cache
from pathlib import Path

from nnef_lsp._api.diagnostics import errors_among, undecodable
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.loading import TARGETS
from nnef_lsp._api.streaming import StreamReport, TensorReach, time_symbol
from nnef_lsp._cli.options import (
    FLAGS,
    PATH_HELP,
    add_model_options,
    add_output_format,
    load_options,
    open_with_progress,
)
from nnef_lsp._cli.report import MOST_DIAGNOSTICS, OUTPUT_FORMATS, diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.values_json import extent_json
from nnef_lsp._codes.portability import TARGET_DIFFERS, TARGET_REJECTS
from nnef_lsp._codes.tract import FRAGILE_SLICE, REFUSED_BY_TRACT
from nnef_lsp._container import TextError

_RUNTIME_FAULTS = {code.name for code in (TARGET_REJECTS, TARGET_DIFFERS, REFUSED_BY_TRACT, FRAGILE_SLICE)}
"""The warnings of `check` that are shown too: a runtime cannot stream what it cannot run."""
_NOTHING_KNOWN = {"symbol": None, "streams": None, "pulse_multiple": None, "state_bytes": None}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--symbol", metavar="S", help="the symbol for the length of the time axis (default: the only candidate)"
    )
    parser.add_argument(
        "--rate", type=_rate, metavar="HZ", help="input samples or frames per second, to get delays in milliseconds"
    )
    add_model_options(parser)
    parser.add_argument(
        "--target", choices=TARGETS, help="with tract, also report what it cannot stream or streams wrongly"
    )
    add_output_format(parser, OUTPUT_FORMATS)


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 1e-6 <= rate <= 1e12:
        raise argparse.ArgumentTypeError(f"expected a number of frames per second, such as 16000, but got {text!r}")
    return rate


def run(options: argparse.Namespace) -> int:
    given, report = load_options(options, options.target), None
    try:
        loaded = open_with_progress(options.path, given, checks_target=True)
    except TextError as error:
        found, left_out = [undecodable(error)], 0
    else:
        given.check_names_in(loaded)
        checked, left_out = loaded.worst_diagnostics(MOST_DIAGNOSTICS)
        found = [each for each in checked if each.severity == "error" or each.code in _RUNTIME_FAULTS]
        try:
            report = StreamReport(loaded, time_symbol(loaded, options.symbol, FLAGS), options.rate)
        except NnefError:
            # An error may be what hides the symbol.
            if not errors_among(found):
                raise
    found += report.diagnostics if report else ()
    found, left_out = found[:MOST_DIAGNOSTICS], left_out + len(found[MOST_DIAGNOSTICS:])
    if options.output_format == "json":
        fields = _report_json(report) if report else _NOTHING_KNOWN | {"look_ahead": {}, "tensors": {}}
        print_json({"diagnostics": diagnostics_json(found), **fields, **({"left_out": left_out} if left_out else {})})
    else:
        print_diagnostics(found, options.output_format, left_out)
        if report:
            print(report)
    return int(bool(errors_among(found)))


def _report_json(report: StreamReport) -> dict[str, object]:
    reach = cache(_reach_json)
    return {
        "symbol": report.symbol,
        "streams": report.streams,
        "pulse_multiple": report.pulse_multiple,
        "state_bytes": extent_json(report.state_bytes),
        "look_ahead": dict(report.look_ahead),
        "tensors": {name: reach(each) for name, each in report.tensors.items()},
    }


def _reach_json(reach: TensorReach) -> dict[str, object]:
    step = None if reach.step is None else str(reach.step)
    return {"axis": reach.axis, "step": step, "behind": reach.behind, "ahead": reach.ahead, "delay": reach.delay}
