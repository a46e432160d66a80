"""A run in words."""

from __future__ import annotations

import math

from nnef_lsp._analysis import Analysis
from nnef_lsp._runtime.trial import RunResult
from nnef_lsp._wording import counted, listed_sizes, quoted_names


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else "nan" if math.isnan(value) else f"{value:.4g}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.2f} ms"


def first_finding(trial: RunResult, analysis: Analysis) -> str | None:
    """A sentence to follow `outcome` where no diagnostics are printed beside it. None if it would add nothing."""
    if not trial.diagnostics or trial.status == "unsupported":
        return None
    found = trial.diagnostics[0]
    if found.in_quant and analysis.quant:
        line = f"{analysis.quant.position(found.start)[0] + 1} of `graph.quant`"
    else:
        line = str(analysis.document.position(found.start)[0] + 1)
    return f"{'Line' if len(trial.diagnostics) == 1 else 'The first is on line'} {line}: {found.message}."


def comparison(trial: RunResult) -> list[str]:
    """Sentences on how the expected arrays fared, and the outputs."""
    matches = trial.verdict.matches
    if not matches:
        return []
    agreeing, matched = sum(it.agrees for it in matches), sum(bool(it.tensor) for it in matches)
    counts = f"{agreeing} within the tolerance, {matched - agreeing} beyond it"
    rest = "not matched" if trial.status == "done" else "not reached"
    sentences = [f"Expected arrays: {counts}, {len(matches) - matched} {rest}."]
    if trial.status == "done":
        for state, verbs in ((True, "agrees agree"), (False, "differs differ"), (None, "has have")):
            if names := [name for name, agrees in trial.verdict.outputs.items() if agrees is state]:
                many = len(names) > 1
                ending = " no array to be compared with" if state is None else ""
                sentences.append(f"The output{'s' * many} {quoted_names(names)} {verbs.split()[many]}{ending}.")
    return [*sentences, *trial.verdict.notes]


def outcome(trial: RunResult) -> str:
    """One sentence on how a run ended."""
    at = f" with {listed_sizes(trial.sizes)}" if trial.sizes else ""
    if trial.status == "invalid":
        return f"Nothing was run: the graph has {counted(len(trial.diagnostics), 'error')}{at}."
    if trial.status == "unsupported":
        return f"Nothing was run: {trial.obstacle}."
    if trial.status == "stopped":
        return f"The run{at} ended on a fault, after {counted(len(trial.tensors), 'tensor')}."
    unknown = sum(not tensor.confirmed for tensor in trial.tensors.values())
    shapes = "every shape is confirmed"
    if unknown:
        shapes = f"{counted(unknown, 'shape')} could not be inferred, and the others are confirmed"
    findings = counted(len(trial.diagnostics), "finding") if trial.diagnostics else "no findings"
    return f"Ran {counted(len(trial.tensors), 'tensor')}{at} in {duration(trial.seconds)}: {shapes}; {findings}."
