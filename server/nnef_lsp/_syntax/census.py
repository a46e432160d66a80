"""The few statements of a document that stand out. It is carried across edits, so that none has to look at them all."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.statement import Statement


class Census(NamedTuple):
    """The lists hold indices of statements, in order."""

    forms: Counter[Form]
    landmarks: list[int]
    """Those that look like something else than an assignment."""
    broken: list[int]
    commented: list[int]
    """Those that may have a shape comment."""

    def spliced(self, first: int, stale: list[Statement], fresh: list[Statement]) -> Census:
        """After `fresh` has replaced `stale`, which began at the index `first`."""
        added, end, growth = census_of(fresh), first + len(stale), len(fresh) - len(stale)

        def splice(old: list[int], new: list[int]) -> list[int]:
            after = [index + growth for index in old[bisect_left(old, end) :]]
            return [*old[: bisect_left(old, first)], *(first + index for index in new), *after]

        forms = self.forms.copy()
        forms.update(added.forms)
        for statement in stale:
            forms[statement.form] -= 1
            if not forms[statement.form]:
                del forms[statement.form]
        return Census(forms, *map(splice, self[1:], added[1:]))


def census_of(statements: list[Statement]) -> Census:
    forms = Counter([statement.form for statement in statements])
    landmarks = {form for form in forms if form.guess not in ("assignment", "")}
    found = [
        (index, each)
        for index, each in enumerate(statements)
        if "#:" in each.text or each.form in landmarks or each.problem
    ]
    return Census(
        forms,
        [index for index, each in found if each.form in landmarks],
        [index for index, each in found if each.problem],
        [index for index, each in found if "#:" in each.text],
    )
