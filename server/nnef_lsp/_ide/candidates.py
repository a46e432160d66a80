"""The things that completion can offer, each kind in the order in which it should be listed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from nnef_lsp._analysis import ANY, Analysis, Fragment, Section
from nnef_lsp._analysis.replay import local_types, scopes_of
from nnef_lsp._ide.glossary import documented
from nnef_lsp._ide.markdown import block, paragraphs
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.wording import items_text, letters_in_order, parameter_text, signature_text, tensor_text
from nnef_lsp._ops.names import PROPERTIES, SCAN
from nnef_lsp._ops.registry import Operation, operation_names
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.literals import plain_name, spell_name
from nnef_lsp._syntax.tree import contains
from nnef_lsp._wording import shortened

Kind = Literal["operation", "tensor", "argument", "value", "symbol", "type", "keyword", "extension"]
Style = Literal["name", "call", "statement", "entry"]
"""What to insert for an operation: its name, a call, a call that ends the statement, or one for `graph.quant`."""

MOST_TENSORS = 100
_ELEMENT_TYPES = ("f32", "f16", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool", "tdim")


class Item(NamedTuple):
    """One entry of a completion list."""

    label: str
    kind: Kind
    detail: str = ""
    documentation: str = ""
    """Markdown."""
    text: str | None = None
    """What to insert, if not the label."""
    snippet: str | None = None
    """The same with tab stops, in the syntax that TextMate and LSP share."""
    deprecated: bool = False


def words(meanings: Mapping[str, str], kind: Kind) -> list[Item]:
    return [Item(word, kind, documentation=meaning) for word, meaning in meanings.items()]


def tensors(analysis: Analysis, reader: int, typed: str, without: Iterable[str] = ()) -> list[Item]:
    """The nearest tensors above a statement whose names contain what is typed, or else its letters in order."""
    names = [typed] if analysis.definition(typed, reader) is not None else []
    left_out = frozenset(without)
    for matches in (re.compile(re.escape(typed), re.IGNORECASE).search, letters_in_order(typed)):
        found = (name for name in filter(matches, _names_above(analysis, reader)) if name not in left_out)
        names += islice(found, MOST_TENSORS)
        if names:
            break
    known = ((name, analysis.tensor(name, reader)) for name in dict.fromkeys(names))
    return [Item(spell_name(name), "tensor", _described(tensor)) for name, tensor in known if tensor]


def _described(tensor: Tensor) -> str:
    items = items_text(tensor)
    return tensor_text(tensor) + (f" = {shortened(items, 40)}" if items else "")


def with_known_items(analysis: Analysis, reader: int, offered: list[Item]) -> list[Item]:
    """The offered tensors whose items are known, which tract can therefore use in an attribute."""
    return [item for item in offered if (tensor := analysis.tensor(plain_name(item.label), reader)) and tensor.items]


def _names_above(analysis: Analysis, reader: int) -> Iterator[str]:
    above = analysis.document.statements[analysis.body.start : min(reader, analysis.body.stop)]
    # A completion may go through the whole graph, so this builds no list for each statement.
    return (statement.slots[slot] for statement in reversed(above) for slot in statement.form.targets)


def locals_of(analysis: Analysis, fragment: Section, reader: int) -> list[Item]:
    statements = analysis.document.statements
    found = [
        mention
        for index in (fragment.header, *range(fragment.body.start, min(reader, fragment.body.stop)))
        for mention in mentions(statements[index])
        if mention.role in ("parameter", "target")
    ]
    is_known = fragment.name in analysis.definitions.fragments
    types = local_types(analysis, fragment.name) if is_known else {}
    scopes = scopes_of(analysis, fragment.name) if is_known else []
    items = []
    for name in dict.fromkeys(mention.name for mention in reversed(found)):
        values = {scope.get(name) for scope in scopes}
        value = values.pop() if len(values) == 1 else None
        declared = types.get(name, ANY)
        detail = tensor_text(value) if isinstance(value, Tensor) else "" if declared == ANY else str(declared)
        items.append(Item(spell_name(name), "tensor", detail))
    return items


def string_choices(analysis: Analysis, callee: Fragment | Operation, parameter: Parameter) -> tuple[str, ...]:
    if (callee.name, parameter.name) == (SCAN, "body"):
        return tuple(name for name in analysis.definitions.fragments if name != PROPERTIES)
    if parameter.choices or parameter.type.kind != "string":
        return parameter.choices
    if isinstance(callee, Operation) and parameter.name in ("to", "datum_type", "acc"):
        return _ELEMENT_TYPES
    return (parameter.default,) if parameter.default and isinstance(parameter.default, str) else ()


def symbols(names: Iterable[str]) -> list[Item]:
    return [Item(name, "symbol", "symbol") for name in dict.fromkeys(names)]


def operations(analysis: Analysis, style: Style) -> list[Item]:
    definitions = analysis.definitions
    names = dict.fromkeys([*definitions.fragments, *operation_names(analysis.dialect.name)])
    names.pop(PROPERTIES, None)
    if style == "entry":
        names = {name: None for name in names if name.endswith("_quantize") or name in definitions.fragments}
    callees = filter(None, map(definitions.callee, names))
    return [
        _shipped_item(each, style) if isinstance(each, Operation) else _callee_item(each, style) for each in callees
    ]


def _callee_item(callee: Fragment | Operation, style: Style) -> Item:
    signature = callee.signature
    # An entry of `graph.quant` leaves out the tensor itself.
    written = signature.parameters[1:] if style == "entry" else signature.parameters
    required = [parameter for parameter in written if parameter.required]
    arguments = []
    is_named = style == "entry"
    for stop, parameter in enumerate(required, 1):
        is_named = is_named or not contains(parameter.type, "tensor") or signature.parameters[stop - 1] is not parameter
        value = _placeholder(parameter, stop, "" if is_named else parameter.name)
        arguments.append(f"{_in_snippet(spell_name(parameter.name))} = {value}" if is_named else value)
    name = spell_name(callee.name)
    ending = ";" if style in ("statement", "entry") else ""
    snippet = f"{_in_snippet(name)}({', '.join(arguments)}){ending}"
    return Item(
        name,
        "operation",
        f"({', '.join(parameter.name for parameter in required)})",
        paragraphs(block(signature_text(signature)), documented(callee, signature.doc)),
        snippet=None if style == "name" else snippet,
        deprecated=isinstance(callee, Operation) and callee.deprecated is not None,
    )


_shipped_item = lru_cache(maxsize=2048)(_callee_item)


def _in_snippet(text: str) -> str:
    return re.sub(r"[$}\\]", r"\\\g<0>", text)


def _placeholder(parameter: Parameter, stop: int, default: str = "") -> str:
    place = f"${{{stop}:{_in_snippet(default)}}}" if default else f"${stop}"
    return {"array": f"[{place}]", "string": f"'{place}'", "tuple": f"({place})"}.get(parameter.type.kind, place)


def argument(callee: Fragment | Operation, parameter: Parameter, *, name_only: bool) -> Item:
    name = spell_name(parameter.name)
    item = Item(name, "argument", parameter_text(parameter)[len(name) + 2 :], documented(callee, parameter.doc))
    snippet = f"{_in_snippet(name)} = {_placeholder(parameter, 1)}"
    return item if name_only else item._replace(text=f"{name} = ", snippet=snippet)
