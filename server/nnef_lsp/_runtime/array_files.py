"""The user's arrays on disk. Nothing is ever unpickled."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from nnef_lsp._container.arrays import read_tensor_file
from nnef_lsp._container.errors import UnwritableFileError
from nnef_lsp._container.replacing import replacing
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import Refusal, Remedy

_DAMAGED = "it is damaged or cut short"


def _load(path: Path, wanted: Collection[str] | None) -> Array | dict[str, Array | None]:
    try:
        with path.open("rb") as file:
            if not file.peek(6).startswith((b"PK", b"\x93NUMPY")):
                raise Refusal(f"`{path}` is neither an `.npz` nor an `.npy` file")
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            return {name: loaded[name] if wanted is None or name in wanted else None for name in loaded.files}
    except OSError as error:
        raise Refusal(f"`{path}` cannot be read: {error.strerror or error}") from None
    except Refusal:
        raise
    except MemoryError:
        raise Refusal(f"`{path}` cannot be read: its arrays do not fit in memory") from None
    except Exception as error:  # Damage shows as an error of zipfile, zlib, tokenize or NumPy.
        reason = "it holds Python objects, which are never loaded" if "allow_pickle" in str(error) else _DAMAGED
        raise Refusal(f"`{path}` cannot be read: {reason}") from None


def checked_array(array: object, what: str) -> Array:
    """Refuses all but an array of real numbers or flags. `what` names it in the message."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiub":
        raise Refusal(f"{what} is not an array of real numbers or flags")
    return array


def read_npz(path: Path, wanted: Collection[str] | None = None) -> tuple[dict[str, Array], list[str]]:
    """The wanted arrays, and the names of the others."""
    loaded = _load(path, wanted)
    if not isinstance(loaded, dict):
        raise Refusal(f"`{path}` holds one array without a name; save it with `numpy.savez(file, NAME=array)`")
    found = {name: checked_array(array, f"`{name}` in `{path}`") for name, array in loaded.items() if array is not None}
    return found, [name for name in loaded if name not in found]


def read_array(path: Path) -> Array:
    loaded = read_tensor_file(path) if path.suffix == ".dat" else _load(path, ())
    if isinstance(loaded, dict):
        raise Refusal(f"`{path}` holds named arrays", Remedy.PASS_AS_NAMED_INPUTS)
    return checked_array(loaded, f"`{path}`")


def write_npz(path: Path, arrays: Mapping[str, Array]) -> None:
    """A failure leaves an earlier file as it was."""
    try:
        with replacing(path) as file:
            save_npz(file, arrays)
    except UnwritableFileError as error:
        raise Refusal(str(error)) from None


def save_npz(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    """`numpy.savez` would refuse a tensor that is named `file`."""
    from zipfile import ZipFile

    with ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
