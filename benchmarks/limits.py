"""Times `check` on input at and past the limits of docs/limits.md, and prints a table.

Run it from the repository's root: python -m benchmarks.limits
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.archives import write_endless, write_large
from benchmarks.extremes import EXTREMES
from benchmarks.processes import measured


def cases() -> Iterator[tuple[str, str, Callable[[Path], object], str | None]]:
    """Each with a title, a file name, what writes the file, and the error that it should draw."""
    for title, extreme in EXTREMES.items():
        yield title, "graph.nnef", lambda path, text=extreme.text: path.write_text(text()), extreme.error
    yield "a tar of 16 GiB, its graph last", "model.nnef.tar", write_large, None
    yield "the same, gzipped", "model.nnef.tgz", write_large, None
    yield "an archive that inflates to 200 GiB", "model.nnef.tgz", write_endless, "broken-archive"


def main() -> None:
    print("| Input | Answer | Seconds | MB |\n|---|---|--:|--:|")
    for title, name, write, error in cases():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name))
            usage = measured(
                "-m", "nnef_lsp", "check", path, status=int(bool(error)), saying=f"[{error}]" * bool(error)
            )
        print(
            f"| {title} | {f'`{error}`' if error else 'valid'} | {usage.seconds:.1f} | {usage.megabytes:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
