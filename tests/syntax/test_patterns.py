"""Regular expressions match alike on every Python. `_syntax/lexer.py` explains the rule that is checked here."""

import ast
import re
from pathlib import Path
from re import _constants, _parser

import pytest

import nnef_lsp
from nnef_lsp._syntax.lexer import scan

SOURCE = Path(nnef_lsp.__file__).parent
POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")
SAFE_TO_REPEAT = {_constants.ATOMIC_GROUP, _constants.ANY, _constants.IN, _constants.LITERAL, _constants.NOT_LITERAL}


def strings(node):
    """The strings of a module, with a `1` for each field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def breaks_the_rule(parsed):
    if not isinstance(parsed, _parser.SubPattern | tuple | list):
        return False
    match parsed:
        case (_constants.POSSESSIVE_REPEAT, (_, _, body)) if len(body) != 1 or body[0][0] not in SAFE_TO_REPEAT:
            return True
    return any(map(breaks_the_rule, parsed))


def test_a_group_with_a_possessive_quantifier_is_atomic():
    patterns = [
        pattern
        for path in SOURCE.rglob("*.py")
        for pattern in strings(ast.parse(path.read_bytes()))
        if POSSESSIVE_GROUP.search(pattern)
    ]
    assert patterns
    assert [each for each in patterns if breaks_the_rule(_parser.parse(each, re.VERBOSE * ("\n" in each)))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e", [("invalid", "1e")]),
        ("1e+x", [("invalid", "1e"), ("operator", "+"), ("name", "x")]),
        (
            "[0, -]",
            [("punctuation", "["), ("number", "0"), ("punctuation", ","), ("operator", "-"), ("punctuation", "]")],
        ),
        ("[1e]", [("punctuation", "["), ("invalid", "1e"), ("punctuation", "]")]),
    ],
)
def test_half_a_number_is_no_literal(text, expected):
    assert [(token.kind, token.text) for token in scan(text)] == expected
