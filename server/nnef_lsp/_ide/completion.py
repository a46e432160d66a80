"""Offers what fits where the cursor is, and nothing where the user has to make up a name or a number."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Section
from nnef_lsp._codes import all_codes
from nnef_lsp._dims import UNKNOWN, show_shape
from nnef_lsp._ide import candidates, glossary
from nnef_lsp._ide.candidates import MOST_TENSORS, Item, Style, words
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.site import CompletionSite, site_at
from nnef_lsp._ide.wording import letters_in_order
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._syntax.flat import OPERATORS
from nnef_lsp._syntax.lexer import Token, ends_operand
from nnef_lsp._syntax.literals import plain_name, quote, spell_name
from nnef_lsp._syntax.tree import contains

_ITEM_TYPES = ("scalar", "integer", "logical")
_WORD = re.compile(r"\w*")
_HYPHENATED_WORD = re.compile(r"[\w-]*")
_KEY = re.compile(r"""[^'"\s:;]*""")
_OPENINGS = {
    "version": "version 1.0;",
    "extension": "extension $1;",
    "fragment": "fragment ${1:name}(${2:x}: tensor<scalar>) -> (${3:y}: tensor<scalar>)\n{\n\t$0\n}",
    "graph": "graph ${1:name}(${2:x}) -> (${3:y})\n{\n\t$2 = external(shape = [$4]);\n\t$0\n}",
}


class Completions(NamedTuple):
    """What can be inserted at the cursor, the best first. An item replaces the text from `start` to `end`."""

    start: int
    end: int
    items: list[Item]
    is_incomplete: bool = False
    """Whether typing on may change the list. Tensors are filtered here, as a graph has too many to send."""


def complete(analysis: Analysis, offset: int, in_quant: bool = False) -> Completions:
    document = document_of(analysis, in_quant)
    site = site_at(document, offset)
    kind = site.token.kind if site.token else ""
    is_key = in_quant and not site.before and kind in ("string", "unclosed")
    is_hyphenated = site.token and (kind in ("string", "unclosed") or site.token.text.startswith("#: ignore"))
    pattern = _KEY if is_key else _HYPHENATED_WORD if is_hyphenated else _WORD
    start = offset - _length(pattern, document.text[max(offset - 200, 0) : offset][::-1])
    end = offset + _length(pattern, document.text[offset : offset + 200])
    typed = document.text[start:offset]
    if document.refusal or kind in ("number", "array") or (typed[:1].isdigit() and not is_key):
        return Completions(start, end, [])
    completer = _Completer(analysis, site, typed, offset, in_quant)
    if site.token and kind == "comment":
        items = [] if in_quant else completer.in_comment(document.text[site.token.start : start])
    elif site.token and kind in ("string", "unclosed"):
        items = completer.in_string(site.token)
    else:
        items = completer.in_quant_entry() if in_quant else completer.in_code()
    return Completions(start, end, items, completer.has_filtered)


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


class _Completer:
    def __init__(self, analysis: Analysis, site: CompletionSite, typed: str, offset: int, in_quant: bool) -> None:
        self.analysis = analysis
        self.site = site
        self.typed = typed
        self.offset = offset
        self.in_quant = in_quant
        self.callee = analysis.definitions.callee(site.call.name) if site.call else None
        self.block = None if in_quant else self._block()
        self.own = site.statement if site.token or site.previous not in ("", ";", "{", "}") else None
        """The statement being typed. On an empty line there is none, and `site.statement` is a neighbour."""
        self.has_filtered = False

    def _block(self) -> Section | None:
        """The fragment or graph in whose body the cursor is."""
        index, previous = self.site.statement, self.site.previous
        block = self.analysis.outline.block_at(index)
        is_outside = block is None or previous == "}" or (index == block.header and previous != "{")
        return None if is_outside else block

    @property
    def _fragment(self) -> Section | None:
        return None if self.block is self.analysis.outline.graph else self.block

    def _tensors(self, reader: int, without: Iterable[str] = ()) -> list[Item]:
        self.has_filtered = True
        return candidates.tensors(self.analysis, reader, self.typed, without)

    def _parameter(self) -> Parameter | None:
        call = self.site.call
        return call.parameter(self.callee.signature, int(self.in_quant)) if call and self.callee else None

    def in_comment(self, before: str) -> list[Item]:
        if not before.startswith("#:") or "#" in before[2:]:
            return []
        rest = before[2:].lstrip()
        if re.match(r"ignore\s", rest):
            return [Item(name, "value", code.severity, code.why) for name, code in all_codes().items()]
        if "[" in rest or re.match(r"assume\s", rest):
            return [] if "]" in rest else self._comment_symbols()
        return [] if rest else self._comment_openings()

    def _comment_symbols(self) -> list[Item]:
        holder = self.analysis.outline.block_at(self.site.statement)
        names = list(self.analysis.all_symbols)
        if holder and holder is not self.analysis.outline.graph:
            header = mentions(self.analysis.document.statements[holder.header])
            known = self.analysis.definitions.fragments.get(holder.name)
            names = [mention.name for mention in header if mention.role == "formula"]
            if known:
                names += [each.name for each in known.signature.parameters if each.type.kind == "integer"]
        # The word being typed already counts as a symbol, and must not be offered as its own completion.
        return candidates.symbols(name for name in names if name != self.typed)

    def _comment_openings(self) -> list[Item]:
        analysis, index = self.analysis, self.site.statement
        shapes = []
        if self.site.before and index in analysis.body:
            assigned = analysis.assigned(index)
            for name, tensor in assigned.items():
                if tensor.shape is not None and UNKNOWN not in tensor.shape:
                    text = (f"{spell_name(name)}: " if len(assigned) > 1 else "") + show_shape(tensor.shape)
                    shapes.append(Item(text, "value", "the inferred shape"))
        elif analysis.document.statements[index].form.guess == "fragment":
            declared = mentions(analysis.document.statements[index])
            names = [spell_name(mention.name) for mention in declared if mention.role in ("parameter", "result")]
            shapes = [Item(name, "argument", "its contract", text=f"{name}: ") for name in names]
        return shapes + [item._replace(text=f"{item.label} ") for item in words(glossary.DIRECTIVES, "keyword")]

    def in_string(self, token: Token) -> list[Item]:
        if self.in_quant and not self.site.before:
            return self._unquantised()
        return [Item(choice, "value") for choice in self._choices()]

    def _unquantised(self) -> list[Item]:
        """The tensors that have no entry in `graph.quant` yet, by their plain names, as they stand between quotes."""
        quant = document_of(self.analysis, True)
        others = [each for index, each in enumerate(quant.statements) if index != self.own and each.slots]
        taken = [statement.slots[0].strip("'\"") for statement in others]
        found = self._tensors(self.analysis.body.stop, taken)
        return [item._replace(label=plain_name(item.label)) for item in found]

    def _choices(self) -> tuple[str, ...]:
        parameter = self._parameter()
        return candidates.string_choices(self.analysis, self.callee, parameter) if self.callee and parameter else ()

    def in_quant_entry(self) -> list[Item]:
        site = self.site
        if not site.before or site.previous == ";":
            keys = [(item, '"' + quote(item.label)[1:-1] + '": ') for item in self._unquantised()]
            return [item._replace(text=key) for item, key in keys]
        if site.previous == ":":
            return candidates.operations(self.analysis, "name" if site.following == "(" else "entry")
        return self._in_call() if site.call and not ends_operand(site.before[-1]) else []

    def in_code(self) -> list[Item]:
        site = self.site
        opening = site.before[0].text if site.before and site.before[0].kind == "keyword" else ""
        if not site.before or site.previous in (";", "{", "}"):
            return self._openings() if self.block is None else self._targets()
        if opening == "extension":
            return self._in_extension()
        if opening in ("fragment", "graph"):
            return self._in_header(is_graph=opening == "graph")
        if self.block is None or ends_operand(site.before[-1]):
            return []
        if site.call is None and not any(token.text == "=" for token in site.before):
            return self._targets()
        if site.previous == "<" and (generic := self.analysis.definitions.callee(site.before[-2].text)):
            return _types(_ITEM_TYPES) if generic.signature.generic else []
        return self._in_call() if site.call else self._values(None)

    def _openings(self) -> list[Item]:
        outline = self.analysis.outline
        taken = {"version": outline.version is not None, "graph": outline.graph is not None}
        return [Item(word, "keyword", snippet=snippet) for word, snippet in _OPENINGS.items() if not taken.get(word)]

    def _targets(self) -> list[Item]:
        """The names that the header promises and no statement assigns yet. Any other name is the user's to make up."""
        assert self.block is not None
        statements = self.analysis.document.statements
        header = mentions(statements[self.block.header])
        if self._fragment:
            body = (statements[index] for index in self.block.body if index != self.own)
            assigned = {name for statement in body for name in statement.assigned_names}
            names = [each.name for each in header if each.role == "result" and each.name not in assigned]
        else:
            promised = (*self.analysis.definitions.inputs, *self.analysis.outputs)
            names = [name for name in promised if set(self.analysis.assignments(name)) <= {self.own}]
        items = [Item(spell_name(name), "tensor", "not assigned yet") for name in names[:MOST_TENSORS]]
        return self._until_whole(items) if self.site.following == "=" else items

    def _until_whole(self, names: list[Item]) -> list[Item]:
        """Offers names until one is typed out. After that, Tab has to go on to the next placeholder of a snippet."""
        self.has_filtered = True
        return [] if any(item.label == self.typed for item in names) else names

    def _in_extension(self) -> list[Item]:
        before = self.site.before
        extension = before[1].text if len(before) > 1 else ""
        if extension == "tract_assert":
            return candidates.symbols(name for name in self.analysis.all_symbols if name != self.typed)
        if extension == "tract_registry":
            registries = glossary.operations_by_registry().keys() - self.analysis.definitions.registries
            return [Item(registry, "extension") for registry in sorted(registries)]
        if extension.startswith("tract_"):
            return []
        statements = self.analysis.document.statements
        lines = [statements[index] for index in self.analysis.outline.extensions]
        declared = {mention.name for line in lines for mention in mentions(line)} - {self.typed}
        # Unless the settings fix the dialect, one of tract's extensions would make the file tract's.
        allows_registries = self.analysis.dialect.has_registries or self.analysis.settings.dialect == "auto"
        is_standard = not allows_registries or extension.startswith("KHR_")
        known = words(glossary.EXTENSIONS, "extension")
        standard = [item for item in known if item.label.startswith("KHR_") and item.label not in declared]
        return standard + [item for item in known if item.label.startswith("tract_") and not is_standard]

    def _in_header(self, *, is_graph: bool) -> list[Item]:
        site = self.site
        texts = [token.text for token in site.before]
        if site.previous == "<" or texts[-2:] == ["?", "="]:
            return _types(_ITEM_TYPES) if texts[-2] in ("tensor", "?") else []
        if site.previous == ":" or (site.depth > 1 and site.previous in ("(", ",")):
            tensors = [Item(f"tensor<{name}>", "type", documentation=glossary.TYPES["tensor"]) for name in _ITEM_TYPES]
            return tensors + _types(("extent",) if is_graph else (*_ITEM_TYPES, "string"))
        if not (is_graph and site.depth == 1 and site.previous in ("(", ",")):
            return []
        listed = [*texts, *(token.text for token in site.after)]
        if "->" in texts:
            return self._until_whole(self._tensors(self.analysis.body.stop, listed))
        return self._until_whole(
            [Item(spell_name(name), "tensor") for name in self.analysis.inputs if name not in listed]
        )

    def _in_call(self) -> list[Item]:
        call, callee = self.site.call, self.callee
        if call is None or callee is None:
            return [] if self.in_quant else self._values(None)
        parameter = self._parameter()
        if call.is_nested or self.site.previous not in ("(", ","):
            return self._values(parameter)
        is_named = self.site.following == "="
        missing = call.not_given(callee.signature, int(self.in_quant))
        named = [candidates.argument(callee, each, name_only=is_named) for each in missing]
        if is_named or self.in_quant or parameter is None or not call.takes_positional():
            return named
        if self.analysis.dialect.attributes_need_names and not contains(parameter.type, "tensor"):
            return named
        values = self._values(parameter)
        ranked = values + named if parameter.required and contains(parameter.type, "tensor") else named + values
        return sorted(ranked, key=lambda item: item.kind == "operation")

    def _values(self, parameter: Parameter | None) -> list[Item]:
        """The literals, names and calls that fit a parameter. `parameter` is None where any value may stand."""
        analysis, dialect, fragment = self.analysis, self.analysis.dialect, self._fragment
        kind = parameter.type.kind if parameter else ""
        literals = [Item(quote(choice), "value") for choice in self._choices()] if kind == "string" else []
        if kind == "logical" or (parameter and parameter.type.items and parameter.type.items[0].kind == "logical"):
            literals = [Item("true", "value"), Item("false", "value")]
        if self.in_quant:
            return literals
        wants_tensor = parameter is None or contains(parameter.type, "tensor")
        is_whole = self.site.depth == 0 and self.site.previous == "="
        has_expressions = not dialect.checks_statically or OPERATORS in analysis.definitions.extensions
        takes_names = wants_tensor or (dialect.arrays_are_tensors and kind not in ("string", "logical"))
        names = [Item(name, "tensor", "iterator") for name in self._iterators()]
        if fragment:
            names += candidates.locals_of(analysis, fragment, self.site.statement)
        elif takes_names and (has_expressions or not is_whole):
            above = self._tensors(self.site.statement)
            names += above if wants_tensor else candidates.with_known_items(analysis, self.site.statement, above)
        symbols = []
        if not is_whole and kind not in ("string", "logical") and (dialect.has_symbols_in_code or not fragment):
            symbols = candidates.symbols(name for name in analysis.definitions.symbols if name != self.typed)
        calls = []
        if is_whole or (has_expressions and wants_tensor):
            calls = candidates.operations(analysis, self._style(is_whole))
        if self.has_filtered and not is_whole:
            # An argument is nearly always a name, so operations wait for a first letter, and the list stays short.
            matches = letters_in_order(self.typed)
            calls = [item for item in calls if self.typed and matches(item.label)]
        if fragment and has_expressions:
            calls += words({name: glossary.BUILTINS[name] for name in ("length_of", "range_of")}, "operation")
        if is_whole and not fragment:
            return calls + names
        return literals + (names + symbols if wants_tensor else symbols + names) + calls

    def _iterators(self) -> list[str]:
        return [token.text for token, following in pairwise(self.site.before) if following.text == "in"]

    def _style(self, is_whole: bool) -> Style:
        if self.site.following in ("(", "<"):
            return "name"
        return "statement" if is_whole and not self.site.after else "call"


def _types(names: tuple[str, ...]) -> list[Item]:
    return words({name: glossary.TYPES[name] for name in names}, "type")
