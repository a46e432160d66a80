"""Every diagnostic code, declared once. The reference page, `explain` and a test of each example read these."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from nnef_lsp._codes.code import SEVERITIES, Code, Severity

__all__ = ["SEVERITIES", "Code", "Severity", "all_codes"]


@cache
def all_codes() -> dict[str, Code]:
    from pkgutil import iter_modules

    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    found = {code.name: code for module in modules for code in vars(module).values() if isinstance(code, Code)}
    return dict(sorted(found.items()))
