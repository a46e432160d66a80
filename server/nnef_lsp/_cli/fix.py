"""`check --fix`."""

from __future__ import annotations

import sys
from pathlib import Path

from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._cli.writing import replace_text
from nnef_lsp._container.replacing import check_writable
from nnef_lsp._ide.fixes.catalogue import safe_proposal
from nnef_lsp._ide.fixes.safe import apply_safe_fixes
from nnef_lsp._ide.trials import Draft


def fix_model(loaded: LoadedModel) -> int:
    """Writes the fixes that cannot change what the graph computes, and counts them. An archive is left as it is."""
    model, analysis = loaded.files, loaded.analysis
    draft = Draft(loaded.new_analyzer(), analysis)
    if not any(safe_proposal(draft, each) for each in analysis.diagnostics):
        return 0
    if model.is_archive:
        print(f"Applied no fix to {loaded.graph_name}, since it is in an archive; unpack that first.", file=sys.stderr)
        return 0
    fixed, count = apply_safe_fixes(draft)
    texts = {}
    if fixed.document.text != analysis.document.text:
        texts[model.path] = fixed.document.text
    if analysis.quant and fixed.analysis.quant and fixed.analysis.quant.text != analysis.quant.text:
        texts[Path(model.quant_name)] = fixed.analysis.quant.text
    # A fix may span both files, so neither is written unless both can be.
    for path in texts:
        check_writable(path)
    for path, text in texts.items():
        replace_text(path, text)
    return count
