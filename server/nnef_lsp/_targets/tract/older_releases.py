"""What the newest release of tract loads and older ones refuse, in a file of either dialect.

The analysis follows the newest release, and says nothing of these. They are looked for only when someone asks.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count
from operator import attrgetter
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT
from nnef_lsp._ops.releases import ADDED_IN, EARLIER_REGISTRY, REGISTRY_CHANGE, RELEASES, before, tract_named
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Form
from nnef_lsp._targets.profile import LocatedObstacle, Span, rejects


class Novelty(NamedTuple):
    """Something that tract has had only since some release."""

    what: str
    """The thing as the object of a sentence, such as "`copy`"."""
    release: str
    is_syntax: bool = False
    """Whether older releases cannot even parse it, and so refuse it in a fragment that nothing calls."""

    @property
    def refusal(self) -> str:
        return f"{tract_named(before(self.release))} cannot load {self.what}, which came with {self.release}"


_PLUS_IN_EXPONENT = Novelty("a `+` in the exponent of a number", "0.23", is_syntax=True)
_SUBSCRIPT = Novelty("a subscript", "0.23")


def in_older_releases(analysis: Analysis) -> Iterator[LocatedObstacle]:
    for index, place, novelty in novelties(analysis):
        yield index, place, rejects(novelty.refusal, before(novelty.release))


def in_element_types(analysis: Analysis) -> Iterator[tuple[int, Novelty]]:
    """The statements whose element types only newer releases take. The analysis finds these itself."""
    for index, finding in analysis.findings:
        if finding.code is NEEDS_NEWER_TRACT and finding.extension is None:
            yield index, Novelty("the element types of a call", RELEASES[len(finding.refused_by)])


def novelties(analysis: Analysis) -> Iterator[tuple[int, tree.Node | Span, Novelty]]:
    """Each use of a novelty, after the index of its statement and its place there.

    Statements are told apart by their forms, so that Python sees only those that have one.
    """
    document = analysis.document
    for index in document.oddly_spelt:
        for token in document.statements[index].tokens():
            if token.kind in ("number", "array") and "+" in token.text:
                yield index, (token.start, token.end), _PLUS_IN_EXPONENT
    forms = {form for form in document.census.forms if _in_form(form)}
    if not forms:
        return
    idle = analysis.idle_statements
    for index in compress(count(), map(forms.__contains__, map(attrgetter("form"), document.statements))):
        for node, novelty in _in_form(document.statements[index].form):
            if (novelty.is_syntax or index not in idle) and not _is_provided(analysis, node):
                yield index, node, novelty


@lru_cache(maxsize=4096)
def _in_form(form: Form) -> tuple[tuple[tree.Node, Novelty], ...]:
    if not isinstance(form.tree, tree.Assignment):
        return ()
    return tuple(filter(None, map(_in_node, tree.walk(form.tree.value))))


def _in_node(node: tree.Node) -> tuple[tree.Node, Novelty] | None:
    match node:
        case tree.Call() if (name := node.name.text) in ADDED_IN:
            return node.name, Novelty(f"`{name}`", ADDED_IN[name])
        case tree.Call() if (name := node.name.text) in EARLIER_REGISTRY:
            what = f"`{name}` without `extension tract_registry {EARLIER_REGISTRY[name]};`"
            return node.name, Novelty(what, REGISTRY_CHANGE)
        case tree.Binary() if (sign := node.operator.text) in ("<=", ">="):
            return node.operator, Novelty(f"the operator `{sign}`", "0.23", is_syntax=True)
        case tree.Subscript():
            return node, _SUBSCRIPT
    return None


def _is_provided(analysis: Analysis, node: tree.Node) -> bool:
    """Whether the node names an operation that the file defines itself, or whose earlier registry it declares."""
    if not isinstance(node, tree.Word):
        return False
    definitions = analysis.definitions
    return node.text in definitions.fragments or EARLIER_REGISTRY.get(node.text) in definitions.registries
