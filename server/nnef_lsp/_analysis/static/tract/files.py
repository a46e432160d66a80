"""The files of a model that keep tract from loading it."""

from __future__ import annotations

from collections.abc import Container, Iterator

from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._container import Inventory, TensorFile


def model_gaps(inventory: Inventory, labels: Container[str] = ()) -> Iterator[TractGap]:
    """The gaps that belong to no statement. The files of `labels` are left out, since their variables report them."""
    for name in inventory.byte_order_marks:
        message = f"tract cannot read the byte order mark at the start of `{name}`"
        yield TractGap(message, help="save the file as UTF-8 without a byte order mark")
    for file in inventory.broken_dat_files:
        label = file.name.removesuffix(".dat")
        if label not in labels and f"/{label}" not in labels:
            message = f"tract reads every `.dat` file of a model, and {file.problem}"
            yield TractGap(message, help="no variable uses this file, so move it out of the model")


def label_gap(label: str, file: TensorFile) -> TractGap | None:
    """The gap between a label and the file that the standard finds for it."""
    if file.is_named_in_another_case(label):
        return TractGap("tract finds no data for a label whose case differs from that of its file's name")
    return None
