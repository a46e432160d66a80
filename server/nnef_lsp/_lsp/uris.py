"""What a document's URI says of the model that it belongs to."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import unquote, urlsplit

from pygls.uris import to_fs_path

from nnef_lsp._container.model import GRAPH, QUANT

ARCHIVE_SCHEME = "nnef-archive"


def path_of(uri: str) -> Path | None:
    """The path of a URI; None for a buffer that is no file."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return None if path is None else Path(path)


def archive_of(uri: str) -> Path | None:
    """The archive whose graph an `nnef-archive:` URI stands for."""
    scheme, _, rest = uri.partition(":")
    member = path_of(f"file:{rest}") if scheme == ARCHIVE_SCHEME else None
    return None if member is None else member.parent


def name_of(uri: str) -> str:
    return unquote(urlsplit(uri).path).rpartition("/")[2]


def is_quant(uri: str) -> bool:
    return name_of(uri) == QUANT


def graph_uri(uri: str) -> str:
    """The URI of a document's graph. It keeps the client's spelling, because clients differ in what they escape."""
    return GRAPH.join(uri.rsplit(QUANT, 1)) if is_quant(uri) else uri


def quant_uri(graph: str) -> str | None:
    return QUANT.join(graph.rsplit(GRAPH, 1)) if name_of(graph) == GRAPH else None
