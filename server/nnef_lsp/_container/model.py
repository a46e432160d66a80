"""What folders and archives have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nnef_lsp._container.bundles import BundledTensors
from nnef_lsp._container.errors import ModelError
from nnef_lsp._container.labels import file_name_of
from nnef_lsp._container.tensor_file import TensorFile, TensorHeader

GRAPH = "graph.nnef"
QUANT = "graph.quant"
SUBMODEL_SUFFIXES = (".nnef.tar", ".nnef.tgz", ".nnef.tar.gz")
MOST_TEXT_BYTES = 256 << 20
MOST_SIDE_FILE_BYTES = 8 << 20
"""The most bytes in a JSON resource or a fragment library; a larger one is passed over."""
MOST_NESTING = 8
"""How deep submodels may nest. A link or a crafted archive can make a model contain itself."""

Progress = Callable[[int, int], None]
"""Is called with how many bytes of the file have been read, and with its size."""
Cancelled = Callable[[], bool]
Data = bytes | memoryview


class ContainerProblem(NamedTuple):
    """A fault of the container that belongs to no one variable."""

    message: str
    outside: bool = False
    """Whether it is a member that leads out of the model, as opposed to damage."""


class Inventory(ABC):
    """The tensor files, submodels and resources beside a graph. Answers are cached: reopen a model that changed."""

    has_dat_files: bool
    bundled: BundledTensors
    problems: tuple[ContainerProblem, ...] = ()
    complete: bool = True
    """False when damage ended the scan, so that a file which seems missing may not be."""

    @property
    def has_tensors(self) -> bool:
        """Whether any file may hold weights. A `.safetensors` file counts, though it may belong to something else."""
        return self.has_dat_files or bool(self.bundled or self.bundled.damage)

    @property
    @abstractmethod
    def byte_order_marks(self) -> tuple[str, ...]:
        """The names of the graph's file and of `graph.quant`, as far as they start with a byte order mark."""

    @property
    @abstractmethod
    def broken_dat_files(self) -> tuple[TensorFile, ...]:
        """The `.dat` files that hold no tensor, whether or not a label names them. Those of submodels are left out."""

    @abstractmethod
    def tensor(self, label: str) -> TensorFile | None:
        """The file of a label; None if it is missing or outside the model. Case counts only if files differ by it."""

    @abstractmethod
    def submodel(self, label: str) -> ModelFiles | None:
        """The model in the folder `label`, or in `label.nnef.tar` or `label.nnef.tgz`, if it can be opened."""

    @abstractmethod
    def resource(self, label: str) -> Any:
        """The parsed content of `label.json`; None if there is none that can be read."""


class ModelFiles(ABC):
    """The files of one model, in a folder or in an archive: the graph's text, `graph.quant` and the tensors."""

    path: Path
    """The archive, or the graph's text file."""
    is_archive: bool
    graph_name: str
    quant_name: str

    @abstractmethod
    def graph_text(self) -> str: ...

    @abstractmethod
    def quant_text(self) -> str | None:
        """The text of `graph.quant`, if any. In an archive it can be the last member, so this may wait for `scan`."""

    @abstractmethod
    def libraries(self) -> dict[str, str]:
        """The other `*.nnef` files beside the graph, by name. In an archive this waits for `scan`."""

    @abstractmethod
    def scan(self, progress: Progress | None = None, cancelled: Cancelled | None = None) -> Inventory:
        """Takes the inventory, once. Damage and refusals become its `problems`; only `ScanCancelled` is raised."""

    @property
    @abstractmethod
    def is_scanned(self) -> bool:
        """Whether `scan` would return at once."""

    @abstractmethod
    def read_tensors(
        self, labels: Iterable[str], *, in_parts: bool = False
    ) -> Iterator[tuple[str, TensorHeader, Data]]:
        """Each distinct label with its data, in the order that is quickest to read.

        With `in_parts` a label comes once for each of its header's `parts`, so that no large tensor is in memory.
        Raises `ModelError` if a file is missing or broken.
        """

    @abstractmethod
    def claims(self, path: Path) -> bool:
        """Whether writing a file at this path would replace a file of the model, or add one to it."""

    @abstractmethod
    def encloses(self, folder: Path) -> bool:
        """Whether whatever is put into this folder becomes part of the model."""

    def _sound_tensor(self, label: str) -> tuple[TensorFile, TensorHeader]:
        found = self.scan().tensor(label)
        if found is None:
            name = file_name_of(label)
            reason = f"`{name}` is missing" if name else f"the label `{label}` leads out of the model"
            raise ModelError(f"{self.graph_name}: {reason}")
        if found.header is None:
            raise ModelError(f"{self.graph_name}: {found.problem}")
        return found, found.header


def parse_resource(data: bytes | None) -> Any:
    import json

    try:
        return None if data is None else json.loads(data)
    except (ValueError, RecursionError):
        return None
