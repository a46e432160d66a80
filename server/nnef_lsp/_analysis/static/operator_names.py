"""The operation that each operator stands for when an operand is a tensor."""

from __future__ import annotations

UNARY_OPERATIONS = {"+": "copy", "-": "neg", "!": "not"}

BINARY_OPERATIONS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "^": "pow",
    "&&": "and",
    "||": "or",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
    "==": "eq",
    "!=": "ne",
}
