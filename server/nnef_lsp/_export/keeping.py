"""Which of the user's statements and fragments can stay as they are written."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Finding, Section, called_by
from nnef_lsp._codes.shapes import UNCLEAR_STANDARD
from nnef_lsp._export.target import Route
from nnef_lsp._export.translation import Translation
from nnef_lsp._ir.graph import LITERAL, Argument
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.names import PROPERTIES, SCAN
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax.flat import beyond_flat_syntax
from nnef_lsp._syntax.tree import Assignment, Call, Comprehension, walk
from nnef_lsp._targets.portability import written_shape
from nnef_lsp._targets.spelling_obstacles import spelling_obstacles


class Keeping:
    """The parts of the source's text that go into the export. All other statements are written from their steps."""

    def __init__(self, analysis: Analysis, translation: Translation, route: Route, flatten: bool) -> None:
        self._analysis = analysis
        self._translation = translation
        self._route = route
        # tract gives arrays, subscripts and operators meanings of its own, so a standard file is flattened for it.
        self._flatten = flatten or not route.keeps_dialect
        self._disputed = {index for index, finding in analysis.findings if _is_disputed(finding)}
        self._unportable = {block.name for block in analysis.outline.fragments if not self._is_portable(block)}
        self.statements = {index for index in analysis.body if self._keeps(index)}
        self.fragments = self._kept_fragments()
        """The indices of the headers of the fragments that stay."""

    def _is_portable(self, block: Section) -> bool:
        """Whether the target reads the text of a fragment as we do."""
        if not self._route.starts_from_standard:
            return self._route.is_verbatim
        fragments = self._analysis.definitions.fragments
        fragment = fragments[block.name]
        later = {other.name for other in self._analysis.outline.fragments if other.header > block.header}
        if lookup(block.name, KHRONOS.name) or fragment.calls & later:
            return False
        indices = range(block.header, block.last + 1)
        return self._disputed.isdisjoint(indices) and not any(
            any(spelling_obstacles(self._analysis, index, self._route.target.name, fragment)) for index in indices
        )

    def _keeps(self, index: int) -> bool:
        analysis, statement = self._analysis, self._analysis.document.statements[index]
        root, steps = statement.form.tree, self._translation.steps_of(index)
        if not isinstance(root, Assignment):
            return True
        if index in self._translation.changed or self._route.restates_in_standard:
            return False
        is_declaration = len(steps) == 1 and (steps[0].traits.is_input or steps[0].traits.is_variable)
        if is_declaration and self._is_redeclared(index, steps[0].arguments["shape"]):
            return False
        called = analysis.definitions.reached_from(statement.form.calls)
        has_body = any(analysis.definitions.fragments[name].body is not None for name in called)
        is_flat = not has_body and beyond_flat_syntax(root.value) is None
        if self._route.is_verbatim:
            return is_flat or not self._flatten or not steps
        if (self._flatten and not is_flat) or (has_body and called & self._unportable):
            return False
        if self._reads_symbol(index) and (not has_body or any(isinstance(node, Comprehension) for node in walk(root))):
            return False
        # For the Khronos parser, only a call or an operator defines a tensor.
        is_alias = (
            not has_body
            and "copy" not in statement.form.calls
            and any(step.operation in ("copy", LITERAL) for step in steps)
        )
        is_disputed = index in self._disputed or any(map(_is_disputed, analysis.outcome(index).findings))
        is_hidden = any(isinstance(node, Call) and node.name.text in self._unportable for node in walk(root))
        return not (
            is_alias or is_disputed or is_hidden or any(spelling_obstacles(analysis, index, self._route.target.name))
        )

    def _is_redeclared(self, index: int, shape: Argument | None) -> bool:
        """Whether an input or a variable has another shape in the export than its statement says."""
        written = written_shape(self._analysis, index)
        if written is None and self._route.is_verbatim:
            is_given = not self._analysis.settings.shapes.keys().isdisjoint(self._analysis.assigned(index))
            return is_given or "#:" in self._analysis.document.statements[index].text
        return written != shape

    def _reads_symbol(self, index: int) -> bool:
        statement = self._analysis.document.statements[index]
        return any(statement.slots[slot] in self._analysis.definitions.symbols for slot in statement.form.reads)

    def _kept_fragments(self) -> set[int]:
        analysis = self._analysis
        blocks = analysis.outline.fragments
        quantizers = self._quantizers()
        if not self._flatten:
            return {
                block.header
                for block in blocks
                if not block.body
                or block.name in quantizers
                or self._unportable.isdisjoint(analysis.definitions.reached_from(frozenset([block.name])))
            }
        steps = self._translation.steps
        needed = quantizers | ({block.name for block in blocks if not block.body} & {step.operation for step in steps})
        if self._route.is_verbatim:
            bodies = {str(step.arguments["body"]) for step in steps if step.operation == SCAN}
            kept = {name for index in self.statements for name in called_by(analysis.document.statements[index])}
            needed |= analysis.definitions.reached_from(frozenset({PROPERTIES, *bodies, *kept}))
        return {block.header for block in blocks if block.name in needed}

    def _quantizers(self) -> frozenset[str]:
        """The fragments that `graph.quant` needs, if that file goes into the export as the standard's hint."""
        quant = self._analysis.quant
        if quant is None or self._route.target.dialect.quant_decides_types:
            return frozenset()
        called = (name for entry in quant.statements for name in entry.form.calls)
        return frozenset(self._analysis.definitions.reached_from(called))


def _is_disputed(finding: Finding) -> bool:
    """Whether a finding is about text that the standard leaves open and that the Khronos parser may read otherwise."""
    if finding.inner is not None:
        return _is_disputed(finding.inner.finding)
    return finding.code is UNCLEAR_STANDARD or finding.cause == "shape-of"
