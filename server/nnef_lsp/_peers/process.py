"""One load of a model in another runtime: a child process with a time limit, and how it ended."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from nnef_lsp._peers import child
from nnef_lsp._peers.shell import command_line
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import Refusal

_LONGEST_MESSAGE = 500


class PeerKind(NamedTuple):
    """Another runtime, as its Python package offers it."""

    title: str
    package: str
    reads_archives: bool
    orders_inputs_by_statement: bool
    """If not, it takes them in the order of the graph's header."""
    pulses: bool = False
    """Whether it can run a model as a stream."""
    knows_registries: bool = False
    """Whether it can read a dialect whose operations come from registries."""


PEERS = {
    "tract": PeerKind(
        "tract", "tract", reads_archives=True, orders_inputs_by_statement=True, pulses=True, knows_registries=True
    ),
    "khronos": PeerKind("the Khronos executor", "nnef", reads_archives=False, orders_inputs_by_statement=False),
}


class PulseJob(NamedTuple):
    """How tract is to stream a model."""

    symbol: str
    pulse: int
    axes: Sequence[int | None]
    """The axis of time of each input, if it has one."""
    frames: Sequence[int]
    """How many frames of each input make a pulse."""


class PeerAnswer(NamedTuple):
    """What came of one load."""

    ending: Literal["done", "refused", "aborted", "hung"]
    has_loaded: bool
    message: str = ""
    """The runtime's own words, on one line."""
    outputs: Sequence[Array | None] = ()
    """None for one of a type that the package cannot hand over."""
    is_fed: bool = True
    """False if the model was only loaded, since the package cannot pass the type of an input."""
    delays: Sequence[int] = ()
    """For a stream, the delay that tract reports for each output."""


class PeerProcess:
    """Starts a new child for each load, so that none inherits the state that another left."""

    def __init__(self, kind: PeerKind, python: str, seconds: float) -> None:
        self.kind, self._python, self.seconds = kind, python, seconds
        self.title = kind.title
        """With the release, once a child has told it."""
        self.loads = 0

    def run(
        self,
        model: Path,
        inputs: Sequence[Array],
        outputs: int,
        fragments: Sequence[str],
        pulsing: PulseJob | None = None,
    ) -> PeerAnswer:
        """Raises `Refusal` if the runtime itself cannot be started."""
        self.loads += 1
        job = {
            "pulsing": pulsing and pulsing._asdict(),
            "package": self.kind.package,
            "model": str(model.absolute()),
            "seconds": self.seconds,
        }
        with tempfile.TemporaryDirectory(prefix="nnef-lsp-") as name:
            folder = Path(name)
            (folder / child.JOB).write_text(json.dumps(job | {"inputs": len(inputs), "fragments": fragments}), "ascii")
            for position, array in enumerate(inputs):
                np.save(folder / child.array_file("in", position), np.asarray(array, order="C"))
            status, printed = self._wait_for_child(folder)
            told = _told(folder / child.ANSWER)
            files = (folder / child.array_file("out", position) for position in range(outputs))
            arrays = [np.load(file) if file.exists() else None for file in files] if told["stage"] == "done" else []
        message = _on_one_line(told.get("error") or printed, model)
        if told["stage"] in ("start", "import"):
            raise Refusal(self._unavailable(told, status, message))
        self.title = f"{self.kind.title} {told['version']}".rstrip()
        has_loaded = told["stage"] != "load"
        if told["stage"] == "done":
            delays = list(map(int, told.get("delays", "").split()))
            return PeerAnswer("done", has_loaded, outputs=arrays, is_fed="unfed" not in told, delays=delays)
        if "error" in told:
            return PeerAnswer("refused", has_loaded, message)
        if status is None:
            return PeerAnswer("hung", has_loaded)
        return PeerAnswer("aborted", has_loaded, message or _ending(status))

    def _wait_for_child(self, folder: Path) -> tuple[int | None, str]:
        """The exit status, which is None past the time limit, and all that the child printed.

        The child works in a folder of our own, so that no entry of the module path leads to the user's folders.
        """
        # With backtraces on, each of tract's refusals takes a large part of a second.
        environment = os.environ | {"RUST_BACKTRACE": "0", "RUST_LIB_BACKTRACE": "0"}
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    [self._python, child.__file__],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                )
            except OSError as error:
                raise Refusal(f"`{self._python}` cannot be started: {error.strerror or error}") from None
            with process:
                try:
                    status = process.wait(self.seconds)
                except subprocess.TimeoutExpired:
                    status = None
                finally:
                    process.kill()
            log.seek(0)
            return status, log.read().decode(errors="replace")

    def _unavailable(self, told: dict[str, str], status: int | None, message: str) -> str:
        package = self.kind.package
        if status is None:
            return f"`{self._python}` did not import `{package}` within {self.seconds:g} s"
        if told["stage"] == "start":
            return f"`{self._python}` does not work as Python 3.8 or later: {message or _ending(status)}"
        install = command_line([self._python, "-m", "pip", "install", "--upgrade", package])
        advice = ", or choose a Python that has it" if self._python == sys.executable else ""
        reason = message or _ending(status)
        return f"{self.kind.title} cannot be imported ({reason}); install it with `{install}`{advice}"


def _told(file: Path) -> dict[str, str]:
    """The last value of each field. A child that is killed can leave half a line."""
    lines = file.read_text("ascii").split("\n")[:-1] if file.exists() else []
    return {"stage": "start"} | {key: value for line in lines for key, value in json.loads(line).items()}


def _on_one_line(text: str, model: Path) -> str:
    """tract lists a chain of causes. The first only names the model's path, which may be that of a temporary part."""
    first, *others = text.strip().splitlines() or [""]
    path = str(model.absolute())
    causes = others if path in first and others else [first, *others]
    lines = (re.sub(r"^\d+: ", "", line.strip()).replace(path, model.name) for line in causes)
    kept = [line.rstrip(":") for line in lines if line not in ("", "Caused by:") and not line.startswith("note: ")]
    joined, half = ": ".join(kept), _LONGEST_MESSAGE // 2
    return joined if len(joined) <= _LONGEST_MESSAGE else f"{joined[:half]} … {joined[-half:]}"


def _ending(status: int) -> str:
    return (
        f"it ended on signal {-status} ({signal.strsignal(-status)})"
        if status < 0
        else f"it ended with status {status}"
    )
