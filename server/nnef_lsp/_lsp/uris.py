"""What a document's URI says of the model that it belongs to."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from pygls.uris import to_fs_path

from nnef_lsp._container.model import GRAPH, QUANT

ARCHIVE_SCHEME = "nnef-archive"


def any_path_of(uri: str) -> Path | None:
    """The path of a URI, which may be a root; None unless it is a `file:` URI of a path that this system can have."""
    try:
        path = to_fs_path(uri)
        is_possible = path is not None and b"\0" not in os.fsencode(path)
    except ValueError:
        return None
    # pygls puts a drive's letter in lower case. The client's case is kept, as a client may compare our URIs as text.
    if path and (drive := re.match("file:///([A-Z])(?::|%3[Aa])", uri)):
        path = drive[1] + path[1:]
    return Path(path) if path and is_possible and Path(path).is_absolute() else None


@lru_cache(maxsize=256)
def path_of(uri: str) -> Path | None:
    """The path of a document's URI; None for a buffer that is no file."""
    path = any_path_of(uri)
    return path if path and path.name else None


def archive_of(uri: str) -> Path | None:
    """The archive whose graph an `nnef-archive:` URI stands for."""
    scheme, _, rest = uri.partition(":")
    member = path_of(f"file:{rest}") if scheme == ARCHIVE_SCHEME else None
    return member.parent if member and member.parent.name else None


@lru_cache(maxsize=256)
def name_of(uri: str) -> str:
    return unquote(re.split("[?#]", uri.partition(":")[2])[0]).rpartition("/")[2]


def is_quant(uri: str) -> bool:
    return name_of(uri) == QUANT


def graph_uri(uri: str) -> str:
    """The URI of a document's graph. It keeps the client's spelling, because clients differ in what they escape."""
    return GRAPH.join(uri.rsplit(QUANT, 1)) if is_quant(uri) else uri


def quant_uri(graph: str) -> str | None:
    return QUANT.join(graph.rsplit(GRAPH, 1)) if name_of(graph) == GRAPH else None
