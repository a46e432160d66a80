"""Writes the inferred shape of a result as an assertion."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Analysis, summary_of
from nnef_lsp._analysis.replay import scopes_of
from nnef_lsp._dims import UNKNOWN, show, symbols_of
from nnef_lsp._ide.edits import Edit, trailing_comment
from nnef_lsp._ide.fragments import fragment_around, has_fixed_ranks
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.comments import BadComment, ShapeComment, directives
from nnef_lsp._syntax.literals import spell_name


def assert_shape(analysis: Analysis, index: int, chosen: str | None) -> Iterator[tuple[str, list[Edit]]]:
    """Asserts the shape of the `chosen` result of a statement, or else of the first that has no assertion."""
    statement = analysis.document.statements[index]
    form = statement.form
    # With sizes bound, the shapes are those of one case, and would not hold in the file as it is written.
    if statement.problem or form.guess != "assignment" or summary_of(form).declares or analysis.settings.sizes:
        return
    comments = [each for each in directives(statement) if each.trailing]
    if analysis.settings.shapes or any(isinstance(each, BadComment) for each in comments):
        return
    asserted = {each.name for each in comments if isinstance(each, ShapeComment)}
    names = statement.assigned_names
    open_names = [] if None in asserted else [name for name in names if name not in asserted]
    if not open_names:
        return
    name = chosen if chosen is not None and chosen in open_names else open_names[0]
    if shape := _shape_text(_value(analysis, index, name)):
        comment = f"#: {shape}" if len(names) == 1 else f"#: {spell_name(name)}: {shape}"
        yield f"Assert that `{name}` is `{shape}`", [trailing_comment(analysis.document, index, comment)]


def _value(analysis: Analysis, index: int, name: str) -> Value | None:
    if index in analysis.body:
        return analysis.assigned(index)[name]
    fragment = fragment_around(analysis, index)
    # Without a contract, the shapes are those of the calls so far, and the next call may have others.
    if fragment is None or not has_fixed_ranks(fragment):
        return None
    if sum(each.assigned_names.count(name) for each in fragment.body or ()) != 1:
        return None
    return next((scope.get(name) for scope in scopes_of(analysis, fragment.name)), None)


def _shape_text(value: Value | None) -> str | None:
    if not isinstance(value, Tensor) or value.shape is None:
        return None
    is_spelled = [each is not UNKNOWN and all(map(str.isidentifier, symbols_of(each))) for each in value.shape]
    return (
        f"[{', '.join(show(each) if spelled else '_' for each, spelled in zip(value.shape, is_spelled, strict=True))}]"
    )
