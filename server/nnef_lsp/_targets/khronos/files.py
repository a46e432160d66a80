"""The files of a model that keep the Khronos tools from loading it."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._container import Inventory, TensorFile
from nnef_lsp._targets.profile import Obstacle, rejects


def in_tensor_file(label: str, file: TensorFile) -> Obstacle | None:
    if file.is_named_in_another_case(label):
        return rejects("where the file system heeds case, the Khronos tools find no file for a label in another case")
    return None


def in_files(inventory: Inventory) -> Iterator[Obstacle]:
    for name in inventory.byte_order_marks:
        yield rejects(f"the Khronos parser cannot read the byte order mark at the start of `{name}`")
