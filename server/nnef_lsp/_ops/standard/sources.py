"""Operations that bring tensors into a graph, and the one that writes a variable back."""

from __future__ import annotations

import re

from nnef_lsp._codes.shapes import INVALID_ARGUMENT, INVALID_LABEL
from nnef_lsp._dims import equal, product
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.checks import check_positive, listed, match_shapes, quoted, text
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._wording import counted

_NOT_IN_A_LABEL = re.compile(r"[^A-Za-z0-9_\-./\\]")


@rule("external", traits=Traits("source", common.reads_nothing, is_input=True))
def external(call: RuleCall, shape: Dims) -> Shape | None:
    help = "for a size that varies, write a sample size and name it in a comment after the `;`, like `#: [N, 3, H, W]`"
    check_positive(call, "shape", shape, help)
    return shape


@rule("variable", traits=Traits("source", common.reads_nothing, is_variable=True))
def variable(call: RuleCall, shape: Dims, label: str | None) -> Shape | None:
    check_positive(call, "shape", shape)
    if label == "":
        call.report(Fault(INVALID_LABEL, "a label cannot be empty", Place("label")))
    elif label is not None and (character := _NOT_IN_A_LABEL.search(label)):
        shown = "a brace" if character[0] in "{}" else quoted(character[0])
        help = "use ASCII letters, digits and `_ - . / \\` only"
        call.report(Fault(INVALID_LABEL, f"a label cannot hold {shown}", Place("label"), help=help))
    return shape


@rule("constant", traits=Traits("source", common.reads_nothing, tract_lacks=True))
def constant(call: RuleCall, shape: Dims, value: tuple[Value, ...] | None) -> Shape | None:
    check_positive(call, "shape", shape)
    if shape is not None and value is not None and len(value) != 1 and not call.failed:
        volume = product(shape)
        if call.doubts(condition := equal(volume, len(value))):
            wanted = "1" if volume == 1 else f"{text(volume)}, or 1 to repeat"
            message = f"`value` has {counted(len(value), 'item')}, but the shape {listed(shape)} takes {wanted}"
            call.demand(condition, Fault(INVALID_ARGUMENT, message, Place("value")), "fit", (len(value), volume))
    return shape


@rule("update", traits=Traits("state", common.passes_on("value"), updates_variable=True, varies=True, tract_lacks=True))
def update(call: RuleCall, variable: Tensor, value: Tensor) -> Shape | None:
    return match_shapes(call, [(Place("variable"), variable.shape), (Place("value"), value.shape)])
