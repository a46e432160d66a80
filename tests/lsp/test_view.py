"""The view that a background thread gets."""

import pytest
from pygls.exceptions import JsonRpcException

from nnef_lsp._ir.lowering import lower
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.open_model import Buffer, OpenModel
from nnef_lsp._lsp.view import View
from nnef_lsp._syntax.document import Document
from tests.lsp.models import NET

URI = "untitled:graph.nnef"


@pytest.fixture
def view():
    model, document = OpenModel(URI), Document.parse(NET)
    model.put(URI, Buffer(URI, 1, document))
    return View(URI, model, model.analysis(), False, Columns(document, "utf-16"))


def test_a_walk_ends_once_the_text_has_changed(view):
    analysis, first = view.until_outdated().analysis, view.analysis.body[0]
    assert analysis.outcome(first) == view.analysis.outcome(first)
    view.model.put(URI, Buffer(URI, 2, Document.parse(NET + "\n")))
    with pytest.raises(JsonRpcException, match="has changed"):
        analysis.outcome(first)
    assert view.analysis.outcome(first).values


def test_it_shares_the_results_and_caches_of_the_analysis(view):
    analysis = view.until_outdated().analysis
    assert analysis.gathered is view.analysis.gathered
    assert lower(analysis) is lower(view.analysis)
