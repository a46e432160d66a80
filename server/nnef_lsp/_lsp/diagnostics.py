"""A model's diagnostics in the protocol's form, by the URI that they belong to."""

from __future__ import annotations

from pathlib import Path

from lsprotocol.types import DiagnosticTag

from nnef_lsp import _ops
from nnef_lsp._analysis import Analysis, Diagnostic, Related
from nnef_lsp._codes import SEVERITIES, Severity, all_codes
from nnef_lsp._codes.files import NOT_UTF8
from nnef_lsp._codes.language import UNUSED_IGNORE
from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._container import TextError
from nnef_lsp._ide.receptive_fields import known_reach_survey
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._wording import shortened

MOST_DIAGNOSTICS = 500
SOURCE = "nnef"
_SHIPPED = Path(_ops.__file__).parent
_FIRST_LINE = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}


def remark(severity: Severity, message: str) -> Json:
    """A diagnostic about a file as a whole."""
    return {"range": _FIRST_LINE, "severity": SEVERITIES.index(severity) + 1, "source": SOURCE, "message": message}


def translate(found: Diagnostic, columns: Columns, graph_uri: str, graph_columns: Columns) -> Json:
    name = found.code.name
    message = f"{found.message}\nhelp: {found.help}" if found.help else found.message
    item = remark(found.severity, message) | {"range": columns.range(found.start, found.end), "code": name}
    if name.startswith("unused-"):
        item["tags"] = [DiagnosticTag.Unnecessary.value]
    elif name.startswith("deprecated"):
        item["tags"] = [DiagnosticTag.Deprecated.value]
    if found.related:
        own_range = columns.range(found.start, found.end)
        item["relatedInformation"] = [_related(each, graph_uri, graph_columns, own_range) for each in found.related]
    return item


def _related(place: Related, graph_uri: str, graph_columns: Columns, own_range: Json) -> Json:
    start, end, message, file = place
    if file is None:
        location = {"uri": graph_uri, "range": graph_columns.range(start, end)}
    elif file.path:
        location = {
            "uri": file.path.as_uri(),
            "range": Columns(file.document, graph_columns.encoding).range(start, end),
        }
    else:
        # An editor cannot open a file inside an archive, so the message has the place and its text.
        line = file.document.position(start)[0]
        location = {"uri": graph_uri, "range": own_range}
        message = f"{file.name}:{line + 1}: {message}: {shortened(file.document.line(line).strip())}"
    return {"location": location, "message": message}


def diagnostics_of(model: OpenModel, encoding: str) -> dict[str, list[Json]]:
    """The diagnostics by URI. A closed graph gets none, but the closed `graph.quant` of an open graph gets its own."""
    # Go-to-definition opens the declarations of the operations, which are no model.
    if model.path and model.path.is_relative_to(_SHIPPED):
        return {}
    analysis = model.analysis()
    found, left_out = analysis.worst_diagnostics(MOST_DIAGNOSTICS if model.graph else None)
    survey = known_reach_survey(analysis)
    model.stream_diagnostics = survey.diagnostics if survey else ()
    found = [*found, *model.stream_diagnostics[:MOST_DIAGNOSTICS]]
    left_out += len(model.stream_diagnostics[MOST_DIAGNOSTICS:])
    if analysis.is_provisional:
        # The finding that such a comment is there to silence may be still to come.
        found = [each for each in found if each.code is not UNUSED_IGNORE]
    if model.graph is None:
        found = _of_quant_alone(analysis, found)
        found, left_out = found[:MOST_DIAGNOSTICS], max(len(found) - MOST_DIAGNOSTICS, 0)
    graph = Columns(analysis.document, encoding)
    quant = Columns(analysis.quant or analysis.document, encoding)
    in_graph = [translate(each, graph, model.uri, graph) for each in found if not each.in_quant]
    in_quant = [translate(each, quant, model.uri, graph) for each in found if each.in_quant]
    in_graph += _of_run(model, graph, in_graph)
    if model.unreadable and model.quant is None:
        code = {"code": NOT_UTF8.name} if isinstance(model.unreadable, TextError) else {}
        in_graph.append(remark("error", str(model.unreadable)) | code)
    if left_out:
        note = f"{left_out:,} more diagnostics are left out; `nnef-lsp check` lists them"
        (in_graph if model.graph else in_quant).append(remark("information", note))
    quant_uri = model.quant_uri
    if quant_uri is None:
        return {model.uri: in_graph + [_moved_to_graph(item) for item in in_quant]}
    return {model.uri: in_graph, quant_uri: in_quant} if model.graph else {quant_uri: in_quant}


def _of_quant_alone(analysis: Analysis, found: list[Diagnostic]) -> list[Diagnostic]:
    has_graph = analysis.outline.graph is not None
    return [each for each in found if each.in_quant and (has_graph or each.code is SYNTAX_ERROR)]


def _moved_to_graph(item: Json) -> Json:
    line = item["range"]["start"]["line"] + 1
    return item | {"range": _FIRST_LINE, "message": f"graph.quant, line {line}: {item['message']}"}


def run_findings(model: OpenModel) -> list[Diagnostic]:
    """Those of the last run, while they hold."""
    return [
        Diagnostic(
            all_codes()[found["code"]],
            found["severity"],
            found["message"],
            found["start"],
            found["end"],
            related=tuple(Related(*place) for place in found["related"]),
        )
        for found in model.run_report.get("diagnostics", ())[:MOST_DIAGNOSTICS]
    ]


def _of_run(model: OpenModel, columns: Columns, known: list[Json]) -> list[Json]:
    items = (translate(found, columns, model.uri, columns) for found in run_findings(model))
    return [it for it in items if not any(it["code"] == old["code"] and it["range"] == old["range"] for old in known)]
