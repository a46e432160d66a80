"""Finds a shipped operation by name, and applies it.

A family of operations is a file of declarations, `standard/<family>.nnef`, beside the module of its rules. In such a
file each declaration starts a line, and the comments above it and after its parameters are its documentation:

- a paragraph that starts with `Deprecated:` says what to use instead, and so does one that starts with `Obsolete:`,
  which marks an operation that its dialect no longer has;
- the quoted strings after `one of` in the comment of a string parameter are all that it allows;
- a parameter whose comment starts with `Optional` may be left out, though it has no default;
- `extension tract_registry R;` names the registry of the declarations below it, and `tract_nnef` is always on.

A compound operation has a body in standard NNEF, which ends with a `}` at the start of a line. Only the export reads
it. Shapes always come from the rule.

In tract's dialect the declarations of `tract/*.nnef` come first, and so do the rules that any module there registers
with `tract_rule`. Either may replace its standard counterpart alone.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module
from operator import call as invoke
from typing import TYPE_CHECKING

from nnef_lsp._dims import UNKNOWN, TooComplex
from nnef_lsp._ops.conforming import Conformer, conformer
from nnef_lsp._ops.context import RULES, Registration, Rule, RuleCall
from nnef_lsp._ops.declarations import shipped_signature
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME, Dialect
from nnef_lsp._ops.effect import Effect, Host
from nnef_lsp._ops.forgetting import as_loaded
from nnef_lsp._ops.results import Result, without_dtype
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Conformed, Tensor
from nnef_lsp._syntax.tree import Group

if TYPE_CHECKING:
    from nnef_lsp._ops.taking import TypeCheck

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_ENTRY = re.compile(r"\n(?:fragment (\w+)|extension tract_registry (\w+);)")
_HEADER = re.compile(r"(?>[^#;{]++|#.*+)*+([;{]).*")
_DEPRECATION = re.compile(r"^(?:Deprecated|(?P<obsolete>Obsolete)): (?P<advice>.*?)\.?$", re.MULTILINE)


class Operation:
    """A shipped operation in one dialect. Its declaration is parsed, and its rule loaded, on first use."""

    def __init__(self, name: str, dialect: Dialect, source: tuple[str, int], registry: str | None) -> None:
        self.name = name
        self.dialect = dialect
        self.source = source
        """The file that declares it, and the offset of its name there."""
        self.registry = registry
        """The registry that tract needs for it."""

    def __repr__(self) -> str:
        return f"Operation({self.name!r}, {self.dialect.name!r})"

    @cached_property
    def signature(self) -> Signature:
        path, offset = self.source
        text = _read(path)
        start = text.rfind("\n", 0, offset) + 1
        while start and text[above := text.rfind("\n", 0, start - 1) + 1] == "#":
            start = above
        return shipped_signature(text[start : self._header.end()] + "\n")

    @property
    def definition(self) -> str | None:
        """The text of a compound operation as a fragment with a body. None if it is only declared."""
        header = self._header
        if header[1] != "{":
            return None
        end = header.string.index("\n}", header.end())
        return f"fragment {header.string[header.start() : end]}\n}}\n"

    @property
    def _header(self) -> re.Match[str]:
        """From its name to the `;` or the `{` after its results."""
        path, offset = self.source
        header = _HEADER.match(_read(path), offset)
        assert header is not None
        return header

    @cached_property
    def deprecated(self) -> str | None:
        """What to use instead."""
        found = _DEPRECATION.search(self.signature.doc)
        return found["advice"] if found else None

    @cached_property
    def is_obsolete(self) -> bool:
        """Whether it is not merely deprecated: current releases no longer load it."""
        found = _DEPRECATION.search(self.signature.doc)
        return bool(found and found["obsolete"])

    @cached_property
    def positional(self) -> bool:
        """Whether the names of its arguments are ignored."""
        return self._registration.positional

    @cached_property
    def rule(self) -> Rule:
        return self._registration.rule

    @cached_property
    def traits(self) -> Traits:
        """Asking for them loads the module of its rule, as applying it does."""
        registrations = _registrations(self.name, self.dialect)
        return next(each.traits for each in registrations if isinstance(each.traits, Traits))

    @cached_property
    def _registration(self) -> Registration:
        return next(_registrations(self.name, self.dialect))

    @cached_property
    def conformers(self) -> list[Conformer]:
        longest = self.traits.item_per_result
        return [conformer(parameter, parameter.name == longest) for parameter in self.signature.parameters]

    @cached_property
    def type_checks(self) -> list[TypeCheck]:
        """What it demands of the element types of its operands."""
        if not self.dialect.operands_decide_types:
            return []
        # The check of a standard file starts sooner without these.
        from nnef_lsp._ops.taken_types import TAKEN
        from nnef_lsp._ops.taking import TypeCheck

        return [TypeCheck(takes, self.signature, self.traits) for takes in TAKEN.get(self.name, ())]

    @cached_property
    def results(self) -> list[Result]:
        return [Result(self.signature, result.type, self.traits.promotion) for result in self.signature.results]


def lookup(name: str, dialect: str) -> Operation | None:
    return _operations(dialect).get(name)


def operations_of(dialect: str) -> Iterable[Operation]:
    return _operations(dialect).values()


@cache
def operation_names(dialect: str) -> tuple[str, ...]:
    return tuple(sorted(_operations(dialect)))


def apply(operation: Operation, arguments: tuple[Conformed, ...], generic: str | None, host: Host) -> Effect:
    """The results of a call with an argument for each parameter, in declared order. Pure, and takes any values."""
    call = RuleCall(operation.signature, arguments, generic, host)
    try:
        returned = operation.rule(call, *map(invoke, operation.conformers, arguments))
    except TooComplex:
        returned = None
        call.macs = UNKNOWN
    results = operation.results
    if len(results) == 1:
        value = results[0].finish(call, returned)
        if type(value) is Tensor and value.items and value.dtype and not operation.traits.reads_only_shape:
            value = as_loaded(value, arguments, host.is_symbolic)
    else:
        parts = returned if isinstance(returned, Group) else [None] * len(results)
        value = Group(result.finish(call, part) for result, part in zip(results, parts, strict=True))
    if call.failed:
        return Effect(value, call.faults, (), UNKNOWN if call.macs != 0 else 0)
    for check in operation.type_checks:
        if fault := check.fault(call):
            call.report(fault)
            # The shapes still hold. An unknown type keeps what follows from repeating the error.
            value = without_dtype(value) if call.failed else value
            break
    repeated = call.repeated and (results[0].tensor(call, call.repeated[0]), call.repeated[1])
    return Effect(value, call.faults, call.demands, call.macs, call.notes, repeated)


@cache
def _operations(dialect_name: str) -> dict[str, Operation]:
    dialect = DIALECTS_BY_NAME[dialect_name]
    return {
        name: Operation(name, dialect, source, registry)
        for folder in dialect.operation_folders
        for name, (source, registry) in _declarations(folder).items()
    }


@cache
def _declarations(folder: str) -> dict[str, tuple[tuple[str, int], str | None]]:
    """The source and the registry of each operation that a folder declares."""
    found: dict[str, tuple[tuple[str, int], str | None]] = {}
    for file in _files(folder, ".nnef"):
        path, registry = os.path.join(_FOLDER, folder, file), None
        for entry in _ENTRY.finditer(_read(path)):
            if entry[1]:
                found[entry[1]] = (path, entry.start(1)), registry
            else:
                registry = None if entry[2] == "tract_nnef" else entry[2]
    return found


def _registrations(name: str, dialect: Dialect) -> Iterator[Registration]:
    """What each of the dialect's folders registers for an operation, the last folder first."""
    base, *extensions = dialect.operation_folders
    for folder in reversed(extensions):
        # Any of its modules may replace a rule of the base, so all of them are loaded.
        _load_rules(folder)
        if name in RULES[folder].by_name:
            yield RULES[folder].by_name[name]
    (path, _), _ = _declarations(base)[name]
    import_module(f"nnef_lsp._ops.{base}.{os.path.basename(path).removesuffix('.nnef')}")
    yield RULES[base].by_name[name]


@cache
def _load_rules(folder: str) -> None:
    for file in _files(folder, ".py"):
        if file != "__init__.py":
            import_module(f"nnef_lsp._ops.{folder}.{file.removesuffix('.py')}")


def _files(folder: str, suffix: str) -> list[str]:
    return sorted(file for file in os.listdir(os.path.join(_FOLDER, folder)) if file.endswith(suffix))


@cache
def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
