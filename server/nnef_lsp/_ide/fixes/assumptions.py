"""States the condition that a statement needs as an assumption."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic, Section
from nnef_lsp._dims import Condition, Facts, show, solve, symbols_of
from nnef_lsp._ide.edits import lines_above
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft

CODES = ("conditional-shape", "unproved-shape")


def assume(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    analysis = draft.analysis
    block = analysis.outline.block_at(draft.index_of(diagnostic))
    if block is None or diagnostic.condition is None:
        return
    if block is analysis.outline.graph and analysis.may_need_more:
        return
    alone = _solved(draft, [diagnostic.condition])
    inside = [each for each in draft.with_codes(CODES) if block.header <= draft.index_of(each) <= block.last]
    conditions = [each.condition for each in inside if not each.in_quant]
    merged = _solved(draft, [each for each in conditions if each is not None]) if len(conditions) > 1 else alone
    if merged and merged != alone:
        whose = "the graph" if block is analysis.outline.graph else f"`{block.name}`"
        yield _proposal(draft, block, f"Assume all that {whose} needs: `{merged}`", merged)
    if alone:
        yield _proposal(draft, block, f"Assume `{alone}`", alone)


def _solved(draft: Draft, conditions: list[Condition]) -> str:
    keep = {name for condition in conditions for name in symbols_of(condition)}
    solved = [each.condition for each in solve(conditions, Facts(draft.analysis.dialect.least_size), keep)]
    return "" if any(isinstance(each, bool) for each in solved) else ", ".join(map(show, solved))


def _proposal(draft: Draft, block: Section, title: str, conditions: str) -> Proposal:
    return Proposal(title, [lines_above(draft.document, block.header, [f"#: assume {conditions}"])])
