"""Which symbolic values tract no longer knows when it loads a model, although the analysis follows them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from nnef_lsp._dims import Poly
from nnef_lsp._ops.element_types import BOOL, TDIM
from nnef_lsp._ops.values import Conformed, Ratio, Tensor


def any_forgotten(tensors: Iterable[Tensor]) -> bool | None:
    """The `is_forgotten` of what is computed from some tensors."""
    answers = {tensor.is_forgotten for tensor in tensors}
    return True if True in answers else None if None in answers else False


def as_loaded(result: Tensor, arguments: Iterable[Conformed], is_symbolic: Callable[[Poly], bool]) -> Tensor:
    """The result of an operation on the items of its arguments, with its `is_forgotten` worked out."""
    operands: list[Tensor] = []
    for argument in arguments:
        if type(argument) is Tensor:
            operands.append(argument)
        elif type(argument) is tuple and argument and type(argument[0]) is Tensor:
            operands += [part for part in argument if type(part) is Tensor]
    is_forgotten = any_forgotten(operands)
    if result.dtype == BOOL:
        # Whether tract can decide a comparison of symbols depends on its own prover.
        if is_forgotten is False and any(_has_symbols(each, is_symbolic) for each in operands):
            is_forgotten = None
    elif result.dtype != TDIM and _has_symbols(result, is_symbolic):
        is_forgotten = True
    if is_forgotten is result.is_forgotten:
        return result
    known = (result.items, result.progression, result.is_constant)
    return Tensor(result.type, result.shape, result.dtype, *known, is_forgotten=is_forgotten)


def _has_symbols(tensor: Tensor, is_symbolic: Callable[[Poly], bool]) -> bool:
    for item in tensor.items or ():
        formula = item.numerator if type(item) is Ratio else item
        if type(formula) is Poly and is_symbolic(formula):
            return True
    return False
