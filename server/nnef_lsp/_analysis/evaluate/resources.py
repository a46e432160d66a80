"""Values that `tract_resource_get` reads from a model's JSON files."""

from __future__ import annotations

import re

from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.values import Value

_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[\]]+)")


def resource_value(data: object, key: str) -> Value:
    """`key` is a path such as `$.sizes[0].width`. Only primitives, and lists of them, have a value."""
    for index, name in _STEP.findall(key.removeprefix("$")):
        if index and isinstance(data, list) and int(index) < len(data):
            data = data[int(index)]
        elif isinstance(data, dict) and name in data:
            data = data[name]
        else:
            return UNKNOWN
    if isinstance(data, list) and all(isinstance(item, int | float | str) for item in data):
        return tuple(data)
    return data if isinstance(data, int | float | str) else UNKNOWN
