"""Applies code actions to marked texts."""

from nnef_lsp._ide.actions import code_actions
from nnef_lsp._ide.edits import applied
from tests.ide.marked import marked


def actions(text, **options):
    case = marked(text, **options)
    return case, code_actions(case.analyzer, case.analysis, case.offset, case.end, case.in_quant)


def titles(text, **options):
    return [action.title for action in actions(text, **options)[1]]


def action_named(found, title):
    chosen = [action for action in found if action.title.startswith(title)]
    assert chosen, [action.title for action in found]
    return chosen[0]


def after(text, title, **options):
    """The marked file after the first action whose title starts so."""
    case, found = actions(text, **options)
    return applied(case.text, action_named(found, title).edits, case.in_quant)


def faults(text, **options):
    found = marked(text, **options).analysis.diagnostics
    return [each.code.name for each in found if each.severity in ("error", "warning")]


def mended(text):
    """Applies the preferred fix of the first error until there is no error, and counts the steps."""
    for step in range(10):
        case = marked(text)
        error = next((each for each in case.analysis.diagnostics if each.severity == "error"), None)
        if error is None:
            return text, step
        found = code_actions(case.analyzer, case.analysis, error.start, error.start)
        text = applied(text, next(action for action in found if action.preferred).edits)
    raise AssertionError(text)
