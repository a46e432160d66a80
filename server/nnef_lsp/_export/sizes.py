"""What becomes of the symbols: numbers for the Khronos tools, and for tract symbols that take only valid sizes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, condition_at, reanalyse
from nnef_lsp._dims import Condition, Dim, Facts, Poly, at_least, substitute, symbol, symbols_of
from nnef_lsp._dims.conditions import Comparison, Junction
from nnef_lsp._export.refusal import SizesMissing, Untranslatable
from nnef_lsp._export.target import ExportTarget
from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._wording import GIVE_A_SIZE


class Symbols(NamedTuple):
    """The symbols of an export, and how those of the source are written in terms of them."""

    replaced: Mapping[str, Dim]
    """What stands for each symbol that does not stay as it is."""
    free: tuple[str, ...]
    """The symbols of the exported graph."""
    facts: Facts
    """What holds of the free symbols."""

    def least_sizes(self) -> dict[str, int]:
        return {name: self.facts.bounds(symbol(name))[0] or 0 for name in self.free}


def with_sizes(analysis: Analysis, target: ExportTarget) -> Analysis:
    """Binds to their sample sizes the symbols that the target cannot keep."""
    wanted = symbols_of_variables(analysis) if target.keeps_symbols else analysis.symbols
    sizes = {name: analysis.samples[name] for name in wanted if name in analysis.samples}
    bound = analysis
    if sizes:
        bound = reanalyse(analysis, analysis.settings._replace(sizes={**sizes, **analysis.settings.sizes}))
    missing = [name for name in wanted if name not in sizes]
    if missing:
        names = ", ".join(f"`{name}`" for name in missing)
        raise SizesMissing(f"{target.why_sizes_are_fixed}, and the file gives none for {names}", missing)
    if bound.symbols and not bound.has_errors:
        # A symbol with one valid size is that number, which a count of tensors or of channels may need.
        fixed = {name: size for name, size in symbols_for(bound, target).replaced.items() if isinstance(size, int)}
        if fixed != bound.settings.sizes:
            return reanalyse(bound, bound.settings._replace(sizes=fixed))
    return bound


def symbols_of_variables(analysis: Analysis) -> tuple[str, ...]:
    variables = (variable for index in analysis.body for variable in analysis.outcome(index).variables)
    names = {name for each in variables for extent in each.tensor.shape or () for name in symbols_of(extent)}
    return tuple(name for name in analysis.symbols if name in names)


def symbols_for(analysis: Analysis, target: ExportTarget) -> Symbols:
    """Moves what the graph requires into the symbols themselves: for `H % 16 == 4`, `16*H_div_16 + 4`."""
    free = list(analysis.symbols)
    taken = {*analysis.all_symbols, *analysis.graph.names()}
    replaced: dict[str, Dim] = {}

    def replace(name: str, value: Dim, fresh: str | None = None) -> None:
        replaced.update({old: substitute(dim, {name: value}) for old, dim in replaced.items()})
        replaced[name] = value
        position = free.index(name)
        free[position : position + 1] = [fresh] if fresh else []

    if not analysis.dialect.has_symbols_in_code:
        # These symbols move from comments into code, where a name can be misread or belong to a tensor.
        for name in analysis.symbols:
            if target.dialect.reserved_prefix(name) or analysis.assignments(name):
                fresh = _unused(f"size_{name}", taken)
                replace(name, symbol(fresh), fresh)
    conditions = [part for each in analysis.requires for part in _conjuncts(each.condition)]
    for condition in conditions:
        current = condition_at(condition, replaced)
        if not isinstance(current, Comparison) or current.relation != "==" or not current.symbols <= set(free):
            continue
        congruence = current.congruence
        name = min(current.symbols)
        if congruence and congruence.dividend == symbol(name) and isinstance(congruence.modulus, int):
            fresh = _unused(f"{name}_div_{congruence.modulus}", taken)
            replace(name, symbol(fresh) * congruence.modulus + congruence.residue, fresh)
        elif solved := _solved(current.poly, reversed(free)):
            replace(*solved)
    facts = Facts(0)
    least = [at_least(symbol(name), analysis.dialect.least_size) for name in analysis.symbols]
    for condition in (*least, *conditions):
        facts = facts.assume(condition_at(condition, replaced))
    return Symbols({**analysis.settings.sizes, **replaced}, tuple(free), facts)


def _conjuncts(condition: Condition) -> list[Condition]:
    return list(condition.operands) if isinstance(condition, Junction) and condition.needs_all else [condition]


def _unused(name: str, taken: set[str]) -> str:
    found = next(each for number in count(1) if (each := name if number == 1 else f"{name}_{number}") not in taken)
    taken.add(found)
    return found


def _solved(zero: Poly, names: Iterable[str]) -> tuple[str, Dim] | None:
    """A symbol as a sum of products of the others, which tract can carry without any division."""
    for name in names:
        for value in (symbol(name) - zero, symbol(name) + zero):
            is_plain = isinstance(value, int) or (
                isinstance(value, Poly) and not value.weight and min(value.terms.values()) > 0
            )
            if name in zero.symbols and name not in symbols_of(value) and is_plain:
                return name, value
    return None


def check_resolvable(lowered: LoweredGraph, symbols: Symbols) -> None:
    """Raises `Untranslatable` for a symbol whose size tract cannot tell from the inputs."""
    extents = [
        substitute(each, symbols.replaced) for ref in lowered.inputs.values() for each in ref.inferred.shape or ()
    ]
    known = learnt_from(extents)
    reasons: dict[str, int] = {}
    for step in lowered.steps:
        shape = step.results[0].inferred.shape if step.results else None
        for formula in tensors_in([*step.arguments.values(), shape], Poly):
            for name in symbols_of(substitute(formula, symbols.replaced)) - known:
                reasons.setdefault(name, step.statement)
    if reasons:
        message = "tract cannot work out `{0}` from the shapes of the inputs; " + GIVE_A_SIZE
        raise Untranslatable([(index, message.format(name)) for name, index in sorted(reasons.items())])


def learnt_from(extents: Sequence[Dim]) -> set[str]:
    """tract learns a symbol from an input extent that is linear in it, once the others in that extent are known."""
    known: set[str] = set()
    while learnt := {name for extent in extents for name in _revealed(extent, known)}:
        known |= learnt
    return known


def _revealed(extent: Dim, known: set[str]) -> frozenset[str]:
    """The symbol, if any, that tract can work out from one extent of an input."""
    unknown = symbols_of(extent) - known
    rest = substitute(extent, dict.fromkeys(known, 2))
    is_linear = isinstance(rest, Poly) and rest.degree == 1 and not rest.weight
    return unknown if len(unknown) == 1 and is_linear else frozenset()
