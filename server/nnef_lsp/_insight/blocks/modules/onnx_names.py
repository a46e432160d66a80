"""Reads scopes from the identifiers that tract makes of ONNX's node names.

`/layers.0/q_proj/MatMul` becomes `__layers_0_q_proj_MatMul`, in which a slash, a dot and an underscore all look the
same. An underscore is read as a separator only where the file gives a reason. What stays in doubt is left as it is
written, in angle brackets.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import TypeAlias

from nnef_lsp._insight.blocks.modules.labels import DEEPEST_PATH, ModulePath, garbled
from nnef_lsp._insight.blocks.modules.onnx_operators import ONNX_OPERATORS

Words: TypeAlias = tuple[str, ...]
"""The text between the underscores of a scope."""

_USUAL_NAMES = """
    act_fn c_attn c_fc c_proj cross_attn down_proj embed_positions embed_tokens encoder_attn final_layer_norm gate_proj
    gate_up_proj global_pool in_proj input_layernorm k_proj lm_head o_proj out_proj patch_embed
    post_attention_layernorm q_proj qkv_proj rotary_emb self_attn up_proj v_proj
"""
"""Names of modules that PyTorch's libraries use so widely that their underscores are no separators."""
_NORMS = ("ln", "norm", "layer", "layernorm", "bn")
"""A norm is often named after the sibling that it stands beside, as in `attn_ln`."""
_LONGEST_NAME = 6
_MANGLED = re.compile(r"__?[A-Za-z]|__\d")


def scope_words(identifier: str) -> Words | None:
    """What comes before the operator, if the identifier is made of a node's name."""
    if not _MANGLED.match(identifier):
        return None
    words = identifier.lstrip("_").split("_", 4 * DEEPEST_PATH)
    end = next((at for at, word in enumerate(words) if word in ONNX_OPERATORS), None)
    return None if end is None else tuple(filter(None, words[:end]))


class ScopeReader:
    """Splits the scopes of one file into names, with the help of the paths that its labels spell out."""

    def __init__(self, scopes: Collection[Words], spelt_out: Iterable[ModulePath]) -> None:
        paths = set(spelt_out)
        self._scopes = scopes
        self._names = {part for path in paths for part in path} | set(_USUAL_NAMES.split())
        pairs = {pair for path in paths for pair in pairwise(path)}
        self._parents = {parent for parent, child in pairs if not child.isdecimal()}
        self._lists = {parent for parent, child in pairs if child.isdecimal()}
        self._pairs = pairs
        self._first_words = {part.partition("_")[0] for path in paths for part in path if "_" in part}
        self._scopes_below = Counter(words[:end] for words in scopes for end in range(1, len(words)))

    def path(self, words: Words) -> ModulePath:
        path: list[str] = []
        start = at = 0
        """`words[start:at]` is the last name, with its indices."""
        while at < len(words) and len(path) < DEEPEST_PATH:
            if words[at].isdecimal():
                path.append(words[at])
                at += 1
            elif at > start and _is_repeated(words, start, at):
                start, at = at, 2 * at - start
            else:
                name, end = self._name_at(words, at)
                path.append(name)
                start, at = at, end
        return tuple(path)

    def _name_at(self, words: Words, start: int) -> tuple[str, int]:
        """The name that starts at a word, and where it ends."""
        ends = range(min(start + _LONGEST_NAME, len(words)), start, -1)
        for end in ends:
            name = "_".join(words[start:end])
            if (name in self._names or end == start + 1) and self._ends_name(words, end, name):
                return name, end
        for end in reversed(ends):
            if _is_repeated(words, start, end):
                return "_".join(words[start:end]), end
        for end in range(start + 1, len(words)):
            is_below = self._is_container(words, end) or self._is_parent(words, end)
            if self._is_index(words, end) if words[end].isdecimal() else is_below:
                return garbled("_".join(words[start:end])), end
        return garbled("_".join(words[start:])), len(words)

    def _ends_name(self, words: Words, end: int, name: str) -> bool:
        """Whether the file gives a reason to read the underscore after a name as a separator."""
        if end == len(words):
            return True
        if words[end].isdecimal():
            return name in self._lists or self._is_index(words, end)
        if _is_repeated(words, end - name.count("_") - 1, end) or self._is_container(words, end):
            return True
        following = ["_".join(words[end : end + count]) for count in range(1, _LONGEST_NAME)]
        if any((name, child) in self._pairs for child in following):
            return True
        if words[end] in _NORMS:
            return False
        has_long_child = any("_" in child and child in self._names for child in following)
        # `intermediate_dense` shares a word with `intermediate_act_fn`, and no module.
        is_shared = self._scopes_below[words[:end]] > 1 and name not in self._first_words
        return name in self._parents or self._is_parent(words, end) or (has_long_child and is_shared)

    def _is_index(self, words: Words, at: int) -> bool:
        """A list starts at 0, whereas `ln_1` is a name, and `relu_1` the second call of `relu`."""
        first = (*words[:at], "0")
        return words[at].isdecimal() and (first in self._scopes or first in self._scopes_below)

    def _is_parent(self, words: Words, end: int) -> bool:
        """Whether the words up to `end` are a scope of their own, with several below it."""
        return words[:end] in self._scopes and self._scopes_below[words[:end]] > 1

    def _is_container(self, words: Words, start: int) -> bool:
        return any(_is_repeated(words, start, start + count) for count in range(1, _LONGEST_NAME))


def _is_repeated(words: Words, start: int, end: int) -> bool:
    """Whether some words come again with an index, as the name of a `Sequential` does in that of its member."""
    after = 2 * end - start
    return after < len(words) and words[end:after] == words[start:end] and words[after].isdecimal()
