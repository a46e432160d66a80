"""`nnef-lsp server`"""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stdio", action="store_true", help="has no effect: the server always uses standard input and output"
    )
    # VS Code's client library may add this. The server ends when its input does, so it has no use for it.
    parser.add_argument("--clientProcessId", help=SUPPRESS)


def run(options: Namespace) -> int:
    from nnef_lsp._lsp.main import serve

    serve()
