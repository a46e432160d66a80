"""Values, amounts and signatures as plain text, short enough for an editor."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from math import prod

from nnef_lsp._dims import Dim, Poly, Unknown, evaluate, show, show_shape, symbols_of
from nnef_lsp._ops.element_types import F32
from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.literals import quote, spell_name
from nnef_lsp._syntax.tree import Group
from nnef_lsp._wording import amount, byte_size, listed_sizes, shortened

_MOST_ITEMS = 12
_LONGEST_QUERY = 200
_WIDTH = 88


def letters_in_order(query: str) -> Callable[[str], object]:
    """A test of whether a name holds the letters of a query in order, as editors filter their lists."""
    letters = map(re.escape, query[:_LONGEST_QUERY])
    return re.compile("".join(f"[^{letter}]*+{letter}" for letter in letters), re.IGNORECASE).match


def tensor_type(tensor: Tensor) -> str:
    """It names the element type where that is known, and otherwise the kind."""
    items = tensor.dtype or tensor.type
    return f"tensor<{items}>" if items else "tensor"


def brief_type(tensor: Tensor) -> str:
    """The element type as it stands before a shape where room is short. The usual type, `f32`, goes unsaid."""
    return "" if tensor.dtype in (None, F32) else f"{tensor.dtype} "


def tensor_text(tensor: Tensor) -> str:
    shape = "" if tensor.shape is None else f" {show_shape(tensor.shape)}"
    return tensor_type(tensor) + shape


def value_text(value: Value, depth: int = 0) -> str:
    """A value as NNEF would write it, with long arrays cut short. A tensor is given by its shape."""
    if isinstance(value, Tensor):
        return show_shape(value.shape)
    if isinstance(value, tuple):
        shown = _MOST_ITEMS if depth < 3 else 0
        items = [value_text(item, depth + 1) for item in value[:shown]]
        if len(value) > shown:
            items.append("…")
        return f"({', '.join(items)})" if isinstance(value, Group) else f"[{', '.join(items)}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return quote(shortened(value))
    if isinstance(value, int) and value.bit_length() > 256:
        return "…"
    return show(value) if isinstance(value, int | Poly | Unknown) else repr(value)


def items_text(tensor: Tensor) -> str | None:
    """The content of a tensor, where any of it is known."""
    items, shape = tensor.items, tensor.shape
    if not items or shape is None or all(isinstance(item, Unknown) for item in items):
        return None
    extents = [extent for extent in shape if isinstance(extent, int)]
    if prod(extents) != len(items):
        return None
    nested: tuple[Value, ...] = items
    for extent in reversed(extents):
        nested = tuple(nested[start : start + extent] for start in range(0, len(nested), extent))
    return shortened(value_text(nested[0]))


def sizes_text(dims: Iterable[Dim], sizes: Mapping[str, int], order: Iterable[str]) -> str:
    """Lists the sizes of the symbols that occur in some formulas, as in `N = 1, H = 224`."""
    used = frozenset().union(*map(symbols_of, dims))
    return listed_sizes(sizes, (name for name in order if name in used))


def measure(dim: Dim, samples: Mapping[str, int], noun: str, *, in_bytes: bool = False) -> str | None:
    """A number where the sample sizes give one, or else a formula that is short. None if there is neither."""
    number = evaluate(dim, samples)
    if number == 1 and not in_bytes:
        return f"1 {noun.removesuffix('s')}".rstrip()
    if number is not None:
        return f"{byte_size(number) if in_bytes else amount(number)} {noun}".rstrip()
    if not isinstance(dim, Poly) or len(dim.terms) > 6 or len(formula := show(dim)) > 60:
        return None
    return f"{formula}{' bytes' if in_bytes else ''} {noun}".rstrip()


def parameter_text(parameter: Parameter) -> str:
    default = "" if parameter.default is None else f" = {value_text(parameter.default)}"
    return f"{spell_name(parameter.name)}: {parameter.type}{default}"


def signature_parts(signature: Signature) -> tuple[str, list[str], str]:
    """What stands before the parameters, each of them, and what stands after."""
    generic = f"<? = {signature.default_type}>" if signature.default_type else "<?>" if signature.generic else ""
    results = ", ".join(map(parameter_text, signature.results))
    parameters = [parameter_text(parameter) for parameter in signature.parameters]
    return f"{spell_name(signature.name)}{generic}(", parameters, f") -> ({results})"


def signature_text(signature: Signature) -> str:
    """A signature as a declaration, broken into lines that fit a pop-up."""
    head, parameters, tail = signature_parts(signature)
    *leading, last = parameters or [""]
    pieces = [*(f"{parameter}, " for parameter in leading), f"{last}) ", tail.removeprefix(") ")]
    lines = [f"fragment {head}"]
    for piece in pieces:
        if len(lines[-1]) + len(piece) > _WIDTH:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
