"""Faults of symbols, shape comments, assumptions and contracts."""

from nnef_lsp._codes.code import Code

_INPUT = "x = external(shape = [1, 8]);  #: [N, L]\n"

CONDITIONAL_SHAPE = Code(
    "conditional-shape",
    "warning",
    "The statement fits some input sizes and not others. The message gives the condition and a size that fails. From "
    "here on the condition is assumed, and it joins the sizes that the graph accepts. If it is intended, state it with "
    "`#: assume`. Where tract refuses to load what it cannot prove, this is an error in its dialect, and the cure is "
    "to write the condition into the input's shape, as in `8*H`.",
    _INPUT + "y = reshape(x, shape = [0, -1, 2]);",
)
UNPROVED_SHAPE = Code(
    "unproved-shape",
    "information",
    "Whether the statement fits could not be decided within the prover's work limit. That is no fault of the graph. "
    "The condition is assumed, and joins the sizes that the graph accepts.",
    "x = external(shape = [0]);  #: [a**3 + b**3]\ny = relu(x);  #: [c**3]\n#: assume c >= 1",
)
SHAPE_ASSERTION = Code(
    "shape-assertion",
    "error",
    "A shape comment after a statement asserts the shape of its result, and the result has another.",
    _INPUT + "y = transpose(x, axes = [1, 0]);  #: [N, 2*N]",
)
BROKEN_CONTRACT = Code(
    "broken-contract",
    "error",
    "The shape comments above a fragment are its contract. Either a call does not meet them, or the body does not "
    "give the shapes that they promise.",
    "version 1.0;\nextension KHR_enable_fragment_definitions;\n\n#: a: [N, C]\n#: assume C % 2 == 0\n#: b: [N, C / 2]\n"
    "fragment glu( a: tensor<scalar> ) -> ( b: tensor<scalar> );\n\n"
    "graph net( x ) -> ( y )\n{\n    x = external(shape = [1, 7]);\n    y = glu(x);\n}\n",
)
INVALID_COMMENT = Code(
    "invalid-comment",
    "error",
    "A comment that starts with `#:` is a shape, an assumption or an `ignore`. This one cannot be read, or stands "
    "where it has no meaning.",
    _INPUT + "y = relu(x);  #: [N, L +]",
)
CONTRADICTION = Code(
    "contradiction",
    "error",
    "No size meets all the assumptions, or the sizes given break one.",
    "#: assume L % 4 == 0, L % 2 == 1\n" + _INPUT + "y = relu(x);",
)
SAMPLE_MISMATCH = Code(
    "sample-mismatch",
    "error",
    "The numbers in a declaring statement are the sizes that other tools read, so they have to fit its shape comment "
    "and the assumptions.",
    "x = external(shape = [1, 7]);  #: [N, 2*k]\ny = relu(x);",
)
NONSTANDARD_SYMBOL = Code(
    "nonstandard-symbol",
    "information",
    "An extent of 0 in `external`, and a typed graph parameter, are read as symbols here but are not standard NNEF. A "
    "shape comment says the same and keeps the file standard.",
    "x = external(shape = [0, 8]);\ny = relu(x);",
)
INVALID_ASSERTION = Code(
    "invalid-assertion",
    "error",
    "The text of a `tract_assert` or `tract_symbol` is not one that tract reads as intended.",
    "version 1.0;\nextension tract_symbol S;\nextension tract_assert S % 2 == 0;\n\n"
    "graph net( x ) -> ( y )\n{\n    x = external(shape = [S]);\n    y = relu(x);\n}\n",
)
UNUSED_ASSERTION = Code(
    "unused-assertion",
    "warning",
    "A `tract_assert` or an `#: assume` names a symbol that no shape uses, so it bounds nothing. The symbol was "
    "probably misspelt or renamed.",
    "version 1.0;\nextension tract_symbol S;\nextension tract_assert T <= 512;\n\n"
    "graph net( x ) -> ( y )\n{\n    x = external(shape = [S]);\n    y = relu(x);\n}\n",
)
