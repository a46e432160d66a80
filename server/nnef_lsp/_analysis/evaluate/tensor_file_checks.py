"""Checks the tensor files of a model against what its graph declares."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding, Spot, Where
from nnef_lsp._codes import Code
from nnef_lsp._codes import files as codes
from nnef_lsp._container import Inventory, TensorHeader
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.values import Tensor


class FileFault(NamedTuple):
    """Something wrong with a file of the model."""

    code: Code
    message: str

    def finding(self, at: Where) -> Finding:
        # The message can hold the name of a file, whose braces must not be taken for placeholders.
        return Finding(self.code, "{0}", at, (self.message,))


def check_container(inventory: Inventory) -> list[FileFault]:
    """The faults that belong to no one statement."""
    return [
        FileFault(codes.LABEL_OUTSIDE_MODEL if problem.outside else codes.BROKEN_ARCHIVE, problem.message)
        for problem in inventory.problems
    ]


def missing_file(inventory: Inventory, at: Spot, uses_bundle: bool) -> Finding | None:
    """The finding for a variable without a file. An unreadable bundle may be unrelated, so it draws only a warning."""
    message = "there is no tensor file for {0}"
    if not inventory.complete:
        return None
    if damage := inventory.bundled.damage:
        code = codes.LABEL_OUTSIDE_MODEL if damage.outside else codes.MISSING_TENSOR_FILE
        return Finding(code, message + "; {1}", at, (at, str(damage.problem)), severity="warning")
    return Finding(codes.MISSING_TENSOR_FILE, message, at, (at,)) if uses_bundle or inventory.has_dat_files else None


def check_variable(
    inventory: Inventory, label: str, tensor: Tensor, dialect: Dialect, quantised: bool
) -> FileFault | None:
    """The fault in a variable's file, or None if it has none or is missing.

    `quantised` says whether `graph.quant` has an entry for the variable.
    """
    file = inventory.tensor(label)
    if file is None:
        return None
    header = file.header
    if header is None:
        return FileFault(codes.LABEL_OUTSIDE_MODEL if file.outside else codes.BROKEN_TENSOR_FILE, str(file.problem))
    if tensor.shape is not None and not _has_shape(header, tensor.shape):
        declared = ", ".join(map(str, tensor.shape))
        holds = f"`{file.name}` holds a tensor of shape {list(header.shape)}"
        return FileFault(codes.TENSOR_FILE_MISMATCH, f"{holds}, but the variable's shape is [{declared}]")
    if dialect.files_decide_types or tensor.type is None:
        return None
    return _check_item_type(file.name, header, tensor.type, quantised)


def _has_shape(header: TensorHeader, shape: tuple[object, ...]) -> bool:
    numbers = [extent for extent in shape if isinstance(extent, int)]
    if header.block:
        return len(numbers) < len(shape) or prod(numbers) == header.volume
    return len(shape) == len(header.shape) and all(
        extent == stored for extent, stored in zip(shape, header.shape, strict=True) if isinstance(extent, int)
    )


def _check_item_type(name: str, header: TensorHeader, declared: str, quantised: bool) -> FileFault | None:
    holds = f"`{name}` holds {header.describe_items()}"
    if not header.is_standard:
        return FileFault(codes.TENSOR_FILE_MISMATCH, f"{holds}, which only tract reads; use `--dialect tract`")
    # Older converters store quantised weights under the plain integer codes.
    if header.type != declared and not (quantised and (declared, header.type) == ("scalar", "integer")):
        message = f"{holds}, but the variable is `{declared}`; such a file belongs to a `variable<{header.type}>`"
        return FileFault(codes.TENSOR_FILE_MISMATCH, message)
    if header.quantised and not quantised and header.value_range is None:
        message = f"{holds}, but `graph.quant` has no entry that says what they stand for"
        return FileFault(codes.MISSING_QUANTIZATION, message)
    return None
