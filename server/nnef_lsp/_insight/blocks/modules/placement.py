"""Decides the module of each computation: by its identifier, else by its weights, else by its neighbours."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial, reduce

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.modules.labels import ModulePath, common_path, node_scope, parameter_owner
from nnef_lsp._insight.blocks.modules.neighbours import among_labelled, among_scoped
from nnef_lsp._insight.blocks.modules.onnx_names import ScopeReader, scope_words
from nnef_lsp._insight.blocks.modules.scopes import ScopePaths, has_traced_index, is_wrapped, traced_scope, unwrapped


def module_paths(computations: Sequence[Computation]) -> Mapping[Computation, ModulePath]:
    """A computation that is in no module has an empty path, or none."""
    scopes = _onnx_scopes(computations)
    is_from_onnx = bool(scopes)
    owners = _owners(computations, is_from_onnx)
    if not is_from_onnx:
        identifiers = {each.name for each in computations}
        scopes = {each: scope for each in computations if (scope := traced_scope(each.name, identifiers))}
        if is_wrapped((scopes[each], owner) for each, owner in owners.items() if each in scopes):
            scopes = {each: unwrapped(scope) for each, scope in scopes.items()}
    distinct = dict.fromkeys(scopes.values())
    modules = ScopePaths(distinct, [(scopes[each], owner) for each, owner in owners.items() if each in scopes])
    if not (is_from_onnx or modules.is_confirmed or any(map(has_traced_index, distinct))):
        # If all weights have one path, that is only the folder of their files.
        is_folder = len(set(owners.values())) == 1 and sum(each.is_layer for each in owners) > 1
        return {} if is_folder or not owners else among_labelled(computations, owners)
    path_of = cache(modules.path)
    paths = {each: path_of(scope) for each, scope in scopes.items()}
    readers = Counter(weight.label for each in computations for weight in each.weights)
    for each, owner in owners.items():
        path = paths.get(each)
        if (
            path is None
            or _is_member(each, owner, path)
            or (not is_from_onnx and _is_second_name(each, owner, path, readers))
        ):
            paths[each] = owner
    called = {path_of(scope[:end]) for scope in distinct for end in range(len(scope) + 1)}
    return among_scoped(computations, paths, called | set(owners.values()))


def _is_member(computation: Computation, owner: ModulePath, path: ModulePath) -> bool:
    """Whether a module applies the weights of one of its members itself, as PyTorch's attention does `out_proj`."""
    return computation.is_layer and len(path) > 0 and owner[: len(path)] == path


def _is_second_name(computation: Computation, owner: ModulePath, path: ModulePath, readers: Counter[str]) -> bool:
    """Whether the weights are declared under another name than the module that calls them, and nothing else does."""
    is_related = common_path(owner, path) in (owner, path) and len(path) > 0
    return not is_related and all(readers[weight.label] == 1 for weight in computation.weights)


def _onnx_scopes(computations: Sequence[Computation]) -> dict[Computation, ModulePath]:
    scopes = {each: node_scope(each.name) for each in computations if each.name.startswith("/")}
    mangled = {each: words for each in computations if (words := scope_words(each.name)) is not None}
    if mangled:
        labels = {weight.label for each in computations for weight in each.weights}
        spelt_out = [node_scope(label) if label.startswith("/") else parameter_owner(label, True) for label in labels]
        path_of = cache(ScopeReader(set(mangled.values()), spelt_out).path)
        scopes |= {each: path_of(words) for each, words in mangled.items()}
    return scopes


def _owners(computations: Sequence[Computation], is_from_onnx: bool) -> dict[Computation, ModulePath]:
    """The module that has the weights of each computation.

    A weight that is put to another use, as an embedding is in a tied head, says nothing of that second reader.
    """
    owner_of = cache(partial(parameter_owner, is_from_onnx=is_from_onnx))
    first_use: dict[str, str] = {}
    owners = {}
    for each in computations:
        checkpoint()
        labels = [label for label, _ in each.weights if first_use.setdefault(label, each.operation) == each.operation]
        paths = list(filter(None, map(owner_of, labels)))
        if paths and (owner := reduce(common_path, paths)):
            owners[each] = owner
    return owners
