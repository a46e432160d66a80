"""Applies an operation by name, as the analysis would."""

from typing import NamedTuple

from nnef_lsp._dims import Facts, show
from nnef_lsp._ops.dialect import KHRONOS, Dialect
from nnef_lsp._ops.registry import apply, lookup
from nnef_lsp._ops.values import Tensor


class Host(NamedTuple):
    facts: Facts
    dialect: Dialect = KHRONOS
    explain: bool = False

    def fragment(self, name):
        return None


def tensor(*shape, type="scalar", dtype=None):
    return Tensor(type, shape, dtype)


def run(name, *positional, generic=None, explain=False, assume=(), **named):
    operation = lookup(name, "khronos")
    parameters = operation.signature.parameters
    given = dict(zip((parameter.name for parameter in parameters), positional, strict=False)) | named
    assert set(given) <= {parameter.name for parameter in parameters}
    arguments = with_defaults(operation, given).values()
    facts = Facts()
    for condition in assume:
        facts = facts.assume(condition)
    return apply(operation, tuple(arguments), generic, Host(facts, explain=explain))


def errors(effect):
    return [fault for fault in effect.faults if (fault.severity or fault.code.severity) == "error"]


def shapes(effect):
    return [result.shape for result in (effect.result if isinstance(effect.result, tuple) else [effect.result])]


def shown(effect):
    assert not errors(effect)
    return f"[{', '.join(map(show, effect.result.shape))}]"


def with_defaults(operation, arguments):
    """An argument for each parameter, with a number that stands for a tensor made into one."""
    found = {}
    for parameter in operation.signature.parameters:
        value = arguments[parameter.name] if parameter.required else arguments.get(parameter.name, parameter.default)
        is_number = parameter.type.kind == "tensor" and isinstance(value, float)
        found[parameter.name] = Tensor("scalar", (), None, (value,)) if is_number else value
    return found
