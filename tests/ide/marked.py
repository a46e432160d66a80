"""Small NNEF texts for tests, with `$0` where the cursor is and, for a range, `$1` where it ends."""

from textwrap import dedent, indent
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Analyzer, Files, Settings
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target

KHRONOS = "version 1.0;\nextension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;\n"
TRACT = "version 1.0;\nextension tract_registry tract_core;\n"


class Marked(NamedTuple):
    analyzer: Analyzer
    analysis: Analysis
    offset: int
    end: int
    in_quant: bool

    @property
    def text(self):
        """That of the file with the mark."""
        return (self.analysis.quant if self.in_quant else self.analysis.document).text


def graph(body, above=KHRONOS, header="graph g(x) -> (y)"):
    """A whole file around the statements of a graph. `above` is the version, the extensions and any fragments."""
    statements = indent(dedent(body).strip("\n"), "    ")
    return f"{above}{header}\n{{\n{statements}\n}}\n"


def unmarked(text):
    return text.replace("$0", "").replace("$1", "")


def marked(text, quant=None, libraries=None, **settings):
    """Analyses a whole file exactly as it is written. The mark may be in `quant`; with none, the offset is 0."""
    in_quant = quant is not None and "$0" in quant
    holder = quant if in_quant else text
    offset = max(holder.find("$0"), 0)
    end = holder.replace("$0", "").find("$1") if "$1" in holder else offset
    analyzer = Analyzer(check_target)
    entries = None if quant is None else Document.parse(unmarked(quant), quant=True)
    files = Files(libraries=libraries or {})
    analysis = analyzer.analyse(Document.parse(unmarked(text)), Settings(**settings), entries, files)
    return Marked(analyzer, analysis, offset, end, in_quant)
