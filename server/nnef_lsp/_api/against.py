"""Holds a run against the user's own tract or Khronos executor, and words the commands that reproduce a failure."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._api.errors import ARGUMENTS, NnefError
from nnef_lsp._api.loading import LoadedModel, LoadOptions
from nnef_lsp._api.results import RUNTIMES
from nnef_lsp._api.running import ArrayFiles, RunRequest, RunResult, SecondRun, Tolerance
from nnef_lsp._container.model import Progress
from nnef_lsp._export.extraction import EDGE_ARRAYS, unused_folder
from nnef_lsp._peers.cross_check import PeerRequest, cross_checked
from nnef_lsp._peers.process import PEERS
from nnef_lsp._peers.shell import command_line, option
from nnef_lsp._runtime.elements import Array
from nnef_lsp._wording import printable

_UNSAVED_INPUTS = Path("inputs.npz")


class AgainstOptions(NamedTuple):
    """The other runtime, as the caller names it."""

    runtime: str
    python: str | None = None
    time_limit: float | None = None
    pulse: int | None = None
    """To stream the model in tract: the units of the time symbol in each pulse."""
    symbol: str | None = None


class RunOrigin(NamedTuple):
    """How the caller named the model and its data, which a command has to repeat."""

    path: Path
    options: LoadOptions | None
    files: ArrayFiles | None
    """None for arrays that are in no file."""


def run_against(
    loaded: LoadedModel, against: AgainstOptions, origin: RunOrigin, progress: Progress | None = None
) -> SecondRun:
    """What `run_at_sizes` is to do after its first run. Raises `NnefError` for options that cannot work."""
    if against.runtime not in RUNTIMES:
        raise NnefError(f"`against` is {against.runtime!r}, but must be one of {', '.join(RUNTIMES)}")
    python = sys.executable if against.python is None else shutil.which(against.python)
    if python is None:
        raise NnefError(printable(f"there is no program `{against.python}` to run as Python"))

    time = None if against.pulse is None else _pulsed_symbol(loaded, against, origin)
    kind, dialect = PEERS[against.runtime], loaded.analysis.dialect
    if dialect.has_registries and not kind.knows_registries:
        raise NnefError(
            f"{kind.title} reads only standard NNEF, and this model is in {dialect.title}; "
            f"run what `nnef-lsp export --target {against.runtime}` writes"
        )

    def second_run(analysis: Analysis, request: RunRequest, ours: RunResult) -> RunResult:
        reproduction = _reproduction(loaded, against, origin, request)
        # A link is not followed, since a virtual environment's Python is one.
        peer = PeerRequest(kind, os.path.abspath(python), against.time_limit, reproduction)
        if time and against.pulse:
            from nnef_lsp._peers.pulsing import pulse_checked

            return pulse_checked(loaded.files, analysis, request, ours, peer, time, against.pulse, progress)
        return cross_checked(loaded.files, analysis, request, ours, peer, progress)

    return second_run


def _pulsed_symbol(loaded: LoadedModel, against: AgainstOptions, origin: RunOrigin) -> str | None:
    """Raises `NnefError` for a pulse that cannot work. None for a model with errors, which is not run at all."""
    from nnef_lsp._api.streaming import checked_pulse, time_symbol

    if not PEERS[against.runtime].pulses:
        raise NnefError("only tract can stream a model in pulses")
    if loaded.analysis.has_errors:
        return None
    if not loaded.analysis.dialect.has_symbols_in_code:
        raise NnefError(
            "tract can pulse only along a symbol in the code, and a standard file has none; "
            "run what `nnef-lsp export --target tract` writes"
        )
    time = time_symbol(loaded, against.symbol, origin.options.names if origin.options else ARGUMENTS)
    if time not in loaded.analysis.definitions.symbols:
        raise NnefError(
            f"tract can pulse only along a symbol in the code, and the file does not declare `{time}`; "
            "run what `nnef-lsp export --target tract` writes with the same shapes"
        )
    checked_pulse(loaded, time, against.pulse or 0)
    return time


def _reproduction(
    loaded: LoadedModel, against: AgainstOptions, origin: RunOrigin, request: RunRequest
) -> Callable[[Sequence[str], Sequence[str]], str]:
    def words(starts: Sequence[str], ends: Sequence[str]) -> str:
        folder = unused_folder(loaded.files, Path("part"))
        extract = ["nnef-lsp", "extract", _as_operand(origin.path), *option("-o", folder)]
        for flag, names in (("--from", starts), ("--to", ends)):
            extract += [word for name in names for word in option(flag, name)]
        data = _data_options(origin.files, request.inputs)
        extract += [*data, *(option("--seed", request.seed) if request.seed or not data else ())]
        extract += _model_options(origin.options) if origin.options else []
        run = ["nnef-lsp", "run", _as_operand(folder), *option("--inputs", folder / EDGE_ARRAYS)]
        run += _against_options(against, request.tolerance)
        first = f"save the inputs as `{_UNSAVED_INPUTS}`, run" if origin.files is None and data else "run"
        return f"to reproduce it, {first} `{command_line(extract)}` and then `{command_line(run)}`"

    return words


def _as_operand(path: Path) -> str:
    return os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)


def _data_options(files: ArrayFiles | None, inputs: Mapping[str, Array]) -> list[str]:
    files = files or ArrayFiles(_UNSAVED_INPUTS, (), None)
    archive = files.inputs or files.expected
    words = option("--inputs", archive) if inputs.keys() - dict(files.single_inputs).keys() else []
    return words + [word for name, file in files.single_inputs for word in option("--input", f"{name}={file}")]


def _model_options(options: LoadOptions) -> list[str]:
    pairs = [("--set", f"{name}={size}") for name, size in options.sizes.items()]
    pairs += [("--shape", f"{name}={shape}") for name, shape in options.shapes.items()]
    pairs += [("--dialect", options.dialect)] if options.dialect else []
    return [word for pair in pairs for word in option(*pair)]


def _against_options(against: AgainstOptions, tolerance: Tolerance) -> list[str]:
    usual = Tolerance()
    values = {
        "--against": against.runtime,
        "--python": against.python,
        "--time-limit": against.time_limit,
        "--rtol": None if tolerance.relative == usual.relative else tolerance.relative,
        "--atol": None if tolerance.absolute == usual.absolute else tolerance.absolute,
    }
    return [word for flag, value in values.items() if value is not None for word in option(flag, value)]
