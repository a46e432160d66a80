"""Checks `graph.quant` against its graph."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis.diagnostics import Finding, has_error
from nnef_lsp._analysis.evaluate.coercion import as_tract_tensor
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.expressions import MOST_WORK
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.operators import Invalid, LimitExceeded
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.call_types import TypeChecker
from nnef_lsp._analysis.static.tract.findings import gap_finding
from nnef_lsp._analysis.static.tract.quant import quant_gap
from nnef_lsp._codes.language import INVALID_QUANTIZATION
from nnef_lsp._dims import Poly, equal, show_shape
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Argument, Call, Expression, Name, QuantEntry, Type


class _EntryChecker(TypeChecker):
    """The type rules for an entry, whose call leaves out the tensor itself and has only constants as arguments."""

    implied = 1

    def undefined(self, name: Name) -> Type:
        message = "an argument here is a constant, so it cannot name `{0}`"
        return self.fail(Finding(INVALID_QUANTIZATION, message, name, (name,)))

    def infer_call(self, call: Call, is_nested: bool) -> Type:
        if not is_nested:
            return super().infer_call(call, is_nested)
        message = f"an argument here is a constant, so it cannot call `{call.name.text}`"
        return self.fail(Finding(INVALID_QUANTIZATION, message, call.name))

    def check_argument(
        self, argument: Argument, actual: Type, parameter: Parameter, generic: Type, signature: Signature
    ) -> None:
        # Only here does an array stand for a tensor.
        while parameter.type.kind == "tensor" and actual.kind == "array":
            actual = actual.items[0]
        super().check_argument(argument, actual, parameter, generic, signature)


def check_entry(evaluator: Evaluator, statement: Statement, value: Value | None, is_label: bool) -> tuple[Finding, ...]:
    """The findings of one entry of `graph.quant`.

    `value` is that of the tensor that the entry names, or None if the graph has no such tensor. In that case,
    `is_label` says whether the name is the label of a variable.
    """
    entry, definitions = statement.form.tree, evaluator.definitions
    assert isinstance(entry, QuantEntry)
    is_strict = definitions.dialect.checks_statically
    if value is None:
        advice = "an entry names a variable by its identifier, not by its label" if is_label else ""
        message = "the graph has no tensor {0}" + ("" if is_strict else ", so tract ignores this entry")
        finding = Finding(INVALID_QUANTIZATION, message, entry.tensor, (entry.tensor,), help=advice)
        return (finding,) if is_strict else (finding._replace(severity="warning"), *_refusals(statement, False))
    checker = _EntryChecker(definitions, statement, {}, None)
    if not is_strict:
        if definitions.callee(entry.call.name.text):
            return _refusals(statement, True)
        checker.resolve(entry.call)
        return tuple(checker.findings)
    checker.infer_call(entry.call, is_nested=False)
    checker.findings += _spelling_faults(entry)
    if not checker.is_sound:
        return tuple(checker.findings)
    frame = Frame(statement, {})
    try:
        _apply(evaluator, entry, value if isinstance(value, Tensor) else UNKNOWN_TENSOR, frame)
    except (Invalid, LimitExceeded, RecursionError) as error:
        frame.findings.append(Finding(INVALID_QUANTIZATION, str(error), entry.call))
    return (*checker.findings, *frame.findings)


def _refusals(statement: Statement, names_a_tensor: bool) -> tuple[Finding, ...]:
    gap = quant_gap(statement, names_a_tensor)
    return (gap_finding(gap),) if gap else ()


def _spelling_faults(entry: QuantEntry) -> Iterator[Finding]:
    if isinstance(entry.tensor, Name):
        yield Finding(INVALID_QUANTIZATION, "the tensor's name has to be in plain quotes", entry.tensor)
    for before, after in zip(entry.call.arguments, entry.call.arguments[1:], strict=False):
        if before.last + 1 == after.first:
            yield Finding(INVALID_QUANTIZATION, "expected a `,` before this argument", after)


def _apply(evaluator: Evaluator, entry: QuantEntry, tensor: Tensor, frame: Frame) -> None:
    callee = evaluator.definitions.callee(entry.call.name.text)
    assert callee is not None
    signature = callee.signature
    if not signature.parameters or signature.parameters[0].type.kind != "tensor":
        raise Invalid(f"`{callee.name}` does not take a tensor first, so it cannot quantize one")
    evaluator.work_left = MOST_WORK // 100
    nodes = bind(entry.call, callee, evaluator.definitions.dialect, 1).values
    arguments: list[Value | None] = [tensor]
    for parameter, node in zip(signature.parameters[1:], nodes[1:], strict=True):
        value = parameter.default if node is None else evaluator.evaluate(node, frame)
        if node and parameter.type.kind == "tensor" and isinstance(value, tuple):
            value = _constant(value, node, tensor, frame)
        arguments.append(value)
    if not has_error(frame.findings):
        evaluator.invoke(callee, arguments, None, CallSite(entry.call, signature, nodes), frame)


def _constant(value: tuple[Value, ...], node: Expression, tensor: Tensor, frame: Frame) -> Tensor:
    try:
        constant = as_tract_tensor(value)
    except Invalid as error:
        frame.findings.append(Finding(INVALID_QUANTIZATION, str(error), node))
        return UNKNOWN_TENSOR
    extents = zip(constant.shape or (), tensor.shape or (), strict=False)
    if any(1 not in (mine, its) and not isinstance(its, Poly) and equal(mine, its) is False for mine, its in extents):
        message = (
            f"this has the shape {show_shape(constant.shape)}, which does not broadcast over {show_shape(tensor.shape)}"
        )
        frame.findings.append(Finding(INVALID_QUANTIZATION, message, node, help="shapes line up from their first axis"))
    return Tensor(constant.type, constant.shape)
