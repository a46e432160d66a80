"""Puts the exported `graph.nnef` together from the user's text and the statements that replace parts of it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import Dim
from nnef_lsp._export.keeping import Keeping
from nnef_lsp._export.names import Names
from nnef_lsp._export.refusal import Untranslatable
from nnef_lsp._export.relabelling import with_slots
from nnef_lsp._export.sizes import Symbols
from nnef_lsp._export.target import Route
from nnef_lsp._export.translation import Translation
from nnef_lsp._ir.formulas import UnwritableError, factor_text
from nnef_lsp._ir.writing import SPELLINGS, StepWriter
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._syntax.comments import Assume, Directive, ShapeComment, directives
from nnef_lsp._syntax.flat import FRAGMENTS, OPERATORS, beyond_flat_syntax
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Extension, Header, Version


class GraphText:
    """The text of the exported graph. `write` raises `Untranslatable` if a step cannot be written."""

    def __init__(
        self, analysis: Analysis, translation: Translation, route: Route, symbols: Symbols, flatten: bool
    ) -> None:
        self._analysis = analysis
        self._statements = analysis.document.statements
        self._translation = translation
        self._route = route
        self._symbols = symbols
        self._keeping = Keeping(analysis, translation, route, flatten)
        custom = {name: each.signature for name, each in analysis.definitions.fragments.items() if each.body is None}
        self._writer = StepWriter(SPELLINGS[route.target.dialect], translation.names, custom)
        self._extensions = self._standard_extensions(flatten or not route.keeps_dialect)
        self._refusals: list[tuple[int, str]] = []

    def write(self) -> list[str]:
        """For each statement of the source, the text that takes its place."""
        outline = self._analysis.outline
        owners = {index: block for block in outline.fragments for index in range(block.header, block.last + 1)}
        parts = [""] * len(self._statements)
        for index, statement in enumerate(self._statements):
            if (block := owners.get(index)) is None:
                parts[index] = self._outside_fragments(index, statement)
            elif block.header in self._keeping.fragments:
                parts[index] = self._substituted(statement, locals_of(self._analysis, block.name))
        if self._refusals:
            raise Untranslatable(self._refusals)
        if assertions := self._route.target.assertions(self._analysis, self._symbols.free):
            first_block = min(block.header for block in (*outline.fragments, outline.graph) if block)
            parts[first_block] = "".join(f"{line}\n" for line in assertions) + parts[first_block]
        if outline.version is None:
            parts[0] = "\n".join(["version 1.0;", *self._added_extensions(), parts[0]])
        line_end = "\r\n" if "\r\n" in self._analysis.document.text else "\n"
        return [re.sub(r"\r\n?|[\n\f]", line_end, part).replace("\v", " ") for part in parts]

    def _outside_fragments(self, index: int, statement: Statement) -> str:
        root = statement.form.tree
        code: list[str] | None = None
        if isinstance(root, Version):
            code = ["version 1.0;", *self._added_extensions()]
        elif isinstance(root, Extension):
            code = self._extension(statement, root)
        elif isinstance(root, Header):
            code = self._header(statement, root)
        elif isinstance(root, Assignment):
            code = self._assignment(index)
        text = self._with_plain_comments(statement)
        if code is not None:
            return with_code(statement, text, code)
        return self._substituted(statement, (), index, text) if isinstance(root, Assignment) else text

    def _assignment(self, index: int) -> list[str] | None:
        """The statements that replace one of the graph's, or None to keep its text."""
        inputs, wanted = self._analysis.inputs, self._analysis.definitions.inputs
        order_matters = self._route.target.orders_inputs_by_statement and not self._route.is_verbatim
        if order_matters and tuple(inputs) != wanted and index in inputs.values():
            # All the inputs move to the place of the first, in the order of the header.
            if index != min(inputs.values()):
                return []
            return [text for name in wanted for text in self._written(inputs[name])]
        return None if index in self._keeping.statements else list(self._written(index))

    def _written(self, index: int) -> Iterator[str]:
        try:
            yield from map(self._writer.statement, self._translation.steps_of(index))
        except UnwritableError as error:
            self._refusals.append((index, str(error)))

    def _header(self, statement: Statement, header: Header) -> list[str] | None:
        definitions, translation = self._analysis.definitions, self._translation
        # tract takes its inputs from their statements, whatever the header lists.
        order = definitions.inputs if self._route.starts_from_standard else translation.inputs
        inputs, outputs = tuple(translation.inputs[name] for name in order), tuple(translation.outputs.values())
        name = statement.slots[header.name.slot]
        legal = name if self._route.is_verbatim else Names(KHRONOS, ()).like(name)
        is_plain = not any(each.type for each in (*header.parameters, *header.results))
        is_same = (legal, inputs, outputs) == (name, definitions.inputs, definitions.outputs)
        if is_plain and (self._route.is_verbatim or (is_same and not statement.form.extended)):
            return None
        lists = [f"( {', '.join(map(spell_name, names))} )" for names in (inputs, outputs)]
        return [f"graph {spell_name(legal)}{lists[0]} -> {lists[1]}", "{"]

    def _standard_extensions(self, flatten: bool) -> list[str]:
        """The standard's extensions that the export declares. Only a reader that checks statically asks for them."""
        if not self._route.target.dialect.checks_statically:
            return []
        blocks = [block for block in self._analysis.outline.fragments if block.header in self._keeping.fragments]
        kept = (*self._keeping.statements, *(index for block in blocks for index in block.body))
        roots = (self._statements[index].form.tree for index in kept)
        has_operators = any(isinstance(root, Assignment) and beyond_flat_syntax(root.value) for root in roots)
        declared = set() if flatten else self._analysis.definitions.extensions
        return [name for name, used in ((FRAGMENTS, blocks), (OPERATORS, has_operators)) if used or name in declared]

    def _extension(self, statement: Statement, extension: Extension) -> list[str] | None:
        name = statement.slots[extension.name.slot]
        rest = statement.slots[extension.rest.slot] if extension.rest else ""
        if self._route.is_verbatim:
            return [] if is_about_symbols(statement, extension, self._symbols.replaced) else None
        names = re.findall(r"\w+", f"{name} {rest}")
        kept = [each for each in names if each in self._extensions and self._route.starts_from_standard]
        is_readable = kept == names and not re.search(r"\w\s+\w", f"{name} {rest}")
        return None if is_readable else [f"extension {each};" for each in kept]

    def _added_extensions(self) -> list[str]:
        declared = self._analysis.definitions.extensions
        return [
            *(f"extension {name};" for name in self._extensions if name not in declared),
            *self._route.target.declarations(self._analysis, self._translation.steps, self._symbols.least_sizes()),
        ]

    def _substituted(
        self, statement: Statement, shadowed: Iterable[str], index: int | None = None, text: str = ""
    ) -> str:
        """The statement's text, with its new labels, and a number or a formula for each symbol that is replaced."""
        relabelling = self._translation.relabelling
        replacements = relabelling.new_literals(statement) if relabelling else {}
        replacements |= symbol_replacements(self._analysis, statement, self._symbols.replaced, shadowed, index)
        return with_slots(statement, text or statement.text, replacements)

    def _with_plain_comments(self, statement: Statement) -> str:
        """Shape comments would bring back the symbols that are gone, so they become remarks. No offset moves."""
        text = statement.text
        is_symbolic = self._analysis.all_symbols or self._analysis.settings.shapes
        if is_symbolic or not self._route.keeps_dialect:
            for directive in directives(statement):
                if isinstance(directive, ShapeComment | Assume):
                    text = as_remark(text, directive)
        return text


def locals_of(analysis: Analysis, fragment: str) -> set[str]:
    found = analysis.definitions.fragments[fragment]
    assigned = {statement.slots[slot] for statement in found.body or () for slot in statement.form.targets}
    return assigned | {parameter.name for parameter in found.signature.parameters}


def symbol_replacements(
    analysis: Analysis, statement: Statement, replaced: Mapping[str, Dim], shadowed: Iterable[str], index: int | None
) -> dict[int, str]:
    """By slot, the text for each replaced symbol that a statement reads. `index` is None inside a fragment."""
    if index is None and not analysis.dialect.has_symbols_in_code:
        return {}
    symbols = (replaced.keys() & analysis.definitions.symbols.keys()).difference(shadowed)
    return {
        slot: factor_text(replaced[name])
        for slot in statement.form.reads
        if (name := statement.slots[slot]) in symbols and (index is None or analysis.definition(name, index) is None)
    }


def is_about_symbols(statement: Statement, extension: Extension, symbols: Collection[str]) -> bool:
    """Whether an extension declares one of some symbols, or asserts something of one."""
    rest = statement.slots[extension.rest.slot] if extension.rest else ""
    is_named = any(word in symbols for word in re.findall(r"\w+", rest.rpartition(":")[2]))
    return is_named and statement.slots[extension.name.slot] in ("tract_symbol", "tract_assert")


def as_remark(text: str, directive: Directive) -> str:
    """A statement's text, with a plain comment in the place of one that has a meaning. No offset moves."""
    return f"{text[: directive.start]}# {text[directive.start + 2 :]}"


def with_code(statement: Statement, text: str, code: list[str]) -> str:
    """The statement's comments and white space, around other code."""
    start, end = statement.code_span()
    before, after = text[:start], text[end:]
    inner = [
        text[token.start : token.end]
        for token in statement.tokens()
        if token.kind == "comment" and start < token.start < end
    ]
    indent = before[len(before.rstrip(" \t")) :]
    if not inner and not code:
        return before + after.lstrip(" \t") if after.strip() else before.removesuffix(indent)
    if isinstance(statement.form.tree, Version) and after.strip():
        # A comment after `version` stays on its line.
        return before + code[0] + after + "".join(f"{line}\n" for line in code[1:])
    # The last inner comment needs a line end of its own, even if no code follows it.
    return before + f"\n{indent}".join((*inner, *(code or [""]))) + after
