"""The exact type of a tensor's items, such as `f16`. The standard knows only kinds, such as `scalar`."""

from __future__ import annotations

import re
from typing import NamedTuple


class Quantisation(NamedTuple):
    """A stored integer `q` stands for the real number `(q - zero_point) * scale`."""

    zero_point: int
    scale: float


class ElementType(NamedTuple):
    """How the items of a tensor are stored, and what they stand for."""

    name: str
    """The storage type's name, such as `u8`."""
    kind: str
    """The standard's type for them: `scalar`, `integer`, `logical` or `string`."""
    item_bytes: int | None
    """None where the items vary in length."""
    quantisation: Quantisation | None = None

    def __str__(self) -> str:
        if self.quantisation is None:
            return f"Q{self.name.upper()}" if self.is_quantised else self.name
        return f"Q{self.name.upper()}(Z:{self.quantisation.zero_point} S:{self.quantisation.scale})"

    @property
    def is_quantised(self) -> bool:
        """Its `quantisation` may be unknown all the same."""
        return self.kind == "scalar" and not self.name.startswith("f")

    def quantised(self, quantisation: Quantisation) -> ElementType:
        """The type whose integers are stored like these, and stand for real numbers."""
        return self._replace(kind="scalar", quantisation=quantisation)


F16, F32, F64 = (ElementType(f"f{bits}", "scalar", bits // 8) for bits in (16, 32, 64))
I8, I16, I32, I64 = (ElementType(f"i{bits}", "integer", bits // 8) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (ElementType(f"u{bits}", "integer", bits // 8) for bits in (8, 16, 32, 64))
TDIM = ElementType("tdim", "integer", 8)
"""tract's type for extents: a whole number, or a formula of symbols."""
BOOL = ElementType("bool", "logical", 1)
STRING = ElementType("string", "string", None)
BLOB = ElementType("blob", "string", None)

FLOATS = (F16, F32, F64)
SIGNED = (I8, I16, I32, I64, TDIM)
UNSIGNED = (U8, U16, U32, U64)
"""Each family is ordered from narrowest to widest."""
ELEMENT_TYPES = {each.name: each for each in (*FLOATS, U8, I8, U16, I16, U32, I32, U64, I64, TDIM, BOOL, STRING, BLOB)}

KIND_TYPES = {"scalar": F32, "integer": I64, "logical": BOOL, "string": STRING}
"""The type that holds a tensor of which a graph states only the kind."""
LITERAL_TYPES = KIND_TYPES | {"integer": TDIM}
"""By its kind, the type that tract gives a single value which is written where a tensor belongs."""

_SPELLINGS = {spelling: each for name, each in ELEMENT_TYPES.items() for spelling in (name, name.capitalize())}
_SPELLINGS["TDim"] = TDIM
_QUANTISED = r"Q(U8|I8|I32)\((.*)\)"
_ZERO_AND_SCALE = r"\s*Z:\s*([-+]?\d{1,20})\s*S:\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"


def parse_element_type(written: str) -> ElementType | None:
    """Reads a type as tract writes it: `f16`, `TDim` or `QU8(Z:3 S:0.5)`. None if it is no such type.

    A quantised type whose numbers cannot be read is of the kind `scalar`, and has no `quantisation`.
    """
    if written in _SPELLINGS:
        return _SPELLINGS[written]
    if (quantised := re.fullmatch(_QUANTISED, written)) is None:
        return None
    stored = ELEMENT_TYPES[quantised[1].lower()]
    if numbers := re.fullmatch(_ZERO_AND_SCALE, quantised[2]):
        return stored.quantised(Quantisation(int(numbers[1]), float(numbers[2])))
    return stored._replace(kind="scalar")
