"""Fuzzes a reader with atheris: `python -m tests.syntax.fuzz text|comments -max_total_time=600 -len_control=0`."""

import sys

import atheris

with atheris.instrument_imports(include=["nnef_lsp"]):
    from nnef_lsp._syntax.document import Document
    from tests.syntax import properties


def spell(data, pieces):
    """Bytes past ASCII stand for pieces of the language, so that mutations get beyond the lexer."""
    return "".join(chr(byte) if byte < 128 else pieces[byte % len(pieces)] for byte in data)


def fuzz_text(data):
    if len(data) < 4:
        return
    mode, place, length, cut = data[:4]
    quant = mode % 8 == 0
    written, typed = spell(data[4 + cut % 4 :], properties.PIECES), spell(data[4 : 4 + cut % 4], properties.PIECES)
    if mode >= 224:
        written, typed = properties.QUANT if quant else properties.MODEL, written
    start = place * len(written) // 255
    edited = properties.check_edit(Document.parse(written, quant), start, min(start + length % 8, len(written)), typed)
    properties.check_text(edited.text, quant)


def fuzz_comments(data):
    properties.check_comment(spell(data, properties.COMMENT_PIECES))


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *sys.argv[2:]], {"text": fuzz_text, "comments": fuzz_comments}[sys.argv[1]])
    atheris.Fuzz()
