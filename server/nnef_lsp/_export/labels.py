"""The labels of an export, which name files that Linux, macOS and Windows can all hold."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import file_name_of
from nnef_lsp._container.model import GRAPH, QUANT
from nnef_lsp._ir.graph import Step
from nnef_lsp._ir.queries import steps_with_loops
from nnef_lsp._ops.names import SUBMODEL

TENSOR_SUFFIX = ".dat"
RESOURCE_SUFFIX = ".json"
SUBMODEL_SUFFIX = f"/{GRAPH}"
FILE_SUFFIXES = {"variable": TENSOR_SUFFIX, "tract_resource_get": RESOURCE_SUFFIX, SUBMODEL: SUBMODEL_SUFFIX}
"""For each operation whose `label` names a file, what follows the label in the file's name."""

_NOT_STANDARD = re.compile(r"[^A-Za-z0-9_./-]")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)
_LONGEST_PART = 250
"""In bytes. With a suffix, that is the 255 that file systems allow."""
_SHORTENED_PART = 240


def labelled_file(step: Step) -> tuple[str, str] | None:
    """The label and the suffix of the file that a step reads, if it reads one."""
    if step.shipped is None or step.operation not in FILE_SUFFIXES:
        return None
    label = step.arguments.get("label")
    return (label, FILE_SUFFIXES[step.operation]) if isinstance(label, str) else None


class Labels:
    """Gives out the labels of an export. Variables share one exactly if they shared their data in the source.

    No part of a label is hidden, since tract skips such files. With `keeps_spelling`, a label changes only where some
    system cannot hold its file. Without, it also keeps to the standard's characters.
    """

    def __init__(self, analysis: Analysis, *, keeps_spelling: bool) -> None:
        self._analysis = analysis
        self._keeps_spelling = keeps_spelling
        self._by_source: dict[tuple[str, str, tuple[str, str | None] | None], str] = {}
        self._files = {GRAPH, QUANT}
        self._folders: dict[str, str] = {}
        """The one spelling of each folder. Its key, like each of `_files`, is folded."""

    def reserve(self, steps: Iterable[Step]) -> None:
        """Lets the labels that are fine stay, by giving them out before a changed one can take their place."""
        for label, suffix in filter(None, map(labelled_file, steps_with_loops(steps))):
            if self._free_name(_path_of(label, suffix), suffix) == label.lstrip("/") + suffix:
                self.legal(label, suffix)

    def legal(self, label: str, suffix: str = TENSOR_SUFFIX) -> str:
        """The export's label for one of the source's."""
        path = _path_of(label, suffix)
        # Labels that count as one can still name files that differ by case, or two tensors of a `.safetensors` file.
        inventory = self._analysis.inventory
        file = inventory.tensor(label) if inventory and suffix == TENSOR_SUFFIX else None
        key = self._analysis.dialect.label_key(path), suffix, (file.name, file.entry) if file else None
        if key not in self._by_source:
            self._by_source[key] = self._take(self._free_name(path, suffix)).removesuffix(suffix)
        given = self._by_source[key]
        return label if self._keeps_spelling and given == label.lstrip("/") else given

    def _free_name(self, path: str, suffix: str) -> str:
        unwanted = _NOT_ON_WINDOWS if self._keeps_spelling else _NOT_STANDARD
        stem = "/".join(map(_portable_part, unwanted.sub("_", path).split("/")))
        names = (self._in_known_folders(stem + (f"_{number}" if number > 1 else "") + suffix) for number in count(1))
        return next(name for name in names if _folded(name) not in self._files and _folded(name) not in self._folders)

    def _in_known_folders(self, name: str) -> str:
        """Folders that differ only in case are one on some systems, and tract would then miss the files of either."""
        *parts, file = name.split("/")
        above = ""
        for part in parts:
            folder = above + part
            while _folded(folder) in self._files:
                folder += "_"
            above = self._folders.get(_folded(folder), folder) + "/"
        return above + file

    def _take(self, name: str) -> str:
        self._files.add(_folded(name))
        folder = name
        while folder := folder.rpartition("/")[0]:
            self._folders[_folded(folder)] = folder
        return name


def _path_of(label: str, suffix: str) -> str:
    return (file_name_of(label, suffix) or "_").removesuffix(suffix)


def _portable_part(part: str) -> str:
    if len(part.encode()) > _LONGEST_PART:
        part = part.encode()[:_SHORTENED_PART].decode(errors="ignore")
    # Windows drops a last dot or space, and takes a device's name for that device whatever its extension.
    return _DEVICE.sub(r"\1_", re.sub(r"^\.|[. ]$", "_", part)) or "_"


def _folded(name: str) -> str:
    """Names that fold alike are one file on macOS or on Windows."""
    return unicodedata.normalize("NFD", name).casefold()
