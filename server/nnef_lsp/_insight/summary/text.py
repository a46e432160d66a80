"""Lays out the summary as plain text, for a terminal or an editor."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import Dim, Poly, evaluate, show, show_shape
from nnef_lsp._insight.blocks import CostFigures, blocks_of, run_title
from nnef_lsp._insight.shown_sizes import shown_sizes
from nnef_lsp._insight.summary.rows import Row, in_order, rows_that_fit, rows_to_depth
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.values import Shape
from nnef_lsp._wording import aligned, amount, byte_size, listed_sizes, printable, shortened

_HEADINGS = ("Block", "Output", "Parameters", "Share", "Weights", "Multiply-adds", "Share")
_MOST_TENSORS = 5
_LONGEST_LABEL = 46
_LONGEST_SHAPE = 26
"""In the table. Beside an input or an output there is room for a longer formula."""
_LONGEST_FORMULA = 64
_WIDTH = 116
_FIRST_NAME = re.compile(r"(?:…\.)?[^. ]+(?:\.\d+)*(?=\.\D)")


def summary_text(analysis: Analysis, depth: int | None = None) -> str:
    """With a `depth` it has every block of that many levels. Without one it fits a screen."""
    graph, sizes = lower(analysis), shown_sizes(analysis)
    tree = blocks_of(graph)
    figures = _Figures(tree.cost, sizes)
    rows = rows_that_fit(tree, figures.share) if depth is None else rows_to_depth(tree, depth)
    head = [*_tensor_rows("Inputs", graph.inputs, sizes), *_tensor_rows("Outputs", graph.outputs, sizes)]
    lines = [*aligned(head, _LONGEST_LABEL), *_size_lines(analysis, sizes), "", *_table(rows, figures, sizes)]
    if isinstance(macs := tree.cost.macs, Poly) and len(formula := show(macs)) <= _LONGEST_FORMULA:
        lines += ["", printable(f"Multiply-adds at any size: {formula}")]
    if analysis.has_errors:
        lines += ["", "The model has errors, so figures may be missing; `nnef-lsp check` lists them."]
    return "\n".join(lines).strip("\n")


class _Figures:
    """Costs as numbers at some sizes, and as shares of the whole."""

    def __init__(self, whole: CostFigures, sizes: Mapping[str, int]) -> None:
        self.whole, self._sizes = whole, sizes
        self._parameters, self._macs = evaluate(whole.parameters, sizes), evaluate(whole.macs, sizes)

    def share(self, cost: CostFigures) -> float:
        """The mean of its shares of the parameters and of the multiply-adds."""
        pairs = ((cost.parameters, self._parameters), (cost.macs, self._macs))
        shares = [(evaluate(part, self._sizes) or 0) / whole for part, whole in pairs if whole]
        return sum(shares) / max(len(shares), 1)

    def cells(self, cost: CostFigures) -> tuple[str, ...]:
        parameters, stored, macs = (evaluate(figure, self._sizes) for figure in cost)
        return (
            "?" if parameters is None else amount(parameters) if parameters else "-",
            _percentage(parameters, self._parameters),
            "?" if stored is None else byte_size(stored) if stored else "-",
            "?" if macs is None else amount(macs) if macs else "-",
            _percentage(macs, self._macs),
        )


def _percentage(part: int | None, whole: int | None) -> str:
    if not part or not whole:
        return ""
    return "<1%" if 100 * part < whole else ">99%" if 99 * whole < 100 * part < 100 * whole else f"{part / whole:.0%}"


def _table(rows: Sequence[Row], figures: _Figures, sizes: Mapping[str, int]) -> list[str]:
    listed = list(in_order(rows))
    results = [row.last.result for _, row in listed]
    shapes = [_shape_text(result.inferred.shape, {}) if result else "" for result in results]
    if max(map(len, shapes), default=0) > _LONGEST_SHAPE:
        shapes = [_shape_text(result.inferred.shape, sizes) if result else "" for result in results]
    cells = [
        (
            "  " * level + _short_label(row.label, row.count),
            shortened(shape, _LONGEST_FORMULA),
            *figures.cells(row.cost),
        )
        for (level, row), shape in zip(listed, shapes, strict=True)
    ]
    return aligned([_HEADINGS, *cells, ("Total", "", *figures.cells(figures.whole))], _WIDTH, first_number=2)


def _short_label(label: str, count: int | None) -> str:
    """A long path loses whole names from its start, since a number cut in two would read as another layer's."""
    while len(label) > _LONGEST_LABEL and (start := _FIRST_NAME.match(label)):
        label = "…" + label[start.end() :]
    if len(label) <= _LONGEST_LABEL:
        return label
    times = f", ×{count}" if count and count > 1 else ""
    return label[: _LONGEST_LABEL - len(times) - 1].rstrip("0123456789") + "…" + times


def _shape_text(shape: Shape | None, sizes: Mapping[str, int]) -> str:
    def sized(extent: Dim) -> Dim:
        number = evaluate(extent, sizes)
        return extent if number is None else number

    return show_shape(None if shape is None else map(sized, shape))


def _tensor_rows(title: str, tensors: Mapping[str, TensorRef], sizes: Mapping[str, int]) -> list[tuple[str, ...]]:
    """Tensors of one shape whose names differ only by a number share a row, as those of a cache do."""
    families: dict[tuple[str, str, str], list[str]] = {}
    for name, tensor in tensors.items():
        known = tensor.inferred
        shape = _shape_text(known.shape, {})
        if len(shape) > _LONGEST_FORMULA:
            shape = shortened(_shape_text(known.shape, sizes), _LONGEST_FORMULA)
        element = known.dtype.name if known.dtype else known.type or "unknown"
        families.setdefault((re.sub(r"\d+", "", name), element, shape), []).append(name)
    rows = [
        (_short_label(run_title(names[0], names[-1], len(names)), len(names)), element, shape)
        for (_, element, shape), names in families.items()
    ]
    if len(rows) > _MOST_TENSORS:
        others = sum(map(len, list(families.values())[_MOST_TENSORS - 1 :]))
        rows[_MOST_TENSORS - 1 :] = [(f"and {others} more", "", "")]
    return [("" if at else title, *row) for at, row in enumerate(rows)]


def _size_lines(analysis: Analysis, sizes: Mapping[str, int]) -> list[str]:
    lines = []
    if analysis.symbols and not analysis.has_errors:
        accepted = f"any {', '.join(analysis.symbols)} from {analysis.dialect.least_size} up"
        conditions = " and ".join(_condition_text(show(each.condition)) for each in analysis.requires)
        if len(accepted) + len(conditions) > _WIDTH - 25:
            conditions = "the conditions of `nnef-lsp shapes` hold"
        lines.append(f"Accepts  {accepted}" + (f", provided that {conditions}" if conditions else ""))
    given = {name: size for name, size in analysis.settings.sizes.items() if name in analysis.all_symbols}
    if shown := {**sizes, **given}:
        lines.append(f"Figures  at {listed_sizes(shown)}")
    return [printable(shortened(line, _WIDTH)) for line in lines]


def _condition_text(condition: str) -> str:
    return f"({condition})" if " or " in condition else condition
