"""Runs small NNEF texts whose comments say what to expect.

`# error: [code]` (or another level) expects that diagnostic on its line, and `# shape: [N, 3]` the shape of the first
name assigned there. A diagnostic that nobody expects is a failure too.
"""

import re

from nnef_lsp._analysis import Settings, analyse_text
from nnef_lsp._dims import show, show_shape
from nnef_lsp._targets import check_target

OPENINGS = {
    "flat": "version 1.0;",
    "nnef": "version 1.0; extension KHR_enable_fragment_definitions; extension KHR_enable_operator_expressions;",
    "tract": "version 1.0; extension tract_registry tract_core;",
}


def whole_file(text, kind="nnef"):
    """Puts a version above a text, and a graph around its assignments."""
    if kind == "file":
        return text
    if re.search(r"^graph ", text, re.MULTILINE):
        return f"{OPENINGS[kind]}\n{text}"
    inputs = ", ".join(dict.fromkeys(re.findall(r"^(\w+) = (?:tract_core_)?external", text, re.MULTILINE)))
    lines = text.split("\n")
    first = next(at for at, line in enumerate(lines) if re.match(r"[\w\[][\w\], ]* = ", line))
    return "\n".join([OPENINGS[kind], *lines[:first], f"graph g( {inputs} ) -> ( y )", "{", *lines[first:], "}", ""])


def analysed(text, kind="nnef", quant=None, **settings):
    return analyse_text(whole_file(text, kind), Settings(**settings), quant, target_check=check_target)


def findings(analysis):
    return [(each.severity, each.code.name) for each in analysis.diagnostics]


def requires(analysis):
    return [show(each.condition) for each in analysis.requires]


def check(text, kind="nnef", **settings):
    analysis = analysed(text, kind, **settings)
    document = analysis.document
    lines = document.text.split("\n")
    marks = r"\b(error|warning|information|hint): \[([\w-]+)\]"
    expected = sorted((line.strip(), *mark) for line in lines for mark in re.findall(marks, line))
    wanted = {code for _, _, code in expected}
    found = sorted(
        (lines[document.position(each.start)[0]].strip(), each.severity, each.code.name)
        for each in analysis.diagnostics
        # Small texts seldom use all that they define.
        if not each.code.name.startswith("unused-") or wanted & {"unused-tensor", "unused-fragment", each.code.name}
        if each.code.name != "tract-dialect" or "tract-dialect" in wanted
    )
    assert found == expected, [each.message for each in analysis.diagnostics]
    for line in lines:
        if shape := re.search(r"# shape: (\[.*\]|unknown)", line):
            name = re.search(r"(\w+)[\w\], ]* = ", line)[1]
            assert show_shape(analysis.tensor(name).shape) == shape[1], line
    if accepted := re.search(r"# requires: (.*)", text):
        assert sorted(requires(analysis)) == sorted(accepted[1].split(", ") if accepted[1] != "nothing" else [])
    return analysis
