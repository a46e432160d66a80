"""The shape of an input or variable, with the symbols that a comment, a 0 or a setting puts into it."""

from __future__ import annotations

from nnef_lsp._analysis.definitions.comment_values import extent_of
from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.evaluate.assertions import demand_divisors, shape_comments
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.outcomes import Sample
from nnef_lsp._codes.symbols import INVALID_COMMENT, NONSTANDARD_SYMBOL, SAMPLE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, Poly, show, symbols_of
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Shape, Value
from nnef_lsp._syntax.comments import Formula, FormulaError, ShapeComment, parse_shape
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Expression, Literal


class ShapeDeclaration:
    """Works out the shape of one input or variable, and notes the symbols and sample sizes in it."""

    def __init__(self, definitions: Definitions, statement: Statement, call: Expression, is_input: bool) -> None:
        self.definitions = definitions
        self.call = call
        self.name = next(iter(statement.assigned_names), "")
        self.comment = next((comment for comment, name in shape_comments(statement) if name), None)
        self.setting = definitions.settings.shapes.get(self.name) if is_input else None
        self.is_input = is_input
        self.open_axes: list[int] = []
        """The axes on which a written 0 stands for an unknown size."""
        self.symbols: list[str] = []
        self.samples: list[Sample] = []

    def replace(self, written: Shape, site: CallSite, frame: Frame) -> Value:
        if self.definitions.dialect.zero_is_unknown_size and (self.is_input or self.comment):
            self.open_axes = [
                axis for axis, extent in enumerate(written) if extent == 0 and _is_written(site, frame, axis)
            ]
        facts, lookup = self.definitions.facts, self.definitions.extent
        try:
            if self.setting is not None:
                formulas = parse_shape(self.setting)
                demand_divisors(frame, facts, formulas, lookup, site.head)
                return self._from_setting(formulas, written)
            if self.open_axes:
                frame.findings.append(_nonstandard_zero(site, self.open_axes[0]))
            if self.comment:
                demand_divisors(frame, facts, self.comment.extents, lookup)
                return self._from_comment(self.comment, written, frame)
        except FormulaError as error:
            is_here = self.setting is None
            message = error.message if is_here else f"in the shape given for `{self.name}`, {error.message}"
            frame.findings.append(Finding(INVALID_COMMENT, message, (error.start, error.end) if is_here else site.head))
            return UNKNOWN
        return tuple(self._kept(extent, axis) for axis, extent in enumerate(written))

    def _from_setting(self, formulas: tuple[Formula, ...], written: Shape) -> Value:
        if len(formulas) == len(written):
            return tuple(self._extent(formula, written[axis], axis) for axis, formula in enumerate(formulas))
        if any(formula.op == "_" for formula in formulas):
            raise FormulaError(f"`_` needs the written rank of {len(written)}", 0, 0)
        return tuple(self._extent(formula, UNKNOWN, axis) for axis, formula in enumerate(formulas))

    def _from_comment(self, comment: ShapeComment, written: Shape, frame: Frame) -> Value:
        if run := next((formula for formula in comment.extents if formula.op == ".."), None):
            raise FormulaError("`..` cannot declare a shape: list each axis", run.start, run.end)
        if len(comment.extents) != len(written):
            message = f"the comment has rank {len(comment.extents)}, but the written shape has rank {len(written)}"
            frame.findings.append(Finding(SAMPLE_MISMATCH, message, (comment.start, comment.end)))
            return UNKNOWN
        extents = [self._extent(formula, written[axis], axis) for axis, formula in enumerate(comment.extents)]
        for axis, (formula, number) in enumerate(zip(comment.extents, written, strict=True)):
            is_sample = isinstance(number, int) and axis not in self.open_axes
            is_plain = is_sample and not names_in(formula)
            if (is_plain or isinstance(number, Poly)) and extents[axis] != number:
                message = (
                    f"the comment has {show(extents[axis])} on axis {axis}, but the written extent is {show(number)}"
                )
                frame.findings.append(Finding(SAMPLE_MISMATCH, message, (formula.start, formula.end)))
                extents[axis] = UNKNOWN
            elif is_sample and isinstance(number, int) and number < self.definitions.dialect.least_size:
                # Other tools read no comments and refuse this number, so it stays for the rule to report.
                extents[axis] = number
        return tuple(extents)

    def _extent(self, formula: Formula, written: Dim, axis: int) -> Dim:
        if formula.op == "_":
            return self._kept(written, axis)
        self.symbols += names_in(formula)
        extent = extent_of(formula, self.definitions.extent)
        if isinstance(extent, Poly) and isinstance(written, int) and written > 0:
            self.samples.append(Sample(extent, written, None if self.setting else (formula.start, formula.end)))
        return extent

    def _kept(self, written: Dim, axis: int) -> Dim:
        if self.is_input and axis in self.open_axes:
            self.symbols.append(f"{self.name}_{axis}")
            return self.definitions.extent(self.symbols[-1])
        self.symbols += sorted(symbols_of(written))
        return written


def _is_written(site: CallSite, frame: Frame, axis: int) -> bool:
    """Whether an extent of 0 is a literal in the text, and not the value of `n - 1` at some size."""
    spot = site.spot(Place("shape", (axis,)))
    return not frame.statement.form.reads or (spot is not None and isinstance(spot.node, Literal))


def _nonstandard_zero(site: CallSite, axis: int) -> Finding:
    message = "an extent of 0 stands for an unknown size here, but is not standard NNEF"
    advice = "write a sample size, and name it in a comment such as `#: [N, 784]`"
    return Finding(NONSTANDARD_SYMBOL, message, site.spot(Place("shape", (axis,))), help=advice)
