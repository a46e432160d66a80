"""Makes the sizes that an exporter traced follow the input: in a `reshape`, a `slice` or an argument of a fragment.

One traced size usually recurs further down, and mending only the first would move the fault there. So the fix goes on
from each fault that it uncovers to the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic, Fragment, Spot
from nnef_lsp._analysis.replay import TracedCall, calls_in
from nnef_lsp._dims import Dim, Poly, exact_quotient, product, symbol
from nnef_lsp._ide.arguments import item_span, plain_argument, written_arguments
from nnef_lsp._ide.edits import Edit, difference
from nnef_lsp._ide.fixes.alignment import Sizes, align, value_at
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.fixes.slices import traced_ends
from nnef_lsp._ide.trials import Draft, EditTrial
from nnef_lsp._ide.writing import as_code
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.tree import Array, Literal, Name

CODES = ("conditional-shape", "reshape-count", "reshape-remainder", "shape-mismatch", "traced-size")

_MOST_ANCESTORS = 64
_MOST_TRIES_PER_FAULT = 8
_MOST_STATEMENTS_ANALYSED = 200_000
"""The most that trials times statements may come to. A fix that stops there is offered again at the next fault."""
_MOST_STEPS = 200


class _Rewrite(NamedTuple):
    statement: int
    edits: list[Edit]
    sizes: Sizes
    follows: tuple[int, Dim] | None = None
    """For the argument of a fragment: an axis, and the extent that the result has to have there or elsewhere."""


def follow_input(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    analysis = draft.analysis
    if not analysis.symbols or draft.index_of(diagnostic) not in analysis.body:
        return
    sizes: Sizes = {symbol(name): size for name, size in analysis.samples.items()}
    current, faults = draft, [diagnostic]
    touched: list[int] = []
    for _ in range(min(_MOST_STEPS, 1 + _MOST_STATEMENTS_ANALYSED // len(analysis.body))):
        step = next(filter(None, (_mend(current, fault, sizes) for fault in faults[:2])), None)
        if step is None:
            break
        rewrite, current = step
        touched.append(rewrite.statement)
        sizes = rewrite.sizes
        # The edits stay inside statements, so these keep their indices.
        uncovered = (each for each in current.with_codes(CODES) if not each.in_quant)
        faults = [each for each in uncovered if current.counts[key := current.key(each)] > draft.counts[key]]
    if touched:
        yield _proposal(draft, current, sorted(set(touched)))


def _proposal(draft: Draft, result: Draft, touched: list[int]) -> Proposal:
    old, new = draft.document, result.document
    edits = [difference(old.statements[at].text, new.statements[at].text, old.start(at)) for at in touched]
    lines = [str(old.position(edit.start)[0] + 1) for edit in edits]
    where = f"on line {lines[0]}" if len(lines) == 1 else f"in {len(lines)} statements"
    return Proposal(f"Make the traced sizes {where} follow the input", edits, result=result)


def _mend(draft: Draft, fault: Diagnostic, sizes: Sizes) -> tuple[_Rewrite, Draft] | None:
    analysis, index = draft.analysis, draft.index_of(fault)
    if index not in analysis.body:
        return None
    for site in _sites(analysis, index):
        mended = []
        for rewrite in islice(_rewrites(analysis, site, sizes, fault), _MOST_TRIES_PER_FAULT):
            trial = EditTrial(draft, rewrite.edits)
            if trial.removes(fault) and trial.leaves_clean(fault) and (rank := _fit(trial.after.analysis, rewrite)):
                mended.append((rank, rewrite, trial.after))
        if mended:
            return max(mended, key=lambda each: each[0])[1:]
    return None


def _fit(analysis: Analysis, rewrite: _Rewrite) -> int:
    """A score for how well the extent that a rewrite puts in shows in the result. A useless rewrite scores 0."""
    if rewrite.follows is None:
        return 1
    axis, extent = rewrite.follows
    shapes = [tensor.shape or () for tensor in analysis.assigned(rewrite.statement).values()]
    statement = analysis.document.statements[rewrite.statement]
    given = (analysis.tensor(name, rewrite.statement) for name in statement.read_names)
    is_kept = any(tensor and tensor.shape in shapes for tensor in given)
    is_in_place = any(shape[axis : axis + 1] == (extent,) for shape in shapes)
    return is_in_place * (2 + is_kept) or int(value_at(extent, rewrite.sizes) is not None and any(shapes))


def _sites(analysis: Analysis, index: int) -> Iterator[int]:
    """The statement and those that it depends on, nearest first, as far as they can hold a traced size.

    A `reshape` to `[1, -1]` fits any batch, so its fault shows only where the result is used.
    """
    statements, fragments = analysis.document.statements, analysis.definitions.fragments
    found = [index]
    for reader in islice(found, _MOST_ANCESTORS):
        statement = statements[reader]
        if any(name in ("reshape", "slice") or name in fragments for name in statement.form.calls):
            yield reader
        sources = {analysis.definition(name, reader) for name in statement.read_names}
        found += sorted((each for each in sources if each is not None and each not in found), reverse=True)


def _rewrites(analysis: Analysis, index: int, sizes: Sizes, fault: Diagnostic) -> Iterator[_Rewrite]:
    is_faulty = index == analysis.document.index_at(fault.start)
    for info in calls_in(analysis, index):
        if isinstance(info.callee, Fragment):
            yield from _of_arguments(analysis, index, info, sizes, is_faulty)
            if is_faulty:
                yield from _of_body(analysis, info.callee.name, sizes)
        else:
            yield from _of_reshape(analysis, index, info, sizes)
            for edit, implied in traced_ends(analysis, index, info, sizes, fault):
                yield _Rewrite(index, [edit], implied)


def _of_body(analysis: Analysis, fragment: str, sizes: Sizes) -> Iterator[_Rewrite]:
    indices = [index for block in analysis.outline.fragments if block.name == fragment for index in block.body]
    for index in indices:
        for info in calls_in(analysis, index):
            yield from _of_reshape(analysis, index, info, sizes)


def _of_reshape(analysis: Analysis, index: int, info: TracedCall, sizes: Sizes) -> Iterator[_Rewrite]:
    if isinstance(info.callee, Fragment) or info.callee.name != "reshape":
        return
    tensor, node = info.arguments.get("input"), written_arguments(analysis, info.node).get("shape")
    items, start, count = (plain_argument(info, name) for name in ("shape", "axis_start", "axis_count"))
    if not (isinstance(tensor, Tensor) and tensor.shape and isinstance(node, Literal | Array)):
        return
    if not (type(items) is tuple and type(start) is int and type(count) is int):
        return
    written = [each for each in items if isinstance(each, int | Poly)]
    if len(written) < len(items) or (isinstance(node, Array) and len(node.items) != len(items)):
        return
    source = tensor.shape[start:] if count == -1 else tensor.shape[start : start + count]
    target = tuple(source[axis] if each == 0 and axis < len(source) else each for axis, each in enumerate(written))
    alignment = align(source, target, sizes)
    texts = alignment and _spelled(analysis, index, source, target, alignment.extents)
    if alignment and texts:
        edits = [Edit(*item_span(analysis.document, index, node, axis), text) for axis, text in texts.items()]
        yield _Rewrite(index, edits, alignment.sizes)


def _spelled(analysis: Analysis, index: int, source: Shape, old: Shape, new: Shape) -> dict[int, str] | None:
    """The new text of the items that change: 0 or -1 where they will do, since any reader of NNEF knows those."""
    changed = [axis for axis in range(len(new)) if new[axis] != old[axis]]
    texts = {axis: "0" for axis in changed if source[axis : axis + 1] == (new[axis],)}
    formulas = {axis: as_code(analysis, new[axis], index) for axis in changed if axis not in texts}
    unspelled = [axis for axis, text in formulas.items() if text is None or (len(formulas) == 1 and -1 not in new)]
    if len(unspelled) > 1:
        return None
    if unspelled and -1 in new:
        free = exact_quotient(product(source), product([extent for extent in new if extent != -1]))
        if not isinstance(free, int):
            return None
        texts[new.index(-1)] = str(free)
    return texts | {axis: "-1" if axis in unspelled else str(text) for axis, text in formulas.items()}


def _of_arguments(
    analysis: Analysis, index: int, info: TracedCall, sizes: Sizes, is_faulty: bool
) -> Iterator[_Rewrite]:
    assert isinstance(info.callee, Fragment)
    statement, base = analysis.document.statements[index], analysis.document.start(index)
    shapes = [each.shape or () for each in info.arguments.values() if isinstance(each, Tensor)]
    extents = dict.fromkeys(pair for shape in shapes for pair in enumerate(shape) if isinstance(pair[1], Poly))
    for name, node in written_arguments(analysis, info.node).items():
        value = plain_argument(info, name)
        if not isinstance(node, Literal):
            continue
        for path, number in _positive_integers(value):
            start, end = Spot(node, path).span(statement)
            for axis, extent in extents:
                traced = value_at(extent, sizes)
                if traced != number and (traced is not None or not is_faulty):
                    continue
                texts = list(filter(None, [as_code(analysis, extent, index)]))
                if not texts and _only_shapes(info.callee, name):
                    texts = ["0", "-1"]
                for text in texts:
                    edit = Edit(base + start, base + end, text)
                    yield _Rewrite(index, [edit], {extent: number, **sizes} if traced else sizes, (axis, extent))


def _positive_integers(value: Value) -> list[tuple[tuple[int, ...], int]]:
    """The value itself or the items of an array, where they are positive integers, each with its path."""
    items = [((at,), each) for at, each in enumerate(value)] if type(value) is tuple else [((), value)]
    return [(path, item) for path, item in items if type(item) is int and item > 0]


def _only_shapes(fragment: Fragment, parameter: str) -> bool:
    """Whether a parameter goes straight into the shapes of `reshape`s and nowhere else, so that 0 and -1 are safe."""
    reads = shapes = 0
    for statement in fragment.body or ():
        reads += statement.read_names.count(parameter)
        arguments = [each for call in statement.call_nodes() if call.name.text == "reshape" for each in call.arguments]
        for argument in arguments:
            if argument.name and argument.name.text == "shape":
                items = argument.value.items if isinstance(argument.value, Array) else (argument.value,)
                shapes += sum(isinstance(item, Name) and statement.slots[item.slot] == parameter for item in items)
    return reads == shapes > 0
