"""The changes to paired weights: in shape, in element type and in value."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._container import ModelFiles, TensorHeader
from nnef_lsp._dims import show_shape
from nnef_lsp._insight.diff import Change, DiffNode, GraphAlignment, weight_pairs
from nnef_lsp._insight.diff.change import site_of
from nnef_lsp._insight.diff.digests import file_of, header_of, stored_as


def weight_changes(
    aligned: GraphAlignment, old_files: ModelFiles | None, new_files: ModelFiles | None
) -> Iterator[Change]:
    """Reads again only the weights whose digests differ, and imports NumPy only if there are any."""
    pairs = [
        (old, new, header_of(old_files, old.weight), header_of(new_files, new.weight))
        for old, new in weight_pairs(aligned)
        if old.weight and new.weight
    ]
    to_measure = [
        (old.weight, new.weight)
        for old, new, was, now in pairs
        if old.weight and new.weight and was and now and _are_comparable(was, now)
        if aligned.old.digests[old.weight] != aligned.new.digests[new.weight]
    ]
    values = {}
    if to_measure and old_files and new_files:
        from nnef_lsp._runtime.diff.weights import value_changes

        values = value_changes(old_files, new_files, to_measure)
    for old, new, was, now in pairs:
        assert old.weight and new.weight
        clauses, found = list(_outward_changes(old, new, was, now)), values.get((old.weight, new.weight))
        if found:
            clauses.append(found.gist if found.gist.startswith("changed") else f"was {found.gist}")
        elif was and now and not clauses and not _are_comparable(was, now):
            clauses.append("changed")
        elif was and now and clauses and _are_comparable(was, now):
            clauses.append("has the same values in the same order")
        elif not was and not now and (file_of(old_files, old.weight) or file_of(new_files, new.weight)):
            clauses.append("cannot be compared, since it has a sound file in neither model")
        if clauses:
            gist = "the weight " + ", and ".join(clauses)
            message = f"{gist}: {found.measures}" if found and found.measures else gist
            size = found.largest if found else 0.0
            yield Change("weight", site_of(old), site_of(new), new.weight.label, message, gist, size)


def _are_comparable(old: TensorHeader, new: TensorHeader) -> bool:
    """Whether their stored items are numbers on one scale, which floats and quantised integers are not."""
    kinds = [
        (header.dtype[0] in "iub", header.dtype.startswith("complex"), header.value_range) for header in (old, new)
    ]
    return old.volume == new.volume and kinds[0] == kinds[1] and "string" not in (old.type, new.type)


def _outward_changes(old: DiffNode, new: DiffNode, was: TensorHeader | None, now: TensorHeader | None) -> Iterator[str]:
    if old.arguments["shape"] != new.arguments["shape"]:
        shapes = [node.results[0].inferred.shape for node in (old, new)]
        before, after = ("unknown" if shape is None else show_shape(shape) for shape in shapes)
        yield f"went from the shape {before} to {after}"
    types = [node.results[0].inferred.type for node in (old, new)]
    if was and now and stored_as(was) != stored_as(now):
        yield f"went from {_items(was)} to {_items(now)}"
    elif (was is None) != (now is None):
        yield f"has no sound file in the {'new' if was else 'old'} model"
    elif was is None and None not in types and types[0] != types[1]:
        yield f"went from {types[0]} to {types[1]}"


def _items(header: TensorHeader) -> str:
    span = " for {:g} to {:g}".format(*header.value_range) if header.value_range else ""
    return header.describe_items() + span
