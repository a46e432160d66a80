"""Codes for what tract's operations, and its reading of the standard ones, make of their arguments."""

from __future__ import annotations

from nnef_lsp._codes.code import Code


def _graph(*statements: str, fragment: str = "") -> str:
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"version 1.0;\nextension tract_registry tract_core;\n\n{fragment}graph g( x ) -> ( y )\n{{\n{body}}}\n"


_ACCUMULATE = (
    "fragment step( item: tensor<scalar>, sum: tensor<scalar> ) -> ( next: tensor<scalar> )\n"
    "{\n    next = add(sum, item);\n}\n\n"
)

MIXED_ELEMENT_TYPES = Code(
    "mixed-element-types",
    "error",
    "tract does not bring these operands to one element type, so it refuses to load or to run the model. It never "
    "converts between computed floats, integers and flags by itself, and some operations, such as `conv` and `select`, "
    "convert nothing. A whole number such as `2` has the type `tdim`: beside floats, write it with a decimal point. "
    "Otherwise convert one operand with `tract_core_cast`.",
    _graph("x = external(shape = [2, 3]);", "y = mul(x, 2);"),
)
UNSUPPORTED_ELEMENT_TYPE = Code(
    "unsupported-element-type",
    "error",
    "tract has no kernel for this operation on this element type. It often loads such a model, and then fails or "
    "aborts when it optimises or runs it. The help lists the types that it takes: convert the operand to one of them "
    "with `tract_core_cast`.",
    _graph("x = external<integer>(shape = [2, 3]);", "y = exp(x);"),
)
REFUSED_BY_TRACT = Code(
    "refused-by-tract",
    "error",
    "The standard allows this, but the file is in tract's dialect and tract does not load it. The message says what "
    "tract takes. What has a plain meaning all the same, such as an operation or a spelling that tract lacks, is a "
    "warning unless the target names a release.",
    _graph("x = external(shape = [2, 3, 4]);", "y = sum_reduce(x, axes = [2, 1]);"),
)
IGNORED_BY_TRACT = Code(
    "ignored-by-tract",
    "warning",
    "tract loads the model, but does not act on this argument as it is written, so the result is probably not the one "
    "that was meant. Shapes follow what tract does.",
    _graph("x = external(shape = [1, 4, 8]);", "y = max_pool(x, size = [1, 2, 2]);"),
)
UNDETERMINED_SYMBOL = Code(
    "undetermined-symbol",
    "warning",
    "tract learns the size of a symbol from the inputs of a run. This one is in no input's shape, or only in an extent "
    "such as `S / 2` that does not tell it, so the model loads and every run fails. That is often left over from "
    "fixing the size of an input by hand. It is an error if the target names a release. An application that sets the "
    "symbol itself can ignore it.",
    _graph("x = external(shape = [1, 3]);", "y = tract_core_broadcast(x, shape = [N, 3]);"),
)
FRAGILE_SLICE = Code(
    "fragile-slice",
    "warning",
    "Up to release 0.22, tract clamps the bounds of a `slice` to the axis and counts negative ones from its end, as "
    "the standard does. Later releases mostly take them literally, and then fail or work out a wrong extent. Bounds "
    "between 0 and the extent mean the same to all of them.",
    _graph("x = external(shape = [2, 6]);", "y = slice(x, axes = [1], begin = [2], end = [100]);"),
)
TRACED_SIZE = Code(
    "traced-size",
    "warning",
    "A symbolic axis is cut at a fixed position that it may not reach. Exporters write this for `x[3:]` when they "
    "record the length that they traced the model with: shorter inputs then fail, and longer ones silently lose their "
    "end. Write the symbol as the bound. If the fixed cut is meant, state the least length with `tract_assert`.",
    _graph("x = external(shape = [T, 8]);", "y = slice(x, axes = [0], begin = [3], end = [48]);"),
)
INVALID_EINSUM = Code(
    "invalid-einsum",
    "error",
    "The expression of an `einsum` needs one group of letters for each operand, with one letter for each of its axes. "
    "tract has no `...` for the remaining axes.",
    _graph("x = external(shape = [2, 3]);", "y = tract_core_einsum([x, x], expr = 'ij,jkl->ik', acc = 'f32');"),
)
INVALID_SCAN = Code(
    "invalid-scan",
    "error",
    "The strings of a `tract_core_scan` do not fit its body. `body` must name a fragment of the file, each parameter "
    "of that fragment needs an entry in `scan`, `full` or `state`, and `state` and `output` must name its results.",
    _graph(
        "x = external(shape = [5, 1]);",
        "y = tract_core_scan(body = 'step', scan = [('item', x, 0, 1)], full = [], state = [],",
        "                    output = [('next', 'full', 0, 1)]);",
        fragment=_ACCUMULATE,
    ),
)
