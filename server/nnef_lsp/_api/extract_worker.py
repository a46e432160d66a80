"""The child process in which an editor extracts a part of a buffer: one job as JSON on standard input, and one back."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from nnef_lsp._api.buffers import opened_buffer
from nnef_lsp._api.errors import ARGUMENTS, NnefError, file_errors_converted
from nnef_lsp._api.extracting import extract_loaded
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._container.model import GRAPH
from nnef_lsp._export.extraction import unused_folder

_LONGEST_NAME = 60


def _extracted(job: dict[str, Any]) -> dict[str, Any]:
    files, analysis = opened_buffer(job)
    if files is None:
        raise NnefError("the graph's file is gone, so there is no place for the part; save it first")
    source = files.path.parent if files.path.name == GRAPH else files.path
    name = re.sub(r"[^\w.]+", "_", job["name"], flags=re.ASCII)[-_LONGEST_NAME:].strip("._") or "part"
    beside = source.parent / f"{source.name.partition('.')[0] or 'model'}-{name}"
    folder = Path(job["folder"]) if job["folder"] else unused_folder(files, beside)
    loaded = LoadedModel(files, analysis, files.graph_name, files.quant_name)
    part = extract_loaded(loaded, folder, lambda cutter: cutter.around(job["statements"]), ARGUMENTS)
    if part.errors:
        raise NnefError(f"line {part.errors[0].line} has an error: {part.errors[0].message}")
    return {"ok": True, "summary": " ".join([f"Wrote `{folder}`.", *part.notes]), "graph": str(folder / GRAPH)}


def report(job: dict[str, Any]) -> dict[str, Any]:
    try:
        with file_errors_converted():
            return _extracted(job)
    except NnefError as error:
        return {"ok": False, "summary": f"Cannot extract: {error}."}


if __name__ == "__main__":
    print(json.dumps(report(json.load(sys.stdin.buffer))), flush=True)
