"""Follows the server's resident memory through a long day of editing, and through opening and closing many files.

Run it from the repository's root: python -m benchmarks.server_memory
"""

import argparse
import random
import re
import subprocess
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.graphs import convolutional
from tests.lsp.client import Client

STATEMENTS = 20_000
READINGS = 5
SECONDS_OF_REST = 4
"""The server collects cycles only in a pause."""
URI = "untitled:graph"
ACTIVATION = re.compile(r"\n    (act\d+) = (\w+)\(.*")
WIDTH = re.compile(r"(?<=shape = \[)\d+(?=, \d+, \d, \d\])")


def resident(client: Client) -> int:
    """In KiB, after a rest."""
    time.sleep(SECONDS_OF_REST)
    status = Path(f"/proc/{client.process.pid}/status")
    if status.exists():
        return int(re.search(r"VmRSS:\s+(\d+)", status.read_text())[1])
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(client.process.pid)]))


def edits(client: Client) -> Iterator[tuple[int, int, str]]:
    """Spans and new texts, without end. The graph keeps its length, so that growth is the server's own."""
    choose = random.Random(0)
    for turn in count(1):
        text = client.texts[URI]
        somewhere = choose.randrange(len(text) - 2_000)
        found = ACTIVATION.search(text, somewhere)
        typed = f"\n    new{turn} = mul({found[1]}, {choose.random():.3f});"
        yield from ((found.end() + at, found.end() + at, key) for at, key in enumerate(typed))
        for feature in ("hover", "completion", "signatureHelp", "documentHighlight"):
            client.ask(feature, URI, position=client.position(URI, found.end() + typed.index("act") + 1))
        screen = client.span(URI, somewhere, somewhere + 2_000)
        client.ask("inlayHint", URI, range=screen)
        client.ask("semanticTokens/range", URI, range=screen)
        client.ask("codeAction", URI, range=screen, context={"diagnostics": []})
        yield found.end(), found.end() + len(typed), ""

        width = WIDTH.search(text, somewhere)
        passing = [(width.span(), str(1_000 + turn)), (found.span(1), f"name{turn}"), (found.span(2), f"oops{turn}")]
        if turn % 10 == 0:
            passing.append((re.search("256, 256", text).span(), f"{256 + turn}, 256"))
            client.ask("codeLens", URI)
            client.ask("documentSymbol", URI)
        for (start, end), new in passing:
            yield start, end, new
            yield start, start + len(new), text[start:end]


def while_editing(total: int) -> Iterator[tuple[str, float]]:
    with Client(checks_types=False) as client:
        client.initialize(initializationOptions={"status": True}).open(URI, convolutional(STATEMENTS))
        first = resident(client)
        for done, edit in zip(range(1, total + 1), edits(client), strict=False):
            client.send(client.change(URI, *edit))
            client.diagnostics(URI)
            if done % max(total // READINGS, 1) == 0:
                yield f"{done:,} edits", resident(client) / first


def while_opening(total: int) -> Iterator[tuple[str, float]]:
    with Client(checks_types=False) as client:
        client.initialize(initializationOptions={"status": True})
        for done in range(1, total + 1):
            # The length is also the seed, so that no two of these files are alike.
            client.open(uri := f"{URI}{done}", convolutional(STATEMENTS + done))
            if done == 1:
                first = resident(client)
            client.ask("codeLens", uri)
            client.ask("hover", uri, "|output = ")
            client.close(uri)
            if done % max(total // READINGS, 1) == 0:
                yield f"{done:,} files opened and closed", resident(client) / first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=5_000)
    parser.add_argument("--files", type=int, default=30)
    options = parser.parse_args()
    print("| After | Resident memory, against that after the first open |\n|---|--:|")
    for readings in (while_editing(options.edits), while_opening(options.files)):
        for moment, ratio in readings:
            print(f"| {moment} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
