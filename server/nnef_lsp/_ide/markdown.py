"""Puts users' text into Markdown so that it stays text: no link, image or HTML comes of a name or a comment.

It also turns that Markdown into plain text, for the clients that show no other.
"""

from __future__ import annotations

import re

_BACKTICKS = re.compile(r"`+")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&#|~!$]|(?<=:)/|(?<=www)\.|@")
_CODE_SPAN = re.compile(r"(?<!`)(`[^`\r\n]+`)(?!`)")
_MARKUP = re.compile(
    r"^(?P<fence>`{3,})\w*\n(?P<block>(?s:.*?))\n(?P=fence)$"
    r"|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?P<span>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))",
    re.MULTILINE,
)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def code(text: str) -> str:
    text = re.sub(r"\s*[\r\n]\s*", " ", text) or " "
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def block(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}nnef\n{text}\n{fence}"


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def prose(text: str) -> str:
    """Escapes a comment or a message, in which only code between backticks keeps its meaning."""
    pieces = _CODE_SPAN.split(text)
    return "".join(piece if index % 2 else escaped(piece) for index, piece in enumerate(pieces))


def as_plain_text(markdown: str) -> str:
    """What this module wrote, without fences and escapes. Code in a sentence keeps its backticks, as in messages."""
    return _MARKUP.sub(lambda found: found["block"] or found["escaped"] or found["span"] or "", markdown)


def unlinked(text: str) -> str:
    """Breaks up links for a notification, which VS Code shows as plain text but for links, even to commands."""
    return text.replace("](", "] (")


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
