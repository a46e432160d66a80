"""The two dialects of NNEF. Code never asks which one it has: it asks for the policy that it depends on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

ARRAY_INTEGER_BITS = 32
"""The width at which the readers of both dialects wrap the items of an array that has only integers."""


@dataclass(frozen=True, eq=False, repr=False)
class Dialect:
    """One reading of NNEF, as the policies in which it differs from the other."""

    name: str
    title: str
    """The dialect's name in a sentence."""
    operation_folders: tuple[str, ...]
    """The folders of `_ops` that declare its operations. A later folder replaces what an earlier one declares."""
    checks_statically: bool
    """Whether the standard's rules on types, headers and spelling hold. If not, only what is evaluated can be wrong."""
    has_whole_standard: bool
    """Whether all of the standard's operations and syntax exist. If not, each use of a missing one is reported."""
    casts_to_declared_types: bool
    """Whether the arguments and results of a fragment are cast to the types in its header."""
    attributes_need_names: bool
    """Whether only tensors can be passed by position, and only before the first named argument."""
    last_assignment_wins: bool
    """Whether a name may be assigned again. If not, that is an error, and readers see the first assignment."""
    header_orders_inputs: bool
    """Whether a caller passes the inputs in the order of the graph's header. If not, in that of their statements."""
    labels_ignore_case: bool
    simplifies_quotients: bool
    """Whether a quotient of symbols is rearranged before it is rounded, as `division.py` describes."""
    ignores_surplus_arguments: bool
    """Whether each parameter looks for its argument, by name and then by position, and the rest is only a warning."""
    arrays_are_tensors: bool
    """Whether an array or a number can stand for a tensor, and a tensor with known items for an attribute."""
    unwraps_single_results: bool
    """Whether an array of one result is the same as that result."""
    has_symbols_in_code: bool
    """Whether any expression can read a symbol. If not, symbols stand in comments and in the graph's header."""
    zero_is_unknown_size: bool
    """Whether an extent written as 0 in the shape of an input stands for a size that is not known."""
    constants: Mapping[str, float]
    """The names that every expression can read, though nothing assigns them."""
    has_registries: bool
    """Whether `extension` statements switch on sets of operations, and declare symbols and assertions."""
    reserved_prefixes: tuple[str, ...]
    """A name that starts with one of these is misread as a literal."""
    operands_decide_types: bool
    """Whether a result has the element type of its operands, whatever its operation declares."""
    files_decide_types: bool
    """Whether a variable has the element type of its tensor file, whatever the graph declares."""
    quant_decides_types: bool
    """Whether the tensors that `graph.quant` names hold integers. If not, that file is only a hint."""
    proves_shapes_on_load: bool
    """Whether a model loads only if its shapes fit at every size that its own assertions allow."""
    indices_count_from_end: bool
    """Whether a negative index counts from the end of its axis."""
    clamps_slice_bounds: bool
    """Whether a bound of `slice` that lies past the end of a symbolic axis stands for that end."""
    clamps_in_extents: Literal["plainest", "written", "all"]
    """Which clamps of its bounds stay in the extent of a slice: those that matter unless it is empty, those that the
    file writes, or these and a clamp of each bound to the axis."""
    integer_bits: int
    """The width of the integers that the dialect's own reader takes outside an array."""
    least_size: int
    """The least extent, and so the least value of a symbol."""

    def __repr__(self) -> str:
        return f"Dialect({self.name!r})"

    def label_key(self, label: str) -> str:
        """Variables whose labels have one key share their data."""
        return label.lower() if self.labels_ignore_case else label

    def reserved_prefix(self, name: str) -> str | None:
        """The start of a name that would be misread as a literal, or None if the name can be used."""
        return next(filter(name.startswith, self.reserved_prefixes), None)


KHRONOS = Dialect(
    name="khronos",
    title="standard NNEF",
    operation_folders=("standard",),
    checks_statically=True,
    has_whole_standard=True,
    casts_to_declared_types=True,
    attributes_need_names=True,
    last_assignment_wins=False,
    header_orders_inputs=True,
    labels_ignore_case=True,
    simplifies_quotients=False,
    ignores_surplus_arguments=False,
    arrays_are_tensors=False,
    unwraps_single_results=False,
    has_symbols_in_code=False,
    zero_is_unknown_size=True,
    constants={},
    has_registries=False,
    reserved_prefixes=(),
    operands_decide_types=False,
    files_decide_types=False,
    quant_decides_types=False,
    proves_shapes_on_load=False,
    indices_count_from_end=False,
    clamps_slice_bounds=True,
    clamps_in_extents="plainest",
    integer_bits=32,
    least_size=1,
)

TRACT = Dialect(
    name="tract",
    title="tract's dialect",
    operation_folders=("standard", "tract"),
    checks_statically=False,
    has_whole_standard=False,
    casts_to_declared_types=False,
    attributes_need_names=False,
    last_assignment_wins=True,
    header_orders_inputs=False,
    labels_ignore_case=False,
    simplifies_quotients=True,
    ignores_surplus_arguments=True,
    arrays_are_tensors=True,
    unwraps_single_results=True,
    has_symbols_in_code=True,
    zero_is_unknown_size=False,
    constants={"inf": math.inf},
    has_registries=True,
    reserved_prefixes=("inf", "true", "false"),
    operands_decide_types=True,
    files_decide_types=True,
    quant_decides_types=True,
    proves_shapes_on_load=True,
    indices_count_from_end=True,
    clamps_slice_bounds=False,
    clamps_in_extents="plainest",
    integer_bits=64,
    least_size=0,
)

AS_TRACT_LOADS = replace(TRACT, clamps_in_extents="written")
AS_OLDER_TRACT_LOADS = replace(TRACT, clamps_in_extents="all")
"""tract's dialect with the clumsy extents that tract itself has, since 0.23 and before it. They are never shown."""

DIALECTS_BY_NAME = {dialect.name: dialect for dialect in (KHRONOS, TRACT)}
