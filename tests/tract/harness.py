"""Graphs in tract's dialect, written briefly. The tensor under test is always `y`.

`a:[2, S]` declares an input, and `C_` and `X_` stand for the prefixes of the two large registries.
"""

import re

from nnef_lsp._analysis import analyse_text
from nnef_lsp._dims import show

REGISTRIES = ("tract_core", "tract_transformers", "tract_onnx", "tract_pulse", "tract_extra")

INDEXING = """
fragment bounded( index: tensor<scalar>, extent: tensor<scalar> ) -> ( position: tensor<scalar> )
{
    position = tract_core_cast(min(max(0, index + select(ge(index, 0), 0, extent)), extent), to = 'tdim');
}
fragment cut( x: tensor<scalar>, first: tensor<scalar>, stop: tensor<scalar> ) -> ( y: tensor<scalar> )
{
    n = tract_core_shape_of(x)[0];
    y = slice(x, axes = [0], begin = [bounded(first, n)], end = [bounded(stop, n)]);
}
"""


def graph(body, preamble=""):
    declaration = re.compile(r"(\w+):(\w*)(\[.*?\])")
    inputs = ", ".join(found[1] for found in declaration.finditer(body))
    body = declaration.sub(
        lambda found: f"{found[1]} = C_external(datum_type = '{found[2] or 'f32'}', shape = {found[3]});", body
    )
    body = body.replace("C_", "tract_core_").replace("X_", "tract_transformers_").replace(";", ";\n")
    registries = "".join(f"extension tract_registry {name};\n" for name in REGISTRIES)
    return f"version 1.0;\n{registries}{preamble}\ngraph g( {inputs} ) -> ( y )\n{{\n{body}\n}}\n"


def analyse(body, preamble=""):
    return analyse_text(graph(body, preamble))


def marks(analysis):
    """The errors and warnings."""
    found = analysis.diagnostics
    return [f"{each.severity} {each.code.name}" for each in found if each.severity in ("error", "warning")]


def shape(analysis, name="y"):
    extents = analysis.tensor(name).shape
    return None if extents is None else f"[{', '.join(map(show, extents))}]"


def clean(body, preamble=""):
    analysis = analyse(body, preamble)
    assert not marks(analysis), [found.message for found in analysis.diagnostics]
    return analysis
