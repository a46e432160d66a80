"""The files around a graph: folders, archives and tensor files. The only reader of models on disk.

It knows no NNEF syntax and reads nothing outside a model. Only `arrays` imports NumPy.
"""

from nnef_lsp._container.discovery import find_models, models_owning, open_model
from nnef_lsp._container.errors import ModelError, ScanCancelled, TextError, UnwritableFileError
from nnef_lsp._container.labels import escapes, file_name_of
from nnef_lsp._container.model import ContainerProblem, Inventory, ModelFiles
from nnef_lsp._container.tensor_file import TensorFile, TensorHeader

__all__ = [
    "ContainerProblem",
    "Inventory",
    "ModelError",
    "ModelFiles",
    "ScanCancelled",
    "TensorFile",
    "TensorHeader",
    "TextError",
    "UnwritableFileError",
    "escapes",
    "file_name_of",
    "find_models",
    "models_owning",
    "open_model",
]
