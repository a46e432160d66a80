"""The calls in a standard file that tract refuses or misreads.

tract reads every file in its own dialect, so the rules of `_ops/tract/` are the one list of the calls that it refuses,
and of the arguments that it ignores. This module adds only where the same call means something else in the standard.
"""

from __future__ import annotations

from nnef_lsp._analysis import missing_body, missing_operation
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._ir.attributes import rule_values
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._ops.effect import Fault
from nnef_lsp._ops.lone_calls import faults_of
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.releases import since
from nnef_lsp._ops.tract.windows import NO_MULTIPLIER
from nnef_lsp._targets.call_list import CallList
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.profile import Obstacle, differs, minor, rejects
from nnef_lsp._targets.tract.spelling import as_obstacle

BACKWARDS = differs("with a negative stride, tract cuts `begin:end` and reverses that; the standard walks backwards")

_OTHER_MEANINGS = CallList()


def in_call(call: JudgedCall) -> Obstacle | None:
    """The gravest obstacle of a call."""
    if call.operation.traits.tract_lacks:
        return as_obstacle(missing_operation(call.name))
    faults = _faults_in_tract(call)
    if refusal := next((fault for fault in faults if fault.code is REFUSED_BY_TRACT), None):
        return _as_obstacle(refusal)
    if other_meaning := _OTHER_MEANINGS.obstacle(call):
        # The other meaning is the cause of any error in the shapes, and says more than that error would.
        return other_meaning._replace(effect="rejects") if any(each.is_error for each in faults) else other_meaning
    return next(filter(None, map(_as_obstacle, faults)), None)


def in_custom_call(name: str) -> Obstacle:
    return as_obstacle(missing_body(name))


def _faults_in_tract(call: JudgedCall) -> tuple[Fault, ...]:
    """The faults that the same call has in tract's dialect."""
    own = lookup(call.name, TRACT.name)
    if own is None or own.rule is call.operation.rule or not call.is_known:
        return ()
    return faults_of(own, rule_values(call.operation, call.arguments))


def _as_obstacle(fault: Fault) -> Obstacle | None:
    message = fault.message_with_parameters
    if fault.refused_by:
        return rejects(message, fault.refused_by)
    if fault.code is REFUSED_BY_TRACT:
        return rejects(message)._replace(is_certain=fault.is_error)
    if fault.is_error:
        return rejects(f"in tract, {message}")
    return differs(message) if fault.code is IGNORED_BY_TRACT else None


@_OTHER_MEANINGS.judges("conv")
def _convolution(call: JudgedCall) -> Obstacle | None:
    multiplies = call.shape("filter")[:1] != call.shape("input")[1:2]
    return rejects(NO_MULTIPLIER) if multiplies and call.integer("groups") == 0 else None


@_OTHER_MEANINGS.judges("deconv")
def _deconvolution(call: JudgedCall) -> Obstacle | None:
    filter = call.shape("filter")
    if filter[1] != 1 or call.integer("groups") not in (0, filter[0]):
        return differs(
            "tract reads a `deconv` filter as [out, in / groups, ...], the standard as [in, out / groups, ...]"
        )
    return differs("tract ignores an `output_shape` that lists every axis") if call.items("output_shape") else None


@_OTHER_MEANINGS.judges("max_pool")
def _max_pool(call: JudgedCall) -> Obstacle | None:
    if call.arguments["border"] == "constant" and _may_pad(call):
        return differs("tract's `max_pool` leaves the padding out, where the border 'constant' counts it as zeros")
    return None


def _may_pad(call: JudgedCall) -> bool:
    padding = call.items("padding") or call.settled_padding()
    return padding is None or any(pair != (0, 0) for pair in padding)


@_OTHER_MEANINGS.judges("max_pool_with_index")
def _pooling_index(call: JudgedCall) -> Obstacle | None:
    return differs(f"in tract, the index of `{call.name}` counts in the input; in the standard, in the window")


@_OTHER_MEANINGS.judges("debox")
def _debox(call: JudgedCall) -> Obstacle | None:
    return differs("tract's `debox` may ignore `output_shape`") if call.items("output_shape") else None


@_OTHER_MEANINGS.judges("nearest_upsample", "multilinear_upsample")
def _upsampling(call: JudgedCall) -> Obstacle | None:
    return rejects(f"tract loads `{call.name}` only after `extension tract_registry tract_core;`")


@_OTHER_MEANINGS.judges("slice")
def _slice(call: JudgedCall) -> Obstacle | None:
    if call.has_negative("stride"):
        return BACKWARDS
    if (0, 0) in zip(call.integers("begin"), call.integers("end"), strict=False):
        message = "since tract 0.23, a `slice` from 0 to 0 is empty; in the standard it is the whole axis"
        return differs(message, since("0.23"))
    return None


@_OTHER_MEANINGS.judges("select")
def _select(call: JudgedCall) -> Obstacle | None:
    has_integer = any(type(value) is int for value in call.arguments.values())
    return rejects("tract takes an integer literal in `select` for an extent, not a tensor") if has_integer else None


@_OTHER_MEANINGS.judges("round")
def _round(call: JudgedCall) -> Obstacle | None:
    return minor("tract rounds -0.5 and other negative halves down, the standard up")
