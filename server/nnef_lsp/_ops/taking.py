"""How an operation declares the element types that it takes, and the check of a call against that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from nnef_lsp._codes import Code
from nnef_lsp._codes.portability import NEEDS_NEWER_TRACT
from nnef_lsp._codes.tract import MIXED_ELEMENT_TYPES, UNSUPPORTED_ELEMENT_TYPE
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.effect import Conversion, Fault, Place
from nnef_lsp._ops.element_types import (
    BOOL,
    F32,
    FLOATS,
    I32,
    I64,
    SIGNED,
    TDIM,
    UNSIGNED,
    ElementType,
    parse_element_type,
)
from nnef_lsp._ops.promotion import refused_pair, typed_operand, working_type
from nnef_lsp._ops.releases import NEWEST, RELEASES, Releases, tract_named
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Conformed, Tensor

Types: TypeAlias = tuple[ElementType, ...]

EVERY_TYPE: Types = (*FLOATS, *UNSIGNED, *SIGNED, BOOL)
"""All types that are judged by name. Strings pass, and so does a quantised type unless it meets a plain one."""
MASKED_SCORE = "-10000.0"
"""What a mask adds to a hidden score. With `-inf`, a row that is hidden whole would become NaN."""


class Takes(NamedTuple):
    """The element types that tract takes for some parameters of an operation. By default they need one type."""

    types: Types = EVERY_TYPE
    parameters: str = ""
    """Their names, with spaces between them; by default the first. A string among them names a type."""
    mixes: tuple[Types, ...] = ()
    """The operands may differ within one of these families."""
    apart: tuple[tuple[ElementType, ElementType], ...] = ()
    """A type of the first operand, and one that the others may not have beside it, in spite of `mixes`."""
    with_constant: Types = ()
    """Further types that pass if an operand is a constant, since tract may then fold or rewrite the operation."""
    promotes: bool = False
    """The operands come to one type by the operation's `Promotion`, and only that has to be one of `types`."""
    keeps_first: bool = False
    """The promoted type has to be that of the first operand."""
    vanishes_with: tuple[float, ...] = ()
    """tract optimises the operation away, whatever its type, if its last operand holds only one of these numbers.
    If it commutes, that goes for either operand."""
    vanishes_without: str = ""
    """tract optimises the operation away, whatever its type, if this attribute holds only zeros."""
    only_with: float | None = None
    """This holds only for a computed operand beside one that holds only this number, since tract rewrites that call."""
    multiplies: bool = False
    """These are the types of tract's matrix kernels. It uses them for two operands that are not both constants."""
    on_load: bool = False
    """tract refuses other types when it loads the model. Otherwise it notices only if an output needs the result."""
    beside_quantised: bool = False
    """A quantised operand may meet operands of other types."""
    added_mask: str = ""
    """The parameter, if any, that is a mask which tract adds to scores."""
    releases: Releases = RELEASES
    """The releases that demand this."""


class _Operand(NamedTuple):
    place: Place
    tensor: Tensor
    dtype: ElementType
    is_attribute: bool = False

    @property
    def is_constant(self) -> bool:
        return self.is_attribute or self.tensor.is_constant or self.tensor.items is not None


class TypeCheck:
    """One `Takes` of one operation, ready to judge calls."""

    __slots__ = ("declared", "names", "positions", "takes", "traits", "types")

    def __init__(self, takes: Takes, signature: Signature, traits: Traits) -> None:
        declared = [parameter.name for parameter in signature.parameters]
        self.declared = declared
        self.takes = takes
        self.traits = traits
        self.types = frozenset(takes.types)
        self.names = takes.parameters.split() or declared[:1]
        self.positions = [declared.index(name) for name in self.names]

    def fault(self, call: RuleCall) -> Fault | None:
        """An operand whose type is unknown draws no fault."""
        first = call.arguments[self.positions[0]]
        if type(first) is Tensor and first.dtype in self.types:
            for position in self.positions:
                other = call.arguments[position]
                if type(other) is not Tensor or other.dtype != first.dtype:
                    break
            else:
                return None
        given = [each for at, name in zip(self.positions, self.names, strict=True) for each in _given(call, at, name)]
        operands = [each for each in given if each]
        if not operands or any(each.dtype.kind == "string" for each in operands):
            return None
        if self.takes.multiplies and not _needs_matrix_kernel(given):
            return None
        if self.takes.vanishes_without and _is_zeros(call.arguments[self.declared.index(self.takes.vanishes_without)]):
            return None
        if self.takes.promotes:
            return self._promoted(call, operands) if len(operands) == len(given) else None
        return self._unpromoted(call, operands)

    def _promoted(self, call: RuleCall, operands: list[_Operand]) -> Fault | None:
        typed = [typed_operand(each.tensor) for each in operands]
        if all(each.dtype.is_quantised for each in operands):
            return None
        if pair := refused_pair(typed, self.traits.promotion):
            left, right = (next(each for each in operands if each.dtype == dtype) for dtype in pair)
            return self._mismatch(call, operands, left, right)._replace(severity=None, cause=None)
        if any(each.dtype.is_quantised for each in operands):
            return None
        working = working_type(typed, self.traits.promotion)
        deciding = [each for each in operands if each.dtype == working]
        if self.takes.keeps_first and deciding[0] is not operands[0]:
            return self._mismatch(call, operands, operands[0], deciding[0])
        if self._is_taken(deciding[0].dtype, operands):
            return None
        numbers = [_only_number(each.tensor, working) for each in operands]
        if not set(numbers if self.traits.commutes else numbers[-1:]).isdisjoint(self.takes.vanishes_with):
            return None
        if self.takes.only_with is not None and (numbers[-1] != self.takes.only_with or operands[0].is_constant):
            return None
        computed = [each for each in deciding if not each.is_constant]
        return self._unsupported(call, operands, (computed or deciding)[0])

    def _unpromoted(self, call: RuleCall, operands: list[_Operand]) -> Fault | None:
        if self.takes.beside_quantised and any(each.dtype.is_quantised for each in operands):
            return None
        first = operands[0]
        for other in operands:
            if not self._go_together(first.dtype, other.dtype):
                return self._mismatch(call, operands, first, other)
        refused = next((each for each in operands if not self._is_taken(each.dtype, operands)), None)
        return refused and self._unsupported(call, operands, refused)

    def _is_taken(self, dtype: ElementType, operands: list[_Operand]) -> bool:
        if dtype in self.types or dtype.is_quantised:
            return True
        return dtype in self.takes.with_constant and any(each.is_constant for each in operands)

    def _go_together(self, left: ElementType, right: ElementType) -> bool:
        if left == right or (left.is_quantised and right.is_quantised):
            return True
        if (left, right) in self.takes.apart:
            return False
        return any(left in family and right in family for family in self.takes.mixes)

    def _mismatch(self, call: RuleCall, operands: list[_Operand], left: _Operand, right: _Operand) -> Fault:
        """The operand that had better be cast is the one that is underlined."""
        kept, odd = sorted((left, right), key=self._claim, reverse=True)
        message = (
            f"{self._subject} cannot combine {_described(odd, 0)} with {_described(kept, 1)} in `{call.signature.name}`"
        )
        targets = [each.dtype for each in (kept, odd) if each.dtype in self.types] or [self._nearest(kept.dtype)]
        # A cast of real numbers to integers or flags would lose most of them.
        targets = [dtype for dtype in targets if dtype is targets[0] or dtype.kind == targets[0].kind]
        fault = _fault(self._plain(MIXED_ELEMENT_TYPES, message), (odd, kept), operands, targets)
        return self._minding_masks(fault, odd)

    @property
    def _subject(self) -> str:
        return "tract" if self.takes.releases == RELEASES else tract_named(self.takes.releases)

    def _minding_masks(self, fault: Fault, blamed: _Operand) -> Fault:
        if blamed.place.parameter != self.takes.added_mask or blamed.dtype != BOOL:
            return fault
        help = (
            f"the mask is added to the scores, so a cast would hide nothing; write `select(..., 0.0, {MASKED_SCORE})`"
        )
        return fault._replace(help=help, conversions=(Conversion(fault.conversions[0].to, (blamed.place,), True),))

    def _plain(self, code: Code, message: str) -> Fault:
        fault, releases = Fault(code, message), self.takes.releases
        if releases != RELEASES:
            code = code if NEWEST in releases else NEEDS_NEWER_TRACT
            fault = fault._replace(code=code, severity="warning", refused_by=releases)
        return fault if self.takes.on_load else fault.when_run()

    def _claim(self, operand: _Operand) -> tuple[bool, ...]:
        """How good a reason the operand has to keep its type."""
        is_written = operand.is_attribute or operand.tensor.items is not None
        return operand.dtype in self.types, operand.dtype in FLOATS, operand.dtype != BOOL, not is_written

    def _unsupported(self, call: RuleCall, operands: list[_Operand], refused: _Operand) -> Fault:
        message = f"{self._subject} cannot take {_described(refused, 0)} in `{call.signature.name}`"
        taken = [each.dtype for each in operands if each.dtype in self.types and not self.takes.promotes]
        fault = _fault(
            self._plain(UNSUPPORTED_ELEMENT_TYPE, message),
            (refused,),
            operands,
            taken[:1] or [self._nearest(refused.dtype)],
        )
        fault = self._minding_masks(fault, refused)
        return fault._replace(help=f"it takes {_listed(self.takes.types)} here; {fault.help}")

    def _nearest(self, dtype: ElementType) -> ElementType:
        """The taken type that best holds items of another type."""
        liked = (F32, I64, I32) if dtype.kind == "scalar" else (I64, F32, I32)
        return next((each for each in liked if each in self.types), self.takes.types[0])


def _given(call: RuleCall, position: int, name: str) -> Iterator[_Operand | None]:
    """The operands of one parameter, with None for one whose type is unknown."""
    argument: Conformed = call.arguments[position]
    if isinstance(argument, str):
        dtype = parse_element_type(argument)
        yield dtype and _Operand(Place(name), Tensor(dtype.kind, None, dtype), dtype, is_attribute=True)
    elif isinstance(argument, tuple):
        yield from (_operand(Place(name, (index,)), item) for index, item in enumerate(argument))
    elif argument is not None:
        yield _operand(Place(name), argument)


def _operand(place: Place, value: Conformed) -> _Operand | None:
    return _Operand(place, value, value.dtype) if isinstance(value, Tensor) and value.dtype else None


def _needs_matrix_kernel(given: Sequence[_Operand | None]) -> bool:
    factors = [each for each in given if not (each and each.is_attribute)]
    return len(factors) == 2 and any(each and not each.is_constant for each in factors)


def _is_zeros(attribute: object) -> bool:
    if isinstance(attribute, Tensor):
        attribute = attribute.items
    return all(map(_is_zeros, attribute)) if isinstance(attribute, tuple) else attribute == 0


def _only_number(tensor: Tensor, dtype: ElementType | None) -> float | None:
    """The number that all items are, as it is after a cast. None if they differ or are not known."""
    items = set(tensor.items or ())
    if len(items) != 1 or not isinstance(number := items.pop(), int | float):
        return None
    return number if dtype in FLOATS else bool(number) if dtype == BOOL else number // 1


def _described(operand: _Operand, subject: int) -> str:
    if operand.is_attribute:
        return f"`{operand.dtype}` as its `{operand.place.parameter}`"
    return f"the `{operand.dtype}` of `{{{subject}}}`"


def _listed(types: Types) -> str:
    *most, last = (f"`{dtype}`" for dtype in types)
    return f"{', '.join(most)} or {last}" if most else f"only {last}"


def _fault(fault: Fault, sides: Sequence[_Operand], operands: Sequence[_Operand], targets: list[ElementType]) -> Fault:
    """Completes a fault about `sides`, the first of which is to blame. Casts to any of `targets` would mend it."""
    blamed, best = sides[0], targets[0]
    conversions = [
        Conversion(to, places)
        for to in targets
        if (places := tuple(each.place for each in operands if each.dtype != to and not each.is_attribute))
    ]
    number = blamed.tensor.items[0] if blamed.tensor.shape == () and blamed.tensor.items else None
    help = f"convert it with `tract_core_cast(..., to = '{best}')`"
    if blamed.is_attribute:
        help = f"write '{best}'"
    elif blamed.dtype == TDIM and isinstance(number, int) and best == F32:
        help = f"write {number}.0 where it is a literal, or {help}"
    return fault._replace(
        at=blamed.place,
        subjects=tuple(each.place for each in sides),
        help=help,
        replacement=f"'{best}'" if blamed.is_attribute else None,
        typed=tuple((each.place, each.dtype) for each in sides if not each.is_attribute),
        conversions=tuple(conversions),
    )
