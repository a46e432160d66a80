"""Puts the exported `graph.nnef` together from the user's text and the statements that replace parts of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import symbol
from nnef_lsp._export.builder import Line
from nnef_lsp._export.keeping import Keeping
from nnef_lsp._export.names import Names
from nnef_lsp._export.refusal import Refused, Untranslatable
from nnef_lsp._export.sizes import Symbols
from nnef_lsp._export.spelling import Speller, factor
from nnef_lsp._export.translation import Translation
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.signature import Signature
from nnef_lsp._syntax.comments import Assume, ShapeComment, directives
from nnef_lsp._syntax.flat import FRAGMENTS, OPERATORS, beyond_flat_syntax
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import Assignment, Extension, Header, Version

_NEED_TRACT_CORE = ("nearest_upsample", "multilinear_upsample")


class GraphText:
    def __init__(
        self, analysis: Analysis, translation: Translation, target: str, symbols: Symbols, flatten: bool
    ) -> None:
        self._analysis = analysis
        self._statements = analysis.document.statements
        self._translation = translation
        self._target = target
        self._symbols = symbols
        self._keeping = Keeping(analysis, translation, target, flatten)
        self._speller = Speller(target, translation.names, self._signature)
        self._is_verbatim = analysis.dialect.name == target == "tract"
        self._extensions = self._needed_extensions(flatten or analysis.dialect.name != target)
        self._refusals: list[tuple[int, str]] = []

    def write(self) -> str:
        outline = self._analysis.outline
        owners = {index: block for block in outline.fragments for index in range(block.header, block.last + 1)}
        parts = [] if outline.version is not None else ["\n".join(["version 1.0;", *self._added_extensions(), ""])]
        for index, statement in enumerate(self._statements):
            if (block := owners.get(index)) is None:
                parts.append(self._outside_fragments(index, statement))
            elif block.header in self._keeping.fragments:
                parts.append(self._substituted(statement, self._locals_of(block.name)))
        if self._refusals:
            raise Untranslatable(self._refusals)
        text = re.sub(r"\r\n?|\f", "\n", "".join(parts)).replace("\v", " ")
        return text.replace("\n", "\r\n") if "\r\n" in self._analysis.document.text else text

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
            code = self._assignment(index, statement)
        text = self._with_plain_comments(statement)
        if code is not None:
            return _with_code(statement, text, code)
        return self._substituted(statement, (), index, text) if isinstance(root, Assignment) else text

    def _assignment(self, index: int, statement: Statement) -> list[str] | None:
        """None to keep the text."""
        own = [(index, self._translation.lines.get(index, []))]
        inputs = self._analysis.inputs
        wanted = self._analysis.definitions.inputs
        is_reordered = self._target == "tract" and not self._is_verbatim and tuple(inputs) != wanted
        if is_reordered and index in inputs.values():
            # tract goes by the order of these statements, so they all move to the place of the first.
            own = [
                (inputs[name], self._translation.lines[inputs[name]])
                for name in wanted
                if index == min(inputs.values())
            ]
        elif index in self._keeping.statements and not (self._translation.extra and index == self._analysis.body[-1]):
            return None
        if index == self._analysis.body[-1]:
            own.append((index, self._translation.extra))
        return [text for at, lines in own for text in self._spelt(at, lines)]

    def _spelt(self, index: int, lines: Iterable[Line]) -> Iterator[str]:
        try:
            yield from map(self._speller.line, lines)
        except Refused as refusal:
            self._refusals.append((index, str(refusal)))

    def _signature(self, operation: str) -> Signature:
        fragment = self._analysis.definitions.fragments.get(operation)
        shipped = lookup(operation, "tract" if self._is_verbatim else "khronos") or lookup(operation, "tract")
        callee = fragment if fragment and fragment.body is None else shipped
        if callee is None:
            raise Refused(f"`{operation}` is not an operation that we know, so its call cannot be written anew")
        return callee.signature

    def _header(self, statement: Statement, header: Header) -> list[str] | None:
        definitions, translation = self._analysis.definitions, self._translation
        order = definitions.inputs if self._analysis.dialect.typed else translation.inputs
        inputs, outputs = (
            tuple(translation.inputs[name] for name in order),
            tuple(new for _, new in translation.outputs),
        )
        name = statement.slots[header.name.slot]
        legal = name if self._is_verbatim else Names("khronos", ()).like(name)
        is_plain = not any(each.type for each in (*header.parameters, *header.results))
        is_same = (legal, inputs, outputs) == (name, definitions.inputs, definitions.outputs)
        if is_plain and (self._is_verbatim or (is_same and not statement.form.extended)):
            return None
        lists = [f"( {', '.join(map(spell_name, names))} )" for names in (inputs, outputs)]
        return [f"graph {spell_name(legal)}{lists[0]} -> {lists[1]}", "{"]

    def _needed_extensions(self, flatten: bool) -> list[str]:
        """The standard ones."""
        if self._target == "tract":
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
        if self._is_verbatim:
            is_stale = not self._symbols.replaced.keys().isdisjoint(re.findall(r"\w+", rest.rpartition(":")[2]))
            return [] if is_stale and name in ("tract_symbol", "tract_assert") else None
        names = re.findall(r"\w+", f"{name} {rest}")
        kept = [each for each in names if each in self._extensions and self._analysis.dialect.typed]
        is_readable = kept == names and not re.search(r"\w\s+\w", f"{name} {rest}")
        return None if is_readable else [f"extension {each};" for each in kept]

    def _added_extensions(self) -> list[str]:
        definitions = self._analysis.definitions
        if self._target == "khronos":
            return [f"extension {name};" for name in self._extensions if name not in definitions.extensions]
        lines = [line for lines in self._translation.lines.values() for line in lines]
        uses_core = any(
            line.operation.startswith("tract_core_") or line.operation in _NEED_TRACT_CORE for line in lines
        )
        # Without a mark of tract's, the export would be checked as standard NNEF.
        is_marked = self._is_verbatim and not (uses_core and "tract_core" not in definitions.registries)
        fresh = [name for name in self._symbols.free if not (self._is_verbatim and name in definitions.symbols)]
        least = {name: self._symbols.facts.bounds(symbol(name))[0] for name in fresh}
        return [
            *([] if is_marked else ["extension tract_registry tract_core;"]),
            *(f"extension tract_symbol {name};" for name in fresh),
            *(f"extension tract_assert {name} >= {size or 0};" for name, size in least.items()),
        ]

    def _locals_of(self, fragment: str) -> set[str]:
        found = self._analysis.definitions.fragments[fragment]
        assigned = {statement.slots[slot] for statement in found.body or () for slot in statement.form.targets}
        return assigned | {parameter.name for parameter in found.signature.parameters}

    def _substituted(
        self, statement: Statement, shadowed: Iterable[str], index: int | None = None, text: str = ""
    ) -> str:
        """With a number or a formula in the place of each symbol that is replaced."""
        text = text or statement.text
        symbols = self._symbols.replaced.keys() & self._analysis.definitions.symbols.keys()
        if index is None and self._analysis.dialect.typed:
            return text
        for slot in sorted(statement.form.reads, reverse=True):
            name = statement.slots[slot]
            if (
                name in symbols
                and name not in shadowed
                and (index is None or self._analysis.definition(name, index) is None)
            ):
                token = code_tokens(statement.text)[statement.form.slot_tokens[slot]]
                text = text[: token.start] + factor(self._symbols.replaced[name]) + text[token.end :]
        return text

    def _with_plain_comments(self, statement: Statement) -> str:
        """Shape comments would bring back the symbols that are gone, so they become remarks. No offset moves."""
        text = statement.text
        is_symbolic = self._analysis.all_symbols or self._analysis.settings.shapes
        if is_symbolic or not (self._is_verbatim or self._target == self._analysis.dialect.name):
            for directive in directives(statement):
                if isinstance(directive, ShapeComment | Assume):
                    text = f"{text[: directive.start]}# {text[directive.start + 2 :]}"
        return text


def _with_code(statement: Statement, text: str, code: list[str]) -> str:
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
    return before + f"\n{indent}".join((*inner, *code, *[""] * (not code))) + after
