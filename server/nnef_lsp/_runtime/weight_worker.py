"""The child process that reads weights for an editor. Each line of its input is a job, and it answers in JSON lines.

A job is `{path, is_archive, labels}`. Each label gets one line, `[label, values]`.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from nnef_lsp._container import ModelError, open_model
from nnef_lsp._container.arrays import decode_in_parts
from nnef_lsp._container.folder import FolderModel
from nnef_lsp._container.model import Data
from nnef_lsp._container.tensor_file import TensorHeader
from nnef_lsp._runtime.statistics import spread_of

_FIRST_ITEMS = 8


def stored_values(header: TensorHeader, data: Data) -> dict[str, object]:
    """The first items of a tensor, and its range and mean if it has numbers. The keys are those of a run's report."""
    first: list[object] = []
    lows, highs = [], []
    total, numbers, nans, infinities = 0.0, 0, 0, 0
    for part in decode_in_parts(header, data):
        first += part[: _FIRST_ITEMS - len(first)].tolist()
        if part.dtype.kind not in "fiub":
            return {"first": [repr(item) for item in first]}
        spread = spread_of(part)
        nans, infinities = nans + spread.nans, infinities + spread.infinities
        if count := part.size - spread.nans:
            lows.append(spread.low)
            highs.append(spread.high)
            total, numbers = total + count * spread.mean, numbers + count
    extremes = {"min": min(lows), "max": max(highs), "mean": total / numbers} if numbers else {}
    return {"first": first, "nans": nans, "infinities": infinities, **extremes}


def answers(path: Path, is_archive: bool, labels: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    """Each label with its values, or with the `problem` that keeps them from being read."""
    unanswered = dict.fromkeys(labels)
    try:
        # The graph of a folder may never have been saved.
        model = open_model(path) if is_archive else FolderModel(path)
        inventory = model.scan()
        sound = [label for label in labels if (file := inventory.tensor(label)) and file.header]
        for label, header, data in model.read_tensors(sound):
            yield label, stored_values(header, data)
            del unanswered[label]
        problem = "the file has changed"
    except ModelError as error:
        problem = str(error)
    for label in unanswered:
        yield label, {"problem": problem}


def main() -> None:
    for line in sys.stdin.buffer:
        job = json.loads(line)
        for label, values in answers(Path(job["path"]), job["is_archive"], job["labels"]):
            print(json.dumps([label, values]), flush=True)


if __name__ == "__main__":
    main()
