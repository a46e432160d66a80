"""Ways to look at a document that tests can compare."""

from nnef_lsp._syntax import tree
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.formatter import format_document


def statement(text, quant=False):
    [only] = Document.parse(text, quant).statements
    return only


def problems(text, quant=False):
    """The underlined text and the message of each problem."""
    found = [(each.text, each.problem) for each in Document.parse(text, quant).statements if each.problem]
    return [(source[problem.start : problem.end], problem.message) for source, problem in found]


def slots(parsed, indices):
    return [parsed.slots[index] for index in indices]


def bracketed(parsed, node):
    """An expression with its grouping spelt out."""

    def show(child):
        return "" if child is None else bracketed(parsed, child)

    match node:
        case tree.Name() | tree.Literal():
            return parsed.slots[node.slot]
        case tree.Unary():
            return f"({node.operator.text}{show(node.operand)})"
        case tree.Binary():
            return f"({show(node.left)} {node.operator.text} {show(node.right)})"
        case tree.Conditional():
            return f"({show(node.then)} if {show(node.condition)} else {show(node.otherwise)})"
        case tree.Range():
            return f"Range({show(node.base)}, {show(node.begin)}, {show(node.end)})"
        case tree.Call():
            generic = f"<{node.generic.text}>" if node.generic else ""
            return f"{node.name.text}{generic}({', '.join(map(show, node.arguments))})"
        case tree.Argument():
            return (f"{node.name.text}=" if node.name else "") + show(node.value)
    return f"{type(node).__name__}({', '.join(map(show, tree.children(node)))})"


def apply(text, edits):
    for start, end, new_text in reversed(edits):
        text = text[:start] + new_text + text[end:]
    return text


def formatted(text, quant=False):
    return apply(text, format_document(Document.parse(text, quant)))
