"""What the fixed words of the language mean, in Markdown. Operations are documented where they are declared."""

from __future__ import annotations

from nnef_lsp._analysis import Fragment
from nnef_lsp._ide.markdown import prose
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._ops.registry import Operation, lookup, operation_names

TYPES = {
    "scalar": "A real number. Its literals have a point or an exponent: `1.0`.",
    "integer": "A whole number. Its literals have no point: `1`.",
    "logical": "`true` or `false`.",
    "string": "Text in single or double quotes.",
    "tensor": "An array of any rank whose items are known only when the model runs. `tensor<>` takes any item type.",
    "extent": "A size that the graph takes as a parameter. This is not standard NNEF.",
}
EXTENSIONS = {
    "KHR_enable_fragment_definitions": "Lets the file define operations of its own, as fragments.",
    "KHR_enable_operator_expressions": "Allows operators, nested calls, subscripts, `if` and comprehensions.",
    "tract_registry": "Makes one group of tract's operations callable.",
    "tract_symbol": "Declares one symbol: a size that tract learns when the model runs.",
    "tract_assert": "States a fact about symbols, such as `S >= 1`. With `name:` before it, it holds in one scenario.",
}
BUILTINS = {
    "length_of": "The number of items in an array, or of characters in a string.",
    "range_of": "The indices of an array or a string: `[0, 1, ...]`.",
    "shape_of": "The extents of a tensor, as an array of integers. The standard deprecates it.",
    "integer": "Converts a value that is known before the model runs to an integer, rounding down.",
    "scalar": "Converts a value that is known before the model runs to a scalar.",
    "logical": "Converts a value that is known before the model runs: only zero and the empty string are `false`.",
    "string": "The text of a value that is known before the model runs.",
}
DIRECTIVES = {
    "assume": "Facts about sizes that the graph or fragment may rely on, such as `H % 16 == 0`.",
    "ignore": "Silences diagnostic codes on this statement, or in the whole file if it stands above `version`.",
}


def operations_by_registry() -> dict[str, list[str]]:
    """The names of the operations that each of tract's registries makes callable."""
    found: dict[str, list[str]] = {}
    for name in operation_names(TRACT.name):
        operation = lookup(name, TRACT.name)
        if operation and operation.registry:
            found.setdefault(operation.registry, []).append(name)
    return found


def documented(callee: Fragment | Operation, doc: str) -> str:
    """Documentation as Markdown. That of a shipped operation already is, and a user's comment gets escaped."""
    return doc if isinstance(callee, Operation) else prose(doc)
