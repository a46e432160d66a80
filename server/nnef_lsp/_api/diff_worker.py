"""The child process in which an editor compares a buffer with an older model: one job as JSON in, and one back."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from nnef_lsp._api.buffers import opened_buffer
from nnef_lsp._api.comparing import compare_loaded, diff_from
from nnef_lsp._api.diff import ChangePlace, closing_lines
from nnef_lsp._api.errors import ARGUMENTS, NnefError, file_errors_converted
from nnef_lsp._api.loading import LoadedModel, LoadOptions, open_analysed


def _compared(job: dict[str, Any]) -> dict[str, Any]:
    files, analysis = opened_buffer(job)
    if files is None:
        raise NnefError("the graph has no file; save it first")
    path, notes = Path(job["old"]), list[str]()
    # The buffer's sizes and shapes apply to both, or they would show as changes. Its dialect is its own.
    old = open_analysed(
        path, LoadOptions(job["sizes"], job["shapes"], None, None, ARGUMENTS).settings_for(path, notes.append)
    )
    diff = diff_from(compare_loaded(old, LoadedModel(files, analysis, files.graph_name, files.quant_name)))
    count, *costs = (" ".join(line.split()) for line in closing_lines(diff))
    return {
        "ok": True,
        "summary": " ".join([count, *([f"Cost: {'; '.join(costs)}."] if costs else []), *diff.notes, *notes]),
        "oldUri": old.files.path.as_uri(),
        "oldIsArchive": old.files.is_archive,
        "changes": [
            {"kind": it.kind, "message": it.message, "places": list(map(_place, it.places))} for it in diff.changes
        ],
    }


def _place(place: ChangePlace) -> dict[str, Any]:
    """The protocol counts lines from 0."""
    return {
        "name": place.name,
        "oldLine": place.old_line and place.old_line - 1,
        "newLine": place.new_line and place.new_line - 1,
        "oldLines": [line - 1 for line in place.old_lines],
        "newLines": [line - 1 for line in place.new_lines],
    }


def report(job: dict[str, Any]) -> dict[str, Any]:
    try:
        with file_errors_converted():
            return _compared(job)
    except NnefError as error:
        return {"ok": False, "summary": f"Cannot compare: {error}."}


if __name__ == "__main__":
    print(json.dumps(report(json.load(sys.stdin.buffer))), flush=True)
