"""`nnef-lsp format`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from nnef_lsp._api.errors import NnefError
from nnef_lsp._cli.writing import replace_text
from nnef_lsp._container import ModelError, find_models, open_model
from nnef_lsp._ide.edits import Edit, applied
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.formatter import format_document
from nnef_lsp._wording import counted, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files, or folders to search (default: .)")
    parser.add_argument("--check", action="store_true", help="change nothing, and exit with 1 if a file would change")


def run(options: argparse.Namespace) -> int:
    paths = find_models(options.paths or [Path()])
    if not paths:
        raise NnefError(f"no NNEF file in {', '.join(map(str, options.paths)) or 'this folder'}")
    changed = unchanged = failed = 0
    for path in paths:
        try:
            for file, document in _documents(path, is_named=path in options.paths):
                if _format(file, document, options.check):
                    changed += 1
                else:
                    unchanged += 1
        except (ModelError, OSError) as error:
            print(f"nnef-lsp: {error}", file=sys.stderr)
            failed += 1
    print(f"{counted(changed, 'file')} {'would change' if options.check else 'changed'}, {unchanged} left alone.")
    return 2 if failed else int(options.check and changed > 0)


def _documents(path: Path, is_named: bool) -> Iterator[tuple[Path, Document]]:
    model = open_model(path)
    if model.is_archive:
        if is_named:
            raise ModelError(f"{path} is an archive, which cannot be formatted in place")
        return
    yield Path(model.graph_name), Document.parse(model.graph_text(), quant=model.graph_name.endswith(".quant"))
    if (quant := model.quant_text()) is not None:
        yield Path(model.quant_name), Document.parse(quant, quant=True)


def _format(file: Path, document: Document, is_check: bool) -> bool:
    text = applied(document.text, (Edit(*edit) for edit in format_document(document)))
    if text == document.text:
        return False
    if not is_check:
        replace_text(file, text)
    print(f"{'Would format' if is_check else 'Formatted'} {printable(str(file))}")
    return True
