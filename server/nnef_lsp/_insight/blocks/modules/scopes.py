"""Turns the scopes that identifiers show into the paths of modules.

A scope lists the modules that were being called. It leaves out a container that is only indexed, and torch_to_nnef
also puts it in lower case: `encoder___0__selfattention` is `encoder.block.0.SelfAttention`. The labels of the weights
that a scope reads have the whole path, so each scope is lined up with those.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.modules.labels import DEEPEST_PATH, ModulePath, garbled

_TRACED_INDEX = re.compile(r"_(\d+)(_\d+)?")
"""torch_to_nnef writes an index as `_0`, with a count if several containers have that index."""
_COUNT = re.compile(r"_\d+$")
_WRAPPED = ("model",)
"""torch_to_nnef makes a network with structured inputs or outputs this member of a wrapper, which no label shows."""
_PRIVATE_OPERATORS = ("convolution", "weight_norm", "shape_as_tensor", "and_", "or_", "xor_")
"""PyTorch starts these names with an underscore, so `input__convolution0` only seems to be in a module `input`."""


def traced_scope(identifier: str, identifiers: Container[str]) -> ModulePath:
    """The scope in an identifier of torch_to_nnef, which ends each module's name with two underscores."""
    checkpoint()
    *scope, local = identifier.split("__")
    is_derived = len(scope) > 0 and scope[-1][-1:].isdecimal() and "__".join(scope) in identifiers
    if is_derived or local.startswith(_PRIVATE_OPERATORS):
        scope = scope[:-1]
    return tuple(scope[:DEEPEST_PATH]) if all(scope) else ()


def has_traced_index(scope: ModulePath) -> bool:
    return any(map(_TRACED_INDEX.fullmatch, scope))


def is_wrapped(readings: Iterable[tuple[ModulePath, ModulePath]]) -> bool:
    """Whether more scopes agree with the modules of their weights once the exporter's wrapper is left out."""
    inside = [(scope, owner) for scope, owner in readings if scope[:1] == _WRAPPED]
    as_written = sum(bool(_lined_up(scope, owner)) for scope, owner in inside)
    return sum(bool(_lined_up(unwrapped(scope), owner)) for scope, owner in inside) > as_written


def unwrapped(scope: ModulePath) -> ModulePath:
    return scope[1:] if scope[:1] == _WRAPPED else scope


class ScopePaths:
    """The module of each scope of one file."""

    def __init__(self, scopes: Iterable[ModulePath], readings: Iterable[tuple[ModulePath, ModulePath]]) -> None:
        """Each of the `readings` is a scope, and the module of a weight that it reads."""
        self._paths: dict[ModulePath, ModulePath] = {}
        for scope, owner in readings:
            for end, length in enumerate(_lined_up(scope, owner), 1):
                self._paths.setdefault(_key(scope[:end]), owner[:length])
        self.is_confirmed = bool(self._paths)
        """Whether any label agrees with a scope."""
        self._paths[()] = ()
        self._containers: dict[ModulePath, set[ModulePath]] = defaultdict(set)
        """By scope, the containers in which labels show its indexed members to be."""
        for scope, path in self._paths.items():
            if scope and _TRACED_INDEX.fullmatch(scope[-1]):
                self._containers[scope[:-1]].add(path[:-1])
        self._spellings: dict[ModulePath, str] = {}
        for scope in scopes:
            for end, part in enumerate(scope, 1):
                if part != part.lower():
                    self._spellings[_key(scope[:end])] = part

    def path(self, scope: ModulePath) -> ModulePath:
        key = _key(scope)
        if key not in self._paths:
            self._paths[key] = self._unlabelled(scope)
        return self._paths[key]

    def _unlabelled(self, scope: ModulePath) -> ModulePath:
        parent, part = self.path(scope[:-1]), self._spellings.get(_key(scope), scope[-1])
        if not (index := _TRACED_INDEX.fullmatch(part)):
            return (*parent, part)
        containers = self._containers[_key(scope[:-1])]
        if len(containers) == 1 and not index[2]:
            return (*min(containers), index[1])
        return (*parent, garbled(part[1:])) if parent else ()


def _key(scope: ModulePath) -> ModulePath:
    return tuple(map(str.lower, scope))


def _lined_up(scope: ModulePath, owner: ModulePath) -> list[int]:
    """For each part of a scope, how much of the owner's path leads up to it. Empty if the two do not agree."""
    lengths, end = [], len(owner)
    for part in reversed(scope):
        index = _TRACED_INDEX.fullmatch(part)
        spellings = (index[1],) if index else (part.lower(), _COUNT.sub("", part.lower()))
        while end and owner[end - 1].lower() not in spellings:
            end -= 1
        if not end:
            return []
        lengths.append(end)
        end -= 1
    return lengths[::-1]
