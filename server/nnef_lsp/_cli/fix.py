"""`check --fix`."""

from __future__ import annotations

from pathlib import Path

from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._cli.writing import write_atomically
from nnef_lsp._ide.fixes.catalogue import safe_proposal
from nnef_lsp._ide.fixes.safe import apply_safe_fixes
from nnef_lsp._ide.trials import Draft


def fix_model(loaded: LoadedModel) -> int:
    """Writes the fixes that cannot change what the graph computes, and counts them. An archive is left as it is."""
    model, analysis = loaded.files, loaded.analysis
    draft = Draft(loaded.new_analyzer(), analysis)
    if model.is_archive or not any(safe_proposal(draft, each) for each in analysis.diagnostics):
        return 0
    fixed, count = apply_safe_fixes(draft)
    if fixed.document.text != analysis.document.text:
        write_atomically(model.path, fixed.document.text)
    if analysis.quant and fixed.analysis.quant and fixed.analysis.quant.text != analysis.quant.text:
        write_atomically(Path(model.quant_name), fixed.analysis.quant.text)
    return count
