"""Which module of the framework each computation comes from, as far as the file's labels and identifiers show it."""

from nnef_lsp._insight.blocks.modules.labels import ModulePath
from nnef_lsp._insight.blocks.modules.placement import module_paths

__all__ = ["ModulePath", "module_paths"]
