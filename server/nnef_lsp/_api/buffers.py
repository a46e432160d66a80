"""Opens the buffer that an editor hands to a child process."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from nnef_lsp._analysis import Analysis, Files, Settings, analyse_text, files_of
from nnef_lsp._container import ModelFiles, open_model
from nnef_lsp._syntax.document import Document


def _saved_model(path: str | None) -> ModelFiles | None:
    """A buffer whose file is gone, or whose path no file can have, still runs, on made-up weights."""
    return open_model(Path(path)) if path and os.path.exists(path) else None


def opened_buffer(job: dict[str, Any]) -> tuple[ModelFiles | None, Analysis]:
    """The editor's text, analysed among the files that are saved around it."""
    model = _saved_model(job.get("path"))
    settings, _ = Settings().overlaid({key: job.get(key) for key in ("dialect", "sizes", "shapes", "levels")})
    files = files_of(model, Document.parse(job["text"])) if model else Files()
    quant = model.quant_text() if model and job.get("quant") is None else job.get("quant")
    return model, analyse_text(job["text"], settings, quant, files)
