"""Times `check` and the server beside the Khronos parser, interleaved, and prints the table of docs/performance.md.

Run it from the repository's root: python -m benchmarks.speed
"""

import argparse
import compileall
import gc
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nnef

import nnef_lsp
from benchmarks.graphs import PYRAMID_EDITS, convolutional, feature_pyramid, language_model, signal_network
from benchmarks.processes import measured
from tests.lsp.client import Client

KHRONOS = "import sys, nnef; nnef.infer_shapes(nnef.parse_file(sys.argv[1]))"
COMMANDS = {
    "check": ("-m", "nnef_lsp", "check"),
    "shapes": ("-m", "nnef_lsp", "shapes"),
    "costs": ("-m", "nnef_lsp", "shapes", "--cost"),
    "summary": ("-m", "nnef_lsp", "summary"),
    "stream": ("-m", "nnef_lsp", "stream"),
    "khronos": ("-c", KHRONOS),
}
TOOLS = {
    "200": ["check", "khronos"],
    "5000": ["khronos"],
    "20000": ["check", "khronos", "shapes", "costs", "summary"],
    "signal": ["check", "stream"],
    "model": ["check", "shapes", "costs", "summary"],
}
"""The commands that are timed on a graph, where that is more than `check`."""
KEYSTROKES = 30
SCREEN = 60
SECONDS_BETWEEN_KEYS = 0.3
PAUSES = (0.35, 0.45, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0)
"""In seconds. The keys after them meet each stage of the work that a pause starts."""
AFTER_AN_EDIT = ("documentSymbol", "foldingRange", "codeLens", "documentLink", "semanticTokens/full")
EXPECTED_WARNINGS = ("conditional-shape", "target-differs", "target-rejects")


def timed(work: Callable[[], object]) -> float:
    gc.disable()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    gc.enable()
    return seconds


def khronos_seconds(path: Path) -> float:
    gc.collect()
    start = time.perf_counter()
    nnef.infer_shapes(nnef.parse_file(str(path)))
    return time.perf_counter() - start


def opened(client: Client, path: Path, target: str | None) -> str:
    """Starts a session on a valid file, and returns its URI."""
    client.initialize(initializationOptions={"target": target} if target else {})
    found = client.open(path.as_uri(), path.read_text())
    if any(each["severity"] <= 2 and each["code"] not in EXPECTED_WARNINGS for each in found):
        raise SystemExit(f"{path} is not valid")
    return path.as_uri()


def edit_seconds(client: Client, uri: str, start: int, stop: int, new: str) -> float:
    """With the edit go the requests that an editor makes after each, for the whole file."""
    client.unread.clear()
    questions = [client.question(f"textDocument/{each}", {"textDocument": {"uri": uri}}) for each in AFTER_AN_EDIT]
    message = client.change(uri, start, stop, new)
    return timed(lambda: (client.send(message, *questions), client.diagnostics(uri)))


def halting_seconds(client: Client, uri: str, offset: int, hovered: dict) -> dict[str, float]:
    """Hovers and keys that come while the server finds the blocks, and how long the outline takes without them."""
    keys, hovers = [], []
    for pause in PAUSES:
        time.sleep(pause)
        hovers.append(timed(lambda: client.request("textDocument/hover", hovered)))
        keys.append(edit_seconds(client, uri, offset, offset, " "))
    client.send(client.change(uri, offset, offset, " "))
    outline = timed(lambda: client.ask("documentSymbol", uri))
    return {
        "halting keystroke": statistics.median(keys),
        "slow halting keystroke": max(keys),
        "halting hover": statistics.median(hovers),
        "outline": outline,
    }


def slow_proof_seconds(path: Path, target: str | None) -> dict[str, float]:
    """The slowest first diagnostics and the slowest hover, of a few keystrokes that each leave the prover at work."""
    keys, hovers = [], []
    with Client(checks_types=False) as client:
        uri = opened(client, path, target)
        for question in AFTER_AN_EDIT:  # An editor first asks these when the file opens.
            client.ask(question, uri)
        for old, new in PYRAMID_EDITS:
            time.sleep(SECONDS_BETWEEN_KEYS)
            start = client.texts[uri].index(old)
            keys.append(edit_seconds(client, uri, start, start + len(old), new))
            hovers.append(timed(lambda: client.hover(uri, "|tokens =")))
    return {"keystroke": max(keys), "hover": max(hovers)}


def editor_seconds(path: Path, resize: tuple[str, str], target: str | None = None) -> dict[str, float]:
    """Times at the client, over standard input and output."""
    text = path.read_text()
    middle = re.compile(r"\n    (\w+) = (?:add|mul)\(.*").search(text, len(text) // 2)
    name, end = middle[1], middle.end()
    with Client(checks_types=False) as client:
        uri = opened(client, path, target)
        edit = partial(edit_seconds, client, uri)

        def request(method: str, params: dict) -> float:
            return statistics.median(timed(lambda: client.request(f"textDocument/{method}", params)) for _ in range(9))

        typed = f"\n    fresh = add({name}, {name});".ljust(KEYSTROKES)
        keys = sorted([edit(end + at, end + at, key) for at, key in enumerate(typed)][-KEYSTROKES:])
        screen = client.span(uri, end, end + len("".join(text[end:].splitlines(keepends=True)[:SCREEN])))
        # While a statement is half typed it is an error, and a model with errors is not checked for its target.
        spaces = [edit(end + len(typed), end + len(typed), " ") for _ in range(9)]
        found = {
            "valid keystroke": statistics.median(spaces),
            "keystroke": statistics.median(keys),
            "slow keystroke": keys[-2],
            "hover": request("hover", client.at(uri, f" |{name} =")),
            "completion": request("completion", client.at(uri, "fresh = add(|")),
            "hints": request("inlayHint", {"textDocument": {"uri": uri}, "range": screen}),
        }
        if target is None:
            found |= halting_seconds(client, uri, end + len(typed), client.at(uri, f" |{name} ="))
        start = text.index(resize[0])
        return found | {"resize": edit(start, start + len(resize[0]), resize[1])}


def measure(folder: Path, rounds: int) -> dict[str, float]:
    texts = {str(count): convolutional(count) for count in (200, 5_000, 20_000, 200_000)}
    texts |= {"symbolic": convolutional(20_000, symbolic=True), "model": language_model(5_000)}
    texts["signal"] = signal_network(20_000)
    paths = {name: folder / name / "graph.nnef" for name in texts}
    for name, path in paths.items():
        path.parent.mkdir()
        path.write_text(texts[name])
    pyramid = folder / "pyramid" / "graph.nnef"
    pyramid.parent.mkdir()
    pyramid.write_text(feature_pyramid())
    # An installation compiles the bytecode, and the first run caches the parser's tables.
    compileall.compile_dir(Path(nnef_lsp.__file__).parent, quiet=1)
    measured("-m", "nnef_lsp", "check", paths["200"])
    samples = defaultdict(list)
    for _ in range(rounds):
        for name, path in paths.items():
            for tool in TOOLS.get(name, ["check"]):
                for field, value in measured(*COMMANDS[tool], path)._asdict().items():
                    samples[f"{tool} {name} {field}"].append(value)
        for name, peer, resize in (
            ("20000", "20000", ("256, 256", "320, 192")),
            ("model", "5000", ("[B, S]", "[B, 2*S]")),
        ):
            samples[f"parse {name}"].append(khronos_seconds(paths[peer]))
            for work, seconds in editor_seconds(paths[name], resize).items():
                samples[f"{work} {name}"].append(seconds)
        with_target = editor_seconds(paths["20000"], ("256, 256", "320, 192"), "tract")
        samples["keystroke with target 20000"].append(with_target["valid keystroke"])
        for name, target in (("pyramid", None), ("pyramid with target", "tract")):
            for work, seconds in slow_proof_seconds(pyramid, target).items():
                samples[f"{work} {name}"].append(seconds)
    return {name: statistics.median(values) for name, values in samples.items()}


EDITOR_ROWS = (
    ("A keystroke to its diagnostics, median", "keystroke", 0.05),
    ("The same, second slowest of 30", "slow keystroke", 0.1),
    ("Hover", "hover", 0.01),
    ("Completion", "completion", 0.05),
    ("Hints for one screen", "hints", 0.05),
    ("An edit of the input's size", "resize", 1),
    ("A keystroke after a pause, median", "halting keystroke", 0.05),
    ("The same, slowest of 8", "slow halting keystroke", 0.1),
    ("Hover after a pause", "halting hover", 0.05),
    ("From the last key to the outline", "outline", 4),
)
WAITING_ROWS = (
    ("A keystroke with a `target` set", "keystroke with target 20000", "parse 20000", 0.05),
    ("A keystroke that starts a slow proof, to its first diagnostics", "keystroke pyramid", "parse 20000", 0.05),
    ("Hover during that proof", "hover pyramid", "parse 20000", 0.05),
    ("That keystroke with a `target` set", "keystroke pyramid with target", "parse 20000", 0.05),
    ("That hover with a `target` set", "hover pyramid with target", "parse 20000", 0.05),
)
CHECK_ROWS = (
    ("`check` on 200 statements", "check 200 seconds", "khronos 200 seconds", 2),
    ("`check` on 20,000 statements", "check 20000 seconds", "khronos 20000 seconds", 2),
    ("Its peak memory", "check 20000 megabytes", "khronos 20000 megabytes", 1.5),
    (
        "`check` with symbolic sizes, against `check` with fixed ones",
        "check symbolic cpu_seconds",
        "check 20000 cpu_seconds",
        2,
    ),
    (
        "`check` on 200,000 statements, against `check` on 20,000",
        "check 200000 cpu_seconds",
        "check 20000 cpu_seconds",
        15,
    ),
    ("`shapes` with the graph's cost, against `check`", "shapes 20000 cpu_seconds", "check 20000 cpu_seconds", 2),
    ("`shapes --cost`, against `check`", "costs 20000 cpu_seconds", "check 20000 cpu_seconds", 2),
    ("`summary`, against `check`", "summary 20000 cpu_seconds", "check 20000 cpu_seconds", 3),
    ("The same on the language model", "summary model cpu_seconds", "check model cpu_seconds", 3),
    ("`stream`, against `check`", "stream signal cpu_seconds", "check signal cpu_seconds", 3),
)
MODEL_ROWS = (
    ("`check`", "check model seconds", "khronos 5000 seconds"),
    ("`shapes` with the graph's cost, against `check`", "shapes model cpu_seconds", "check model cpu_seconds"),
    ("`shapes --cost`, against `check`", "costs model cpu_seconds", "check model cpu_seconds"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Spares the peer's NumPy the start of idle threads.
    with tempfile.TemporaryDirectory() as folder:
        found = measure(Path(folder), rounds)

    def shown(name: str) -> str:
        return f"{found[name]:.0f} MB" if name.endswith("megabytes") else f"{1000 * found[name]:,.1f} ms"

    rows = [(title, f"{work} 20000", "parse 20000", most) for title, work, most in EDITOR_ROWS]
    rows += [*WAITING_ROWS, *CHECK_ROWS]
    print("| Work | Ours | Baseline | Ratio | Target |\n|---|--:|--:|--:|--:|")
    for title, ours, peer, most in rows:
        ratio = found[ours] / found[peer]
        print(f"| {title} | {shown(ours)} | {shown(peer)} | {ratio:.3g} | {most}{' (missed)' * (ratio > most)} |")
    print("\n| Work on the language model | Ours | Baseline | Ratio |\n|---|--:|--:|--:|")
    rows = [(title, f"{work} model", "parse model") for title, work, _ in EDITOR_ROWS]
    for title, ours, peer in (*rows, *MODEL_ROWS):
        print(f"| {title} | {shown(ours)} | {shown(peer)} | {found[ours] / found[peer]:.3g} |")


if __name__ == "__main__":
    main()
