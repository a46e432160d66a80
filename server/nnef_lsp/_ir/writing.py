"""Steps and their arguments as NNEF text."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from nnef_lsp._dims import Poly, Unknown
from nnef_lsp._ir.formulas import Factors, UnwritableError, factor_text, formula_text
from nnef_lsp._ir.graph import LITERAL, Argument, Step, TensorRef
from nnef_lsp._ops.dialect import ARRAY_INTEGER_BITS, KHRONOS, TRACT
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Repeated
from nnef_lsp._syntax.literals import fits_in_bits, quote, spell_name
from nnef_lsp._syntax.tree import Group, contains
from nnef_lsp._wording import GIVE_A_SIZE


class Spelling(NamedTuple):
    """How literals have to be written for one reader."""

    reader: str
    """The reader's name in a sentence."""
    infinity: str
    integer_bits: int
    """The width of the integers that the reader takes outside an array."""
    escapes_quotes: bool
    """Whether a string can hold its own kind of quote after a backslash. If not, it takes the other kind."""


SPELLINGS = {
    # The standard has no word for infinity. The Khronos parser reads a number that overflows as one, and so do we.
    KHRONOS: Spelling("the Khronos parser", infinity="1e999", integer_bits=KHRONOS.integer_bits, escapes_quotes=False),
    TRACT: Spelling("tract", infinity="inf", integer_bits=TRACT.integer_bits, escapes_quotes=True),
}
"""For each dialect, the spelling that its own reader takes."""


class StepWriter:
    """Writes each step as one flat statement. It raises `UnwritableError` for a value that the reader cannot take.

    `names` has the identifier of each tensor, and `custom` the signature of each fragment without a body.
    """

    def __init__(self, spelling: Spelling, names: Mapping[TensorRef, str], custom: Mapping[str, Signature]) -> None:
        self._spelling = spelling
        self._names = names
        self._custom = custom

    def statement(self, step: Step) -> str:
        if step.failure:
            raise UnwritableError(f"this statement {step.failure.reason}")
        results = ", ".join(map(self.value, step.results))
        if step.operation == LITERAL:
            return f"{results} = {self.value(step.arguments['value'])};"
        signature = step.shipped.signature if step.shipped else self._custom[step.operation]
        if len(signature.results) == 1 and signature.results[0].type.kind == "array":
            results = f"[{results}]"
        generic = f"<{step.generic}>" if step.generic and _needs_type_argument(signature) else ""
        return f"{results} = {spell_name(step.operation)}{generic}({', '.join(self._arguments(step, signature))});"

    def _arguments(self, step: Step, signature: Signature) -> list[str]:
        """Defaults are left out, except in the first place. Tensors go by position for as long as none is left out."""
        texts: list[str] = []
        by_position = True
        for position, parameter in enumerate(signature.parameters):
            value = step.arguments.get(parameter.name)
            is_needed = parameter.required or position == 0
            if value is None or (not is_needed and value == parameter.default):
                by_position = False
                continue
            by_position &= str(parameter.type).startswith("tensor")
            texts.append(self.value(value) if by_position else f"{parameter.name} = {self.value(value)}")
        return texts

    def value(self, value: Argument | None) -> str:
        match value:
            case TensorRef():
                return spell_name(self._names[value])
            case Factors():
                return " * ".join(map(factor_text, value))
            case tuple() if not isinstance(value, Group) and (integers := _only_integers(value)):
                return f"[{', '.join(self._integer(item, ARRAY_INTEGER_BITS) for item in integers)}]"
            case tuple():
                items = ", ".join(map(self.value, value))
                return f"({items})" if isinstance(value, Group) else f"[{items}]"
            case bool():
                return "true" if value else "false"
            case int():
                return self._integer(value, self._spelling.integer_bits)
            case float():
                return self._scalar(value)
            case str():
                return f'"{value}"' if "'" in value and not self._spelling.escapes_quotes else quote(value)
            case Poly():
                return formula_text(value)
            case Unknown() | Repeated() | None:
                raise UnwritableError(f"an argument here has no value that can be written; {GIVE_A_SIZE}")
        return str(value)

    def _integer(self, value: int, bits: int) -> str:
        if not fits_in_bits(value, bits):
            raise UnwritableError(f"{self._spelling.reader} wraps integers at {bits} bits, so it cannot take {value}")
        return str(value)

    def _scalar(self, value: float) -> str:
        if math.isnan(value):
            raise UnwritableError("an argument here is not a number (NaN), which cannot be written")
        if math.isinf(value):
            return self._spelling.infinity if value > 0 else f"-{self._spelling.infinity}"
        return repr(value)


def _only_integers(items: tuple[Argument, ...]) -> list[int]:
    """The items if all of them are integers, and else none."""
    integers = [item for item in items if type(item) is int]
    return integers if len(integers) == len(items) else []


def _needs_type_argument(signature: Signature) -> bool:
    """Whether a reader would not work out the type in angle brackets from the arguments."""
    is_deduced = any(contains(parameter.type, "?") for parameter in signature.parameters)
    return signature.generic and (signature.default_type is not None or not is_deduced)
