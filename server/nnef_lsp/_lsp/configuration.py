"""The settings that come from the client. They override those of `nnef-lsp.toml`."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis import Settings

SECTION = "nnef"
_NOT_SETTINGS = ("status", "server", "trace", "python", "run")
"""Keys that travel with the settings, but are about the client, or are not for `nnef-lsp.toml` to give."""


def section_of(sent: object) -> dict[str, object]:
    """Our settings. A client sends either these alone, or all its settings with our section among them."""
    if not isinstance(sent, Mapping):
        return {}
    section = sent.get(SECTION, sent)
    return dict(section) if isinstance(section, Mapping) else {}


class ClientSettings:
    """The settings that the client sent at initialisation, overridden by those that it sent last."""

    def __init__(self, initialization_options: object = None) -> None:
        self._initial = section_of(initialization_options)
        self._latest: dict[str, object] = {}
        self.wants_status = isinstance(initialization_options, Mapping) and initialization_options.get("status") is True

    @staticmethod
    def is_among(sent: object) -> bool:
        """Whether a notification of a change holds our settings. It may hold those of other tools, or nothing."""
        return isinstance(sent, Mapping) and any(key in sent for key in (SECTION, *Settings._fields))

    def replace(self, sent: object) -> None:
        self._latest = section_of(sent)

    @property
    def python(self) -> object:
        """The Python that has the other runtime. Only the client says, since a file beside a model must not."""
        return {**self._initial, **self._latest}.get("python")

    @property
    def values(self) -> dict[str, object]:
        merged = {**self._initial, **self._latest}
        # Lua has one kind of table, so an empty one arrives as a list.
        return {key: value for key, value in merged.items() if key not in _NOT_SETTINGS and value != []}
