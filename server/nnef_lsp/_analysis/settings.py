"""Settings, the same for the editor and the command line. A bad one gets a message and keeps its default."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from nnef_lsp._codes import all_codes
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME
from nnef_lsp._ops.releases import RELEASES
from nnef_lsp._syntax.comments import FormulaError, parse_shape

FILE_NAME = "nnef-lsp.toml"
DIALECTS = ("auto", *DIALECTS_BY_NAME)
_TARGETS_WITH_RELEASES = ("tract", *(f"tract@{release}" for release in RELEASES))
TARGETS = ("khronos", *_TARGETS_WITH_RELEASES)
LEVELS = ("off", "hint", "information", "warning", "error")
LARGEST_SIZE = 2**31 - 1


class BadSetting(NamedTuple):
    """A value that a setting cannot take. Its text is the message for it."""

    key: str
    entry: str | None
    """For a table such as `sizes`: the name of the entry that is bad."""
    complaint: str
    """Completes a sentence that starts with the name of the setting, as in `is not a diagnostic code`."""

    def __str__(self) -> str:
        name = self.key if self.entry is None else f"{self.key}.{self.entry}"
        return f"`{name}` {self.complaint}"


class Settings(NamedTuple):
    """What a user can set for the analysis of one model."""

    dialect: str = "auto"
    target: str | None = None
    sizes: Mapping[str, int] = MappingProxyType({})
    """Numbers that replace symbols."""
    shapes: Mapping[str, str] = MappingProxyType({})
    """Shapes, written as in a shape comment, that replace those of inputs."""
    levels: Mapping[str, str] = MappingProxyType({})
    hints: bool = True
    stream: str | None = None
    """The symbol that is time, for the checks of whether a model can stream."""

    @property
    def reader(self) -> str | None:
        """The target without its release."""
        return self.target and self.target.partition("@")[0]

    @property
    def minds_older_releases(self) -> bool:
        """Whether the target asks for what only older releases of tract refuse."""
        return self.target in _TARGETS_WITH_RELEASES

    @property
    def release(self) -> str | None:
        """The release of tract that the target names, if it names one."""
        return (self.target or "").partition("@")[2] or None

    def overlaid(self, raw: Mapping[str, object]) -> tuple[Settings, list[BadSetting]]:
        """These settings with a user's laid over them, and those of the user's that are bad. Tables merge by key."""
        changes: dict[str, Any] = {}
        problems: list[BadSetting] = []
        for key, value in raw.items():
            if value is None or value == "":
                continue
            if key in _ENTRY_CHECKS and isinstance(value, Mapping):
                faults = {name: _ENTRY_CHECKS[key](name, item) for name, item in value.items()}
                problems += [BadSetting(key, name, fault) for name, fault in faults.items() if fault]
                changes[key] = {**getattr(self, key), **{name: value[name] for name in faults if not faults[name]}}
            elif fault := _check(key, value):
                problems.append(BadSetting(key, None, fault))
            else:
                changes[key] = value
        return self._replace(**changes), problems


def _one_of(choices: tuple[str, ...], value: object) -> str | None:
    return None if value in choices else f"is {value!r}, but must be one of {', '.join(choices)}"


def _check(key: str, value: object) -> str | None:
    if key in _ENTRY_CHECKS:
        return f"is {value!r}, but must be a table"
    if key == "hints":
        return None if isinstance(value, bool) else f"is {value!r}, but must be true or false"
    if key == "stream":
        is_name = isinstance(value, str) and value.isidentifier()
        return None if is_name else f'is {value!r}, but must be the name of a symbol, such as "S"'
    if key in ("dialect", "target"):
        return _one_of(DIALECTS if key == "dialect" else TARGETS, value)
    return f"is not a setting; the settings are {', '.join(Settings._fields)}"


def _check_size(name: str, value: object) -> str | None:
    fits = type(value) is int and 0 <= value <= LARGEST_SIZE
    return None if fits else f"is {value!r}, but must be a whole number from 0 to {LARGEST_SIZE}"


def _check_shape(name: str, value: object) -> str | None:
    if not isinstance(value, str):
        return f'is {value!r}, but must be a string such as "[N, 3, H, W]"'
    try:
        extents = parse_shape(value)
    except FormulaError as error:
        return f"is not a shape: {error.message}"
    return "must list each axis, without `..`" if any(extent.op == ".." for extent in extents) else None


def _check_level(name: str, value: object) -> str | None:
    return _one_of(LEVELS, value) if name in all_codes() else "is not a diagnostic code"


_ENTRY_CHECKS: dict[str, Callable[[str, object], str | None]] = {
    "sizes": _check_size,
    "shapes": _check_shape,
    "levels": _check_level,
}


def settings_for(path: Path) -> tuple[Settings, list[str]]:
    """The settings of the nearest `nnef-lsp.toml` at or above a model, and a message for each that is bad."""
    path = path.absolute()
    # Unlike `Path.is_file`, this does not raise for a name that is too long or a folder that may not be entered.
    file = next(filter(os.path.isfile, (folder / FILE_NAME for folder in (path, *path.parents))), None)
    if file is None:
        return Settings(), []
    import tomllib

    try:
        raw = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        return Settings(), [f"{file} cannot be read: {error}"]
    settings, problems = Settings().overlaid(raw)
    return settings, [f"{file}: {problem}" for problem in problems]
