"""Where an editor finds the explanation of a diagnostic code: in the page that `nnef-lsp explain --all` writes."""

from __future__ import annotations

from nnef_lsp._shipped import shipped_file


def explanation_links() -> dict[str, str]:
    """For each code, the URI of its heading. Editors open a file at `#L12`, but at no anchor of Markdown."""
    page = shipped_file("docs", "diagnostics.md")
    uri, lines = page.as_uri(), page.read_text(encoding="utf-8").split("\n")
    return {
        line.removeprefix("## "): f"{uri}#L{number}" for number, line in enumerate(lines, 1) if line.startswith("## ")
    }
