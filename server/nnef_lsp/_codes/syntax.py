"""Codes for text that cannot be read."""

from nnef_lsp._codes.code import Code

SYNTAX_ERROR = Code(
    "syntax-error",
    "error",
    "The text does not follow NNEF's grammar. Only this statement is lost: the others are still checked, and those "
    "that read its results stay silent.",
    "y = relu(x;",
)
LIMIT_EXCEEDED = Code(
    "limit-exceeded",
    "error",
    "The model is past one of the stated limits on size, nesting or work, so this part of it was not checked. The "
    "message names the limit. Split the expression or the file, or look for a recursion that does not end.",
    "y = " + "(" * 201 + "x" + ")" * 201 + ";",
)
UNSUPPORTED_FORMAT = Code(
    "unsupported-format",
    "error",
    "The file is not NNEF 1.0 text: it holds binary data, or it is written in SkriptND, the language of the NNEF 2.0 "
    "draft. Nothing in it is checked. Export the model as NNEF 1.0.",
    "version 2.0;\ngraph net {\n    @input { x: real[1, 3]; }\n    @output { y: real[1, 3]; }\n}\n",
)
UNEXPANDED_TEMPLATE = Code(
    "unexpanded-template",
    "information",
    "The file has the markup of Jinja (`{{ }}`, `{% %}`) or, like two fragment files of torch_to_nnef, of Mako "
    "(`${ }`). It becomes NNEF only once that is expanded, so nothing in it is checked. Check the expanded file.",
    "y = tile(x, repeats = {{ repeats }});",
)
