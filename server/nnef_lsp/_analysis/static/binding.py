"""Matches the arguments of a call with the parameters of what it calls."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, Protocol

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.static.types import ANY, understood
from nnef_lsp._codes import Severity
from nnef_lsp._codes.language import DUPLICATE_ARGUMENT, MISSING_ARGUMENT, UNKNOWN_ARGUMENT, UNNAMED_ARGUMENT
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._syntax.tree import Argument, Call, Expression, Word, contains
from nnef_lsp._wording import counted, did_you_mean


class Callee(Protocol):
    """What binding needs to know of an operation or a fragment."""

    def __hash__(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def signature(self) -> Signature: ...
    @property
    def positional(self) -> bool: ...


class Binding(NamedTuple):
    """The arguments of one call, matched with the parameters, and the faults in that match."""

    arguments: tuple[Argument | None, ...]
    """One for each parameter, or None where the call leaves it out."""
    findings: tuple[Finding, ...]

    @property
    def values(self) -> list[Expression | None]:
        return [argument.value if argument else None for argument in self.arguments]


@lru_cache(maxsize=4096)
def bind(call: Call, callee: Callee, dialect: Dialect, implied: int = 0) -> Binding:
    """Matches arguments with parameters. The first `implied` parameters take none, as in an entry of `graph.quant`."""
    binder = _Binder(callee.signature, dialect, implied)
    named = [(argument, argument.name) for argument in call.arguments if argument.name and not callee.positional]
    unnamed = [argument for argument in call.arguments if not argument.name or callee.positional]
    names = {name.text for _, name in named}
    for position, argument in enumerate(unnamed, implied):
        follows_named = bool(named) and named[0][0].first < argument.first
        binder.by_position(argument, position, names, follows_named)
    strays = [name for argument, name in named if not binder.by_name(argument, name)]
    meant = {binder.stray(name) for name in strays}
    missing = [parameter.name for parameter in binder.open() if parameter.required]
    if not dialect.ignores_surplus_arguments:
        # A misspelt or repeated name is one fault, not also a missing argument.
        unplaced = sum(argument not in binder.arguments for argument, _ in named)
        missing = [name for name in missing if name not in meant] if len(missing) > unplaced else []
    if missing:
        listed = ", ".join(f"`{name}`" for name in missing)
        message = f"`{call.name.text}` needs {'an argument' if len(missing) == 1 else 'arguments'} for {listed}"
        binder.findings.append(Finding(MISSING_ARGUMENT, message, call.name))
    return Binding(tuple(binder.arguments), tuple(binder.findings))


class _Binder:
    def __init__(self, signature: Signature, dialect: Dialect, implied: int) -> None:
        self.signature = signature
        self.dialect = dialect
        self.implied = implied
        self.surplus: Severity = "warning" if dialect.ignores_surplus_arguments else "error"
        self.arguments: list[Argument | None] = [None] * len(signature.parameters)
        self.findings: list[Finding] = []

    def open(self) -> list[Parameter]:
        """The parameters that have no argument yet."""
        pairs = zip(self.signature.parameters, self.arguments, strict=True)
        return [parameter for parameter, argument in pairs if argument is None][self.implied :]

    def by_position(self, argument: Argument, position: int, names: set[str], follows_named: bool) -> None:
        """`names` are those of the call's named arguments."""
        parameters = self.signature.parameters
        if position >= len(parameters):
            message = f"`{self.signature.name}` takes {counted(len(parameters), 'argument')}, and this is one too many"
            self.findings.append(Finding(UNKNOWN_ARGUMENT, message, argument, severity=self.surplus))
            return
        name, declared = parameters[position].name, understood(parameters[position].type)
        is_attribute = not (declared is ANY or contains(declared, "tensor"))
        needs_name = self.dialect.attributes_need_names and (self.implied or is_attribute)
        if needs_name and name in names and not follows_named:
            self._one_too_many(argument, position)
            return
        self.arguments[position] = argument
        if self.dialect.attributes_need_names and follows_named:
            message = "an argument without a name cannot follow a named one"
            self.findings.append(Finding(UNNAMED_ARGUMENT, message, argument))
        elif needs_name:
            message = f"`{name}` has to be passed by name: write `{name} = ` before it"
            self.findings.append(Finding(UNNAMED_ARGUMENT, message, argument))

    def _one_too_many(self, argument: Argument, position: int) -> None:
        parameters, advice = self.signature.parameters, ""
        if self.implied:
            advice = "the tensor that the entry names takes no argument"
        elif parameters[0].type.kind == "array" and contains(parameters[0].type, "tensor"):
            advice = f"`{self.signature.name}` takes its tensors as one array: `[a, b]`"
        message = f"this argument is one too many: `{parameters[position].name}` is given by name"
        self.findings.append(Finding(UNKNOWN_ARGUMENT, message, argument, help=advice))

    def by_name(self, argument: Argument, name: Word) -> bool:
        """Places a named argument, and returns whether some parameter has its name."""
        names = [parameter.name for parameter in self.signature.parameters]
        if name.text not in names:
            return False
        position = names.index(name.text)
        earlier = self.arguments[position]
        if position < self.implied:
            message = f"`{name.text}` is the tensor that the entry names, so it takes no argument"
            self.findings.append(Finding(DUPLICATE_ARGUMENT, message, name, severity=self.surplus))
        elif earlier is None:
            self.arguments[position] = argument
        elif not (self.dialect.attributes_need_names and earlier.first > argument.first):
            message = f"`{name.text}` is given twice"
            self.findings.append(Finding(DUPLICATE_ARGUMENT, message, name, severity=self.surplus))
            # tract looks for a name first, and only then at the position.
            if earlier.name is None and self.dialect.ignores_surplus_arguments:
                self.arguments[position] = argument
        return True

    def stray(self, name: Word) -> str | None:
        """Reports a name that is no parameter's, and returns the one that was probably meant."""
        names = [parameter.name for parameter in self.open()]
        meant = did_you_mean(name.text, names)
        consequence = ", so tract ignores it" if self.dialect.ignores_surplus_arguments else ""
        message = f"`{self.signature.name}` has no parameter `{name.text}`{consequence}"
        others = f"not yet given: {', '.join(f'`{each}`' for each in names)}" if names else ""
        advice = f"did you mean `{meant}`?" if meant else others
        finding = Finding(UNKNOWN_ARGUMENT, message, name, severity=self.surplus, help=advice, replacement=meant)
        self.findings.append(finding)
        return meant
