"""Compares two paired operations in themselves: their attributes, literal operands, quantisers and types."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterator

from nnef_lsp._dims import UNKNOWN, show_shape
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.nodes import EITHER_OPERAND, QUANTISERS, RESOURCE, TENSOR, DiffNode, ResultQuantiser
from nnef_lsp._insight.diff.phrases import called, from_to, shown
from nnef_lsp._ir.attributes import settled
from nnef_lsp._ir.graph import Step
from nnef_lsp._ops.axes import layout
from nnef_lsp._ops.element_types import F64
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import contains

_LARGEST_SINGLE = 3.4e38


def own_changes(aligned: GraphAlignment, old: DiffNode, new: DiffNode, *, is_resized: bool) -> list[str]:
    """A clause for each difference within a pair, as opposed to what it reads.

    `is_resized` says that an earlier change gave a tensor a new shape.
    """
    clauses: list[str] = []
    if old.form != new.form:
        if old.is_opaque or new.is_opaque:
            return [f"{called(new)} changed"]
        if new.role == "operation":
            clauses += _argument_changes(aligned, old, new, is_resized)
    if clauses or new.role != "operation":
        return clauses
    if types := _other_types(old, new):
        clauses.append(f"the type of {called(new)} changed from {types[0]} to {types[1]}")
    if not is_resized and aligned.old.graph.dialect is not aligned.new.graph.dialect:
        clauses += _other_reading(aligned, old, new)
    return clauses


def _other_types(old: DiffNode, new: DiffNode) -> tuple[object, object] | None:
    """The old and the new type of a result, if it changed by itself, and not with the types of the operands.

    A number may be written as 1 or as 1.0, so the type of a literal counts only in what is computed from it.
    """
    assert old.step and new.step
    pairs = list(zip(_computed_operands(old), _computed_operands(new), strict=False))
    before, after = old.step.generic, new.step.generic
    if before and after and before != after and all(was.type == now.type for was, now in pairs):
        return before, after
    is_output = any(reader.role == "output" for _, reader in new.readers)
    if (is_output or not new.is_literal) and old.results and new.results and not old.step.body:
        types = old.results[0].inferred.dtype, new.results[0].inferred.dtype
        if all(types) and types[0] != types[1] and all(was.dtype == now.dtype for was, now in pairs):
            return types
    return None


def _computed_operands(node: DiffNode) -> list[Tensor]:
    edges = (edge for edge in node.edges if edge.source.results and not edge.source.is_literal)
    return [edge.source.results[edge.result].inferred for edge in edges]


def _other_reading(aligned: GraphAlignment, old: DiffNode, new: DiffNode) -> Iterator[str]:
    """The two dialects may give one call results of different shapes, as for a pool over the channels."""
    assert old.step and new.step
    if old.results and new.results and _are_fed_alike(aligned, old.step, new.step):
        was, now = aligned.old.shape_of(old.results[0]), aligned.new.shape_of(new.results[0])
        if was is not None and now is not None and was != now and UNKNOWN not in (*was, *now):
            yield f"{called(new)} gives {show_shape(now)} in the new model's dialect, and {show_shape(was)} in the old"


def _are_fed_alike(aligned: GraphAlignment, old: Step, new: Step) -> bool:
    """Whether their operands have the same shapes."""
    return list(map(aligned.old.shape_of, old.operands)) == list(map(aligned.new.shape_of, new.operands))


def _argument_changes(aligned: GraphAlignment, old: DiffNode, new: DiffNode, is_resized: bool) -> Iterator[str]:
    """A clause for each argument that differs.

    An argument has changed only if both its text and its effect have. So `stride = []` is `stride = [1, 1]`, and
    automatic padding has not changed when an earlier edit makes it come to other numbers.
    """
    assert old.step and new.step
    is_double = any(each.inferred.dtype == F64 for each in (*new.results, *new.step.operands))
    differing = [
        name
        for name in dict.fromkeys((*new.arguments, *old.arguments))
        if name != QUANTISERS and not _are_equal(old.arguments.get(name), new.arguments.get(name), is_double)
    ]
    if not differing:
        return
    following = _attributes(old.step, new.step) if _follows_shapes(aligned, old.step, new.step, is_resized) else ()
    before, after = settled(old.step, aligned.old.graph.facts), settled(new.step, aligned.new.graph.facts)
    is_reduction = new.step.traits.family == "reduction"
    for name in differing:
        was, now = old.arguments.get(name), new.arguments.get(name)
        if name == RESOURCE:
            if was is not None and now is not None:
                yield f"the value that {called(new)} reads changed {from_to(was, now)}"
        elif name == EITHER_OPERAND and isinstance(was, tuple) and isinstance(now, tuple):
            was, now = (was[1], now[1]) if was[0] == now[0] else (was, now)
            yield f"an operand of {called(new)} changed {from_to(_named(old, name, was), _named(new, name, now))}"
        elif (
            name in following
            or (_only_tensors(was) and _only_tensors(now))
            or (is_reduction and _are_reordered(was, now))
            or _is_respelt(new.operation, name, was, now)
        ):
            continue
        elif name not in before or name not in after:
            # The other dialect may lack a parameter, and then does what its default does.
            step, value = (old.step, was) if name in before else (new.step, now)
            parameters = step.shipped.signature.parameters if step.shipped else ()
            if not any(each.name == name and each.default == value for each in parameters):
                yield f"`{name}` of {called(new)} changed from {shown(was)} to {shown(now)}"
        elif not _are_equal(before[name], aligned.new.renamed(after[name]), is_double):
            was, now = before[name] if was == () else was, after[name] if now == () else now
            yield f"`{name}` of {called(new)} changed {from_to(_named(old, name, was), _named(new, name, now))}"


def _named(node: DiffNode, parameter: str, value: object) -> object:
    """The last edge of a parameter in the place of `TENSOR`."""
    return [edge for edge in node.edges if edge.parameter == parameter][-1] if value is TENSOR else value


def quantiser_change(old: DiffNode, new: DiffNode) -> tuple[str, str] | None:
    """A message and its gist, if `graph.quant` says something else of their results.

    Each tensor has a range of its own, so the gist has no numbers.
    """
    before, after = _entries(old), _entries(new)
    if old.is_opaque or new.is_opaque or _are_equal(before, after, is_double=False):
        return None
    was, now = _quantisers(old), _quantisers(new)
    if was == now:
        return f"the fragment that `graph.quant` calls in {now} changed", ""
    if not (before and after):
        gist = f"{'added an' if after else 'removed the'} entry in `graph.quant`"
        return f"{gist}: {was or now}", gist
    if len(before) == len(after) == 1 and before[0]._replace(arguments=()) == after[0]._replace(arguments=()):
        first, second = dict(before[0].arguments), dict(after[0].arguments)
        keys = [key for key in first | second if not _are_equal(first.get(key), second.get(key), is_double=False)]
        clauses = [f"`{key}` in `graph.quant` changed {from_to(first.get(key), second.get(key))}" for key in keys]
        return "; ".join(clauses), f"{keys} in `graph.quant`"
    return f"the entry in `graph.quant` changed from {was} to {now}", ""


def _entries(node: DiffNode) -> tuple[ResultQuantiser, ...]:
    entries = node.arguments.get(QUANTISERS)
    return entries if isinstance(entries, tuple) else ()


def _quantisers(node: DiffNode) -> str:
    calls = [
        f"{each.operation}({', '.join(f'{key} = {shown(value)}' for key, value in each.arguments)})"
        + (f" for `{node.results[each.result].name}`" if len(node.results) > 1 else "")
        for each in _entries(node)
    ]
    return ", ".join(calls)


def _are_reordered(old: object, new: object) -> bool:
    return isinstance(old, tuple) and isinstance(new, tuple) and Counter(old) == Counter(new)


def _is_respelt(operation: str, parameter: str, old: object, new: object) -> bool:
    """Whether two values of an attribute that can be written in many ways mean the same."""
    match operation, parameter, old, new:
        case "split", "ratios", tuple(was), tuple(now) if len(was) == len(now):
            return all(isinstance(it, int) and it > 0 for it in (*was, *now)) and all(
                a * now[0] == b * was[0] for a, b in zip(was, now, strict=True)
            )
        case "constant", "value", tuple(was), tuple(now):
            return 1 in (len(was), len(now)) and len({*was, *now}) == 1
        case "tract_core_einsum", "expr", str(was), str(now):
            return _letters_numbered(was) == _letters_numbered(now)
    return False


def _letters_numbered(expression: str) -> list[int | str]:
    """Without an arrow, the result's axes follow the alphabet, so the letters matter."""
    return [expression.index(it) if it.isalpha() and "->" in expression else it for it in expression]


def _only_tensors(value: object) -> bool:
    return value is TENSOR or (isinstance(value, tuple) and bool(value) and all(item is TENSOR for item in value))


def _attributes(*steps: Step) -> set[str]:
    """The parameters that take no tensor. A number that stands for a tensor is data, and never follows from a shape."""
    parameters = [each for step in steps if step.shipped for each in step.shipped.signature.parameters]
    return {name for step in steps for name in step.arguments} - {
        each.name for each in parameters if contains(each.type, "tensor")
    }


def _only_reshapes(step: Step) -> bool:
    return step.traits.rearranges and step.traits.axes is not layout.transpose and not step.failure


def _follows_shapes(aligned: GraphAlignment, old: Step, new: Step, is_resized: bool) -> bool:
    """Whether the attributes of two steps differ only in their spelling, or because of an earlier change."""
    if _only_reshapes(new):
        was, now = aligned.old.shape_of(old.results[0]), aligned.new.shape_of(new.results[0])
        if was is not None and was == now and UNKNOWN not in was:
            return True
        if is_resized and not _are_fed_alike(aligned, old, new) and len(was or ()) == len(now or ()):
            return True
    before, after = (
        [each.inferred.items for each in step.attribute_sources if each.inferred.type != "scalar"]
        for step in (old, new)
    )
    return is_resized and len(before) == len(after) and before != after


def _are_equal(old: object, new: object, is_double: bool) -> bool:
    """Exporters print one number of single precision with more or fewer digits."""
    if old == new:
        return True
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(_are_equal(*items, is_double) for items in zip(old, new, strict=True))
    if not (isinstance(old, float) and isinstance(new, float)):
        return False
    if math.isnan(old) or math.isnan(new):
        return math.isnan(old) and math.isnan(new)
    fits = not is_double and max(abs(old), abs(new)) < _LARGEST_SINGLE
    return fits and struct.pack("f", old) == struct.pack("f", new)
