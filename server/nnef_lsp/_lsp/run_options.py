"""What a client may ask of a run, beyond running."""

from __future__ import annotations

import os

from pygls.exceptions import JsonRpcInvalidParams

from nnef_lsp._api.results import PRECISIONS, RUNTIMES
from nnef_lsp._lsp.configuration import ClientSettings
from nnef_lsp._lsp.connection import Json


def run_options(argument: Json, settings: ClientSettings) -> Json:
    """The options for the worker. Raises `JsonRpcInvalidParams`."""
    keys = ("inputs", "expect", "against", "precision", "rtol", "atol")
    options = {key: argument[key] for key in keys if argument.get(key) is not None}
    for key, value in options.items():
        if key in ("inputs", "expect") and not _is_absolute_path(value):
            raise JsonRpcInvalidParams(f"`{key}` must be the absolute path of an `.npz` file")
        if key in ("rtol", "atol") and not (type(value) in (int, float) and value >= 0):
            raise JsonRpcInvalidParams(f"`{key}` must be a number that is not negative")
        choices = {"against": RUNTIMES, "precision": PRECISIONS}.get(key)
        if choices and value not in choices:
            raise JsonRpcInvalidParams(f"`{key}` must be one of {', '.join(choices)}")
    if "against" in options and "precision" in options:
        raise JsonRpcInvalidParams("`against` runs the model as it is written, so it does not go with `precision`")
    if "against" in options and settings.python:
        # A relative path would be looked for in the server's folder, which may be that of a model.
        python = os.path.expanduser(settings.python) if isinstance(settings.python, str) else None
        if not _is_absolute_path(python):
            raise JsonRpcInvalidParams("the setting `python` must be an absolute path, or one under `~`")
        options["python"] = python
    return options


def _is_absolute_path(value: object) -> bool:
    return isinstance(value, str) and os.path.isabs(value) and "\0" not in value


def title_of(name: str, options: Json) -> str:
    if "against" in options:
        return f"Running {name} against {options['against']}"
    return f"Running {name}" + {"f16": " in f16", "quant": " quantised"}.get(options.get("precision", ""), "")
