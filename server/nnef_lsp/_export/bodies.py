"""Writes a compound operation as the calls of its NNEF body, which stands in its shipped declaration.

The evaluator replays the body. Each call that it records goes back through the builder, and may be rewritten in turn.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from nnef_lsp._analysis import Analysis, Settings, analyse_text
from nnef_lsp._analysis.replay import Replay, Trace, TracedCall, TracedLiteral, TracedTensor
from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._ir.graph import Argument, TensorRef, argument_type
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.nested import Nested, with_tensors
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement

_PREAMBLE = "version 1.0;\nextension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;\n"


def expand_body(graph: GraphBuilder, operation: Operation, arguments: Mapping[str, Argument]) -> Argument:
    """The result of a call that has an argument for each parameter. The operation has a body, and one result."""
    values: dict[str, Value] = {}
    for parameter in operation.signature.parameters:
        argument = arguments[parameter.name]
        if parameter.type.kind == "tensor":
            # No body asks for a shape, and the builder infers those of the calls.
            values[parameter.name] = Tensor(argument_type(argument), None)
        else:
            values[parameter.name] = with_tensors(argument, TensorRef, lambda tensor: tensor.inferred)
    trace = _replayed(operation, values)
    written = {traced: arguments[name] for name, traced in trace.parameters.items() if isinstance(traced, TracedTensor)}
    for event in trace.events:
        assert not isinstance(event, TracedLiteral), "no shipped body makes a tensor of a number"
        [result] = event.results
        written[result] = _write_call(graph, event, written)
    [(_, output)] = trace.outputs
    return _as_written(output, written)


def _replayed(operation: Operation, values: Mapping[str, Value]) -> Trace:
    analysis, statement = _parsed(operation)
    [call] = Replay(analysis).in_fragment(statement, values).calls()
    assert call.body is not None
    return call.body


@cache
def _parsed(operation: Operation) -> tuple[Analysis, Statement]:
    """A file that has only the operation's fragment, and a call that passes each parameter the value of its name."""
    assert operation.definition is not None, operation
    # Bodies are standard NNEF, even those of tract's operations.
    analysis = analyse_text(_PREAMBLE + operation.definition, Settings(dialect=KHRONOS.name))
    arguments = ", ".join(f"{parameter.name} = {parameter.name}" for parameter in operation.signature.parameters)
    return analysis, Document.parse(f"result = {operation.name}({arguments});").statements[0]


def _write_call(graph: GraphBuilder, call: TracedCall, written: Mapping[TracedTensor, Argument]) -> Argument:
    """Leaves out the addition of a plain 0 and the cast of a plain number. A body cannot tell those from tensors."""
    arguments = {name: _as_written(value, written) for name, value in call.wiring.items() if value is not None}
    if call.callee.name == "add":
        return graph.add_bias(arguments["x"], arguments["y"])
    if (call.callee.name, call.generic) == ("cast", "scalar") and isinstance(arguments["input"], int):
        return float(arguments["input"])
    return graph.call_with(call.callee.name, arguments, call.generic)


def _as_written(value: Nested[TracedTensor], written: Mapping[TracedTensor, Argument]) -> Argument:
    return with_tensors(value, TracedTensor, written.__getitem__)
