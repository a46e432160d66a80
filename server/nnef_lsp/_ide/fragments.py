"""Questions about fragments that several editor features share."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Fragment


def fragment_around(analysis: Analysis, index: int) -> Fragment | None:
    holder = None if index in analysis.body else analysis.outline.block_at(index)
    return analysis.definitions.fragments.get(holder.name) if holder else None


def has_fixed_ranks(fragment: Fragment) -> bool:
    """Whether the shapes in its body are those of its contract. If not, they are only those of its calls."""
    contract = fragment.contract
    return contract is not None and bool(contract.parameters) and contract.fixes_ranks
