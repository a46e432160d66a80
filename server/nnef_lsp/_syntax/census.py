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


def oddly_spelt_among(statements: list[Statement]) -> list[int]:
    return [index for index, each in enumerate(statements) if is_oddly_spelt(each)]


class Census(NamedTuple):
    """How often each form occurs in a document, and the indices, in order, of its special statements."""

    forms: Counter[Form]
    landmarks: list[int]
    """The headers, closing braces, versions and extensions, and text that holds only comments."""
    broken: list[int]
    commented: list[int]
    """The statements that may have a shape comment."""

    def spliced(self, first: int, stale: list[Statement], fresh: list[Statement]) -> Census:
        """The census after `fresh` has replaced `stale`, which began at the index `first`."""
        added = census_of(fresh)
        forms = self.forms.copy()
        forms.update(added.forms)
        for statement in stale:
            forms[statement.form] -= 1
            if not forms[statement.form]:
                del forms[statement.form]
        lists = zip(self[1:], added[1:], strict=True)
        return Census(forms, *(spliced_indices(old, new, first, len(stale), len(fresh)) for old, new in lists))


def spliced_indices(old: list[int], new: list[int], first: int, removed: int, added: int) -> list[int]:
    """A list of statements after some were replaced, from the index `first` on. `new` counts from there."""
    after = [index + added - removed for index in old[bisect_left(old, first + removed) :]]
    return [*old[: bisect_left(old, first)], *(first + index for index in new), *after]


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
