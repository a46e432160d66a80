"""Reads the path of a module from the label of a weight, or from the name of an ONNX node."""

from __future__ import annotations

import re
from typing import TypeAlias

from nnef_lsp._insight.blocks.modules.onnx_operators import ONNX_OPERATORS

ModulePath: TypeAlias = tuple[str, ...]
"""Such as `("layers", "0", "attn")`. A part that the file shows only in a garbled form is in angle brackets."""

DEEPEST_PATH = 24
_PART = re.compile(r"[\w-]+")
_PARAMETER_NAMES = ("weight", "bias", "parametrizations")
_TENSORFLOW_OPERATORS = ("BiasAdd", "Conv2D", "FusedBatchNormV3", "ReadVariableOp", "Tensordot")
_NODE_WITH_SUFFIX = re.compile(r"[A-Z]\w*\.\D")
_COUNT = re.compile(r"_\d+$")


def parameter_owner(label: str, is_from_onnx: bool) -> ModulePath:
    """The module of a parameter such as `layers.0.attn.weight` or `block1/conv/kernel`. Empty if it shows none.

    When tract converts an ONNX model it adds `.0` to a parameter's name, and names what it derives after a node.
    """
    if label.startswith("/") or "__" in label:
        return ()
    parts = re.split(r"[./]", label.removesuffix(".0") if is_from_onnx else label)
    end = next((at for at, part in enumerate(parts) if part in _PARAMETER_NAMES), len(parts) - 1)
    operator = next((at for at, part in enumerate(parts[:end]) if _is_operator(part)), None)
    if operator is not None:
        end = operator if "/" in label else 0
    return _checked(parts[:end])


def _is_operator(part: str) -> bool:
    name = _COUNT.sub("", part)
    return name in ONNX_OPERATORS or name in _TENSORFLOW_OPERATORS


def node_scope(name: str) -> ModulePath:
    """The modules that were being called at a node which PyTorch named, such as `/layers/layers.0/attn/MatMul`."""
    path: list[str] = []
    previous = ""
    for scope in name.split("/")[1:-1]:
        if _NODE_WITH_SUFFIX.match(scope):
            break
        # The member of a `Sequential` repeats the name of that container.
        path += scope.removeprefix(f"{previous}.").split(".")
        previous = scope
    return _checked(path)


def _checked(parts: list[str]) -> ModulePath:
    return tuple(parts[:DEEPEST_PATH]) if all(map(_PART.fullmatch, parts)) else ()


def garbled(text: str) -> str:
    """A part of a path that cannot be taken for the name of a module."""
    return f"<{text}>"


def common_path(first: ModulePath, second: ModulePath) -> ModulePath:
    if first is second:
        return first
    for at, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return first[:at]
    return min(first, second, key=len)
