"""Which tokens of a statement have a space before them. All statements of one form agree on that."""

from __future__ import annotations

from nnef_lsp._syntax import tree
from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS, Token, ends_operand


def spaces_before(root: tree.Root, tokens: list[Token]) -> list[bool]:
    """Whether a space stands before each of the tokens, which must not include comments."""
    padded = {node.operator.first for node in tree.walk(root) if isinstance(node, tree.Binary)}
    padded |= {index for index, token in enumerate(tokens) if token.kind == "keyword" or token.text in ("=", "->")}
    spaces = [False]
    depth = 0
    for index in range(1, len(tokens)):
        previous, token = tokens[index - 1], tokens[index]
        depth += previous.text in CLOSER_OF
        is_outermost_in_header = depth == 1 and isinstance(root, tree.Header)
        if token.text in (",", ";", ":"):
            spaces.append(False)
        elif previous.text in CLOSER_OF or token.text in CLOSERS:
            spaces.append(is_outermost_in_header and (previous.text, token.text) != ("(", ")"))
        elif previous.text == ":":
            # In an assignment a `:` can only be that of a range, `items[1:n]`.
            spaces.append(not isinstance(root, tree.Assignment))
        else:
            apart = previous.text == "," or (ends_operand(previous) and token.kind == "name")
            spaces.append(apart or index in padded or index - 1 in padded)
        depth -= token.text in CLOSERS
    return spaces
