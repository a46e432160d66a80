"""A run in a lower precision, in words and tables."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._runtime.precision_report import BlockError, KeptBlock, Precision, PrecisionReport
from nnef_lsp._wording import aligned, counted

_MOST_ROWS = 12
_MOST_KEPT = 8
_MOST_NEAREST = 3
_MOST_RANGES = 3
_WIDEST_NAME = 80


def manner(precision: Precision) -> str:
    return "in `f16`" if precision == "f16" else "with `graph.quant`"


def verdict(report: PrecisionReport) -> str:
    """The answer, in one sentence."""
    request, names = report.request, [name for name in report.outputs if name in report.tensors]
    start = manner(request.precision)[0].upper() + manner(request.precision)[1:]
    differing = [name for name in names if not report.tensors[name].agrees]
    if not report.agrees and not differing:
        return f"{start}, the run does not reach its end."
    if not names:
        return f"{start}, there is no output to compare."
    worst = max(differing or names, key=lambda name: report.tensors[name].error)
    error = report.tensors[worst].error
    measure = f"has an error of {error:.2g}, and the limit is {request.most_error:g}"
    if error == float("inf"):
        measure = "has infinities, NaNs or other items that are nothing like those of `f32`"
    if len(report.outputs) == 1:
        return f"{start}, the output {'agrees with' if report.agrees else 'differs from'} `f32`: `{worst}` {measure}."
    state = "the outputs agree with" if report.agrees else f"{len(differing)} of {len(names)} outputs differ from"
    return f"{start}, {state} `f32`: the worst, `{worst}`, {measure}."


def remedy(report: PrecisionReport, *, is_whole: bool = False) -> list[str]:
    """The lines that say what to keep in `f32`. There are none if the outputs agree."""
    if report.agrees:
        return []
    if not report.keep:
        return ["No blocks were found with which the outputs agree."]
    share = f", with {report.kept_share:.0%} of the multiply-adds," if report.kept_share >= 0.005 else ""
    head = f"Keeping {counted(len(report.keep), 'block')} in `f32`{share} brings the error to {report.kept_error:.2g}"
    head += ":" if report.is_minimal else f" (the search ended after {report.runs} runs, so fewer may do):"
    shown = report.keep if is_whole else report.keep[:_MOST_KEPT]
    rest = [f"  and {len(report.keep) - len(shown)} more"] if len(shown) < len(report.keep) else []
    return [head, *(f"  {_kept(each)}" for each in shown), *rest]


def remedy_in_a_sentence(report: PrecisionReport) -> list[str]:
    """`remedy`, for a message that has no lines."""
    lines = remedy(report)
    return [f"{lines[0]} {'; '.join(map(str.strip, lines[1:]))}."] if len(lines) > 1 else lines


def _kept(block: KeptBlock) -> str:
    lines = f"line{'s' * (block.lines[0][0] != block.lines[-1][1])} {_ranges(block.lines)}"
    return f"`{block.name}`, {lines}" if block.is_whole else f"`{block.name}` without the blocks inside it, {lines}"


def _ranges(lines: Sequence[tuple[int, int]]) -> str:
    """The last few, since a block's weights may be written far above it."""
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in lines[-_MOST_RANGES:]]
    return ", ".join(["…"] * (len(lines) > _MOST_RANGES) + shown)


def nearest(report: PrecisionReport) -> list[str]:
    rows = [(each.name, str(each.line), f"{each.largest:.6g}") for each in report.nearest[:_MOST_NEAREST]]
    head = ("largest tensors (f16 ends at 65504)", "line", "in f32")
    return [*aligned([head, *rows], _WIDEST_NAME, first_number=1), ""] if rows else []


def block_table(report: PrecisionReport, *, is_whole: bool) -> list[str]:
    """All blocks, or the few of the upper levels in which the error rises most."""
    rows = list(report.blocks) if is_whole else _upper_level(report.blocks)
    telling = [row for row in rows if row.incoming < 1]
    if len(rows) < 2 or not (telling or is_whole):
        return []
    shown = set(rows if is_whole else sorted(telling, key=_rise, reverse=True)[:_MOST_ROWS])
    title = "block" if len(shown) == len(rows) else f"block ({len(shown)} of {len(rows)}, where the error rises most)"
    cells = [(it.block.name, f"{it.incoming:.2g}", f"{it.error:.2g}") for it in rows if it in shown]
    return [*aligned([(title, "error in", "error out"), *cells], _WIDEST_NAME, first_number=1), ""]


def _rise(row: BlockError) -> float:
    """Past 1 an error is total, and only the block in which it becomes so is of interest."""
    return min(row.error, 1) - min(row.incoming, 1)


def _upper_level(blocks: Sequence[BlockError]) -> list[BlockError]:
    """Opens each block that holds much of the model, as a backbone or a stack of layers does."""
    by_block = {row.block: row for row in blocks}
    pending = [row.block for row in reversed(blocks) if row.block.parent is None]
    total, rows = sum(len(block.statements) for block in pending), []
    while pending:
        block = pending.pop()
        if block.children and 3 * len(block.statements) > total:
            pending += reversed(block.children)
        elif block in by_block and block.kind not in ("inputs", "unused") and not block.is_layout:
            rows.append(by_block[block])
    return rows
