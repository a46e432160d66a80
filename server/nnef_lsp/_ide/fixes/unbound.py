"""Declares the unbound names in an input's shape as symbols, in either dialect's way."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nnef_lsp._analysis import Diagnostic, extent_of
from nnef_lsp._dims import Dim, evaluate, symbol
from nnef_lsp._ide.arguments import input_shape_node
from nnef_lsp._ide.cursor import Resolver
from nnef_lsp._ide.edits import Edit, node_span, trailing_comment
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import add_extensions
from nnef_lsp._syntax.comments import FormulaError, parse_shape
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.tree import Array


def declare_symbols(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Declares the unbound names of all inputs at once, so that a symbol has one sample size in all of them."""
    analysis = draft.analysis
    if analysis.dialect.has_symbols_in_code or diagnostic.in_quant:
        return
    resolver, statements = Resolver(analysis), analysis.document.statements
    if input_shape_node(analysis, draft.index_of(diagnostic)) is None:
        return
    makes_input = analysis.definitions.makes_input
    inputs = [index for index in analysis.body if any(map(makes_input, statements[index].form.calls))]
    unbound = {index: found for index in inputs if (found := _unbound_names(resolver, index))}
    names = list(dict.fromkeys(name for each in unbound.values() for name in each))
    listed = ", ".join(f"`{name}`" for name in names)
    if not names:
        return
    if edits := _in_comments(draft, list(unbound)):
        yield Proposal(f"Declare {listed} in a shape comment, as standard NNEF", edits)
    if analysis.settings.dialect == "auto":
        edit = add_extensions(analysis, [f"tract_symbol {name}" for name in names])
        yield Proposal(f"Declare {listed} with `extension tract_symbol`, for tract", [edit])


def _unbound_names(resolver: Resolver, index: int) -> list[str]:
    read = [each for each in resolver.names_in(index) if each.kind in ("unknown", "symbol") and each.written == "code"]
    return [each.name for each in read if each.name not in resolver.analysis.definitions.symbols]


def _in_comments(draft: Draft, inputs: list[int]) -> list[Edit]:
    document = draft.document
    comments, formulas = [], {}
    for index in inputs:
        node = input_shape_node(draft.analysis, index)
        if not isinstance(node, Array):
            return []
        spans = [node_span(document, index, item) for item in node.items]
        shape = f"[{', '.join(' '.join(document.text[start:end].split()) for start, end in spans)}]"
        try:
            pairs = list(zip(spans, parse_shape(shape), strict=True))
            formulas.update({span: extent_of(formula, symbol) for span, formula in pairs if names_in(formula)})
        except FormulaError:
            return []
        comments.append(trailing_comment(document, index, f"#: {shape}"))

    def with_extents(number: Callable[[Dim], int | None]) -> list[Edit]:
        return [*comments, *(Edit(*span, str(number(formula) or 0)) for span, formula in formulas.items())]

    # An extent of 0 gives no sample size, so this first trial shows which sizes the graph accepts.
    open_sized = draft.edited(with_extents(lambda _: 0)).analysis
    samples = open_sized.accepted.example(open_sized.symbols, open_sized.samples)
    return with_extents(lambda formula: evaluate(formula, samples)) if samples else []
