"""The form in which a target lists the calls that it refuses or misreads."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from nnef_lsp._ops.traits import Family
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.profile import Obstacle

Judge: TypeAlias = Callable[[JudgedCall], Obstacle | None]


class CallList:
    """Holds at most one judge for an operation. A judge for its name comes before that for its family."""

    def __init__(self) -> None:
        self._by_name: dict[str, Judge] = {}
        self._by_family: dict[Family | None, Judge] = {}

    def judges(self, *names: str, families: tuple[Family, ...] = ()) -> Callable[[Judge], Judge]:
        def register(judge: Judge) -> Judge:
            self._by_name.update(dict.fromkeys(names, judge))
            self._by_family.update(dict.fromkeys(families, judge))
            return judge

        return register

    def obstacle(self, call: JudgedCall) -> Obstacle | None:
        """A call of which something is unknown is not judged."""
        judge = self._by_name.get(call.name) or self._by_family.get(call.operation.traits.family)
        return judge(call) if judge and call.is_known else None
