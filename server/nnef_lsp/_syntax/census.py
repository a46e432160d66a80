"""Lists the few statements of a document that need special care. An edit updates the lists without a full pass."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.statement import Statement

# Each alternative starts with a rare character, and looks back from there: the search is then eight times as fast.
_ODD_SPELLING = re.compile(
    r"""\\|\f|\v|E(?<=\dE)|\+(?<=[\d.][eE]\+)|]\s*\[|f(?<=inf)|u(?<=tru)e\w|false\w|"[^"\n]*'|'[^'\n]*\""""
)
_LONG_NUMBER = re.compile(r"[0-9][0-9]{9}")


def is_oddly_spelt(statement: Statement) -> bool:
    """Whether a statement may have a token, white space or two subscripts on which the readers of NNEF differ."""
    return bool(_ODD_SPELLING.search(statement.text) or _LONG_NUMBER.search(statement.text))


class Census(NamedTuple):
    """How often each form occurs in a document, and the indices, in order, of its special statements."""

    forms: Counter[Form]
    landmarks: list[int]
    """The headers, closing braces, versions and extensions, and text that holds only comments."""
    broken: list[int]
    commented: list[int]
    """The statements that may have a shape comment."""
    oddly_spelt: list[int]
    """The statements for which `is_oddly_spelt` holds."""

    def spliced(self, first: int, stale: list[Statement], fresh: list[Statement]) -> Census:
        """The census after `fresh` has replaced `stale`, which began at the index `first`."""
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
        [index for index, each in enumerate(statements) if is_oddly_spelt(each)],
    )
