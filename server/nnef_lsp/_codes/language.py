"""Faults against the rules of the language: names, calls, types and compile-time expressions."""

from nnef_lsp._codes.code import Code

_INPUT = "x = external(shape = [2, 3]);\n"


def _file(fragment: str = "", body: str = "y = relu(x);") -> str:
    extensions = "extension KHR_enable_fragment_definitions;\nextension KHR_enable_operator_expressions;"
    return f"version 1.0;\n{extensions}\n\n{fragment}graph net( x ) -> ( y )\n{{\n    {_INPUT}    {body}\n}}\n"


def _tract(extension: str, body: str) -> str:
    lines = f"version 1.0;\nextension tract_symbol S;\n{extension}\ngraph net( x ) -> ( y )\n{{\n"
    return f"{lines}    x = external(shape = [S, 3]);\n    {body}\n}}\n"


def _fragment(parameters: str, body: str) -> str:
    return f"fragment f( {parameters} ) -> ( b: tensor<scalar> )\n{{\n    {body}\n}}\n\n"


INVALID_DOCUMENT = Code(
    "invalid-document",
    "error",
    "A file is a `version`, its extensions, its fragments and one graph. Only a library, which is fragments alone, "
    "does without the version and the graph.",
    "version 1.0;\n",
)
MISSING_EXTENSION = Code(
    "missing-extension",
    "error",
    "Fragments need `extension KHR_enable_fragment_definitions;`. Operators, nested calls and any right side but a "
    "single call need `extension KHR_enable_operator_expressions;`. The first use is reported.",
    _INPUT + "y = x * 2.0;",
)
UNKNOWN_EXTENSION = Code(
    "unknown-extension",
    "warning",
    "The extension, registry or version is none that we know, so what it changes is not checked. The Khronos parser "
    "refuses such a file.",
    "version 1.0;\nextension KHR_enable_operators;\n\ngraph net( x ) -> ( y )\n{\n    "
    + _INPUT
    + "    y = relu(x);\n}\n",
)
MISSING_REGISTRY = Code(
    "missing-registry",
    "error",
    "tract knows an operation only after the `extension tract_registry` line of its registry. The first is reported.",
    _tract("", "y = tract_core_erf(x);"),
)
UNDEFINED_NAME = Code(
    "undefined-name",
    "error",
    "A name has to be assigned above the statement that reads it, in the same body. In the bounds of a `slice`, tract "
    "takes an unbound name for a new symbol, so there it is a warning.",
    _INPUT + "y = add(x, offset);",
)
INVALID_NAME = Code(
    "invalid-name",
    "error",
    'A keyword cannot be a name in standard NNEF, and `i"..."` is tract\'s own spelling.',
    _INPUT + "tensor = relu(x);\ny = neg(x);",
)
DUPLICATE_NAME = Code(
    "duplicate-name",
    "error",
    "A tensor is assigned once, a fragment is defined once, and the parameters and results of one have distinct names.",
    _INPUT + "y = relu(x);\ny = neg(x);",
)
REASSIGNED_NAME = Code(
    "reassigned-name",
    "warning",
    "tract lets a name be assigned again, and later readers get the new value. Exporters repeat identical statements, "
    "which is harmless, and so is an update such as `x = relu(x)`. Any other new value usually means that two tensors "
    "were given one name by accident.",
    _tract("", "y = relu(x);\n    y = neg(x);"),
)
UNASSIGNED_RESULT = Code(
    "unassigned-result",
    "error",
    "Each result of a graph or fragment has to be assigned in its body.",
    _INPUT + "z = relu(x);",
)
INPUT_MISMATCH = Code(
    "input-mismatch",
    "error",
    "The inputs in the graph's header are exactly the tensors that `external` defines, each in a statement of its own.",
    _INPUT + "z = external(shape = [2, 3]);\ny = add(x, z);",
)
UNKNOWN_OPERATION = Code(
    "unknown-operation",
    "error",
    "No standard operation and no fragment has this name. An unknown `tract_*` name is a warning, since tract keeps "
    "gaining operations; the shape of its result is unknown.",
    _INPUT + "y = rleu(x);",
)
MISPLACED_OPERATION = Code(
    "misplaced-operation",
    "error",
    "`external`, `variable` and `update` belong to the graph and not to a fragment. Only a call that gives one tensor "
    "can be nested in an expression.",
    _file(_fragment("a: tensor<scalar>", "b = a + variable(shape = [1], label = 'w');"), "y = f(x);"),
)
MISSING_ARGUMENT = Code(
    "missing-argument", "error", "Each parameter without a default needs an argument.", _INPUT + "y = leaky_relu(x);"
)
UNKNOWN_ARGUMENT = Code(
    "unknown-argument",
    "error",
    "The operation has no parameter of this name or at this position. tract ignores such an argument, so in its "
    "dialect this is a warning.",
    _INPUT + "y = softmax(x, axis = [1]);",
)
DUPLICATE_ARGUMENT = Code(
    "duplicate-argument",
    "error",
    "A parameter takes one argument. tract uses the first, so in its dialect this is a warning.",
    _INPUT + "y = softmax(x, axes = [1], axes = [0]);",
)
UNNAMED_ARGUMENT = Code(
    "unnamed-argument",
    "error",
    "Only tensors are passed by position, and they come before all named arguments.",
    _INPUT + "y = reshape(x, [6]);",
)
TYPE_MISMATCH = Code(
    "type-mismatch",
    "error",
    "The value's type is not the one that its place needs. A number stands for a tensor of its own type, but an "
    "integer never becomes a scalar: write `2.0` for `2`.",
    _INPUT + "y = mul(x, 2);",
)
UNKNOWN_GENERIC_TYPE = Code(
    "unknown-generic-type",
    "error",
    "The type that `?` stands for is written after the operation's name, or is its default, or follows from the "
    "arguments. Here none of these gives one type.",
    _INPUT + "y = cast(x);",
)
INVALID_ASSIGNMENT = Code(
    "invalid-assignment",
    "error",
    "The left side has to mirror the right: `a, b` for several results and `[a, b]` for an array, with a name for each "
    "item. In the graph, each name is one tensor.",
    _INPUT + "y = moments(x, axes = [1]);",
)
INVALID_DECLARATION = Code(
    "invalid-declaration",
    "error",
    "A fragment lists its tensors before its attributes, returns tensors, has literal defaults, and is marked `<?>` "
    "exactly when it uses `?`.",
    _file(_fragment("k: scalar, a: tensor<scalar>", "b = a * k;")),
)
INVALID_EXPRESSION = Code(
    "invalid-expression",
    "error",
    "A compile-time expression has no value: an index is out of range, a divisor is zero, iterated arrays differ in "
    "length, or a fragment calls itself without end.",
    _file(body="y = tile(x, repeats = [1, 4 / 0]);"),
)
INVALID_UPDATE = Code(
    "invalid-update",
    "error",
    "`update` takes a tensor that `variable` defines, and each variable is updated at most once.",
    _INPUT + "y = update(x, x);",
)
LABEL_CLASH = Code(
    "label-clash",
    "error",
    "Variables with one label share their data, so they need one shape. Labels that differ only in case are the same.",
    _INPUT
    + "a = variable(shape = [2, 3], label = 'w');\nb = variable(shape = [2, 1], label = 'W');\ny = clamp(x, a, b);",
)
INVALID_QUANTIZATION = Code(
    "invalid-quantization",
    "error",
    "An entry of `graph.quant` names a tensor of the graph by its identifier, once, and gives each parameter of the "
    "algorithm but the first a named, constant argument that broadcasts over that tensor.",
    _INPUT + "y = relu(x);",
    (("graph.quant", '"z": logarithmic_quantize(max = 1.0, bits = 8);\n'),),
)
TRACT_DIALECT = Code(
    "tract-dialect",
    "information",
    "Nothing marks the file as tract's, so it is read as standard NNEF, but it is clean in tract's dialect. If it is "
    "meant for tract, set the dialect or add `extension tract_registry tract_core;`.",
    _INPUT + "y = recip(x);",
)
UNUSED_TENSOR = Code(
    "unused-tensor",
    "hint",
    "No statement reads the tensor, and it is no result. Of a dead chain, only the end is reported.",
    _INPUT + "t = neg(x);\ny = exp(x);",
)
UNUSED_PARAMETER = Code(
    "unused-parameter",
    "hint",
    "The body never reads the parameter.",
    _file(_fragment("a: tensor<scalar>, k: scalar", "b = relu(a);"), "y = f(x, k = 1.0);"),
)
UNUSED_FRAGMENT = Code(
    "unused-fragment",
    "hint",
    "Nothing calls the fragment. The fragments of a library are not reported.",
    _file(_fragment("a: tensor<scalar>", "b = relu(a);")),
)
UNUSED_IGNORE = Code(
    "unused-ignore",
    "hint",
    "The `#: ignore` comment names a code that its statement does not draw, or no code at all.",
    _INPUT + "y = relu(x);  #: ignore unused-tensor",
)
