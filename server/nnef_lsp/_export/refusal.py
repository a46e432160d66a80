"""Why a model cannot be written."""

from __future__ import annotations


class ExportError(Exception):
    """The command cannot do its job, whatever the model says: a size is missing, or the folder cannot be written."""


class SizesMissing(ExportError):
    """Some symbols need a size. The caller knows by which option the user can give one."""

    def __init__(self, reason: str, symbols: list[str]) -> None:
        super().__init__(reason)
        self.symbols = symbols


class Refused(Exception):
    """One call has no equivalent for the target. The translation adds its place."""


class Untranslatable(Exception):
    """Some statements cannot be exported."""

    def __init__(self, reasons: list[tuple[int, str]]) -> None:
        super().__init__(reasons)
        self.reasons = reasons
        """Each with the index of its statement."""
