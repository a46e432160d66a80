"""Times `check` on texts at and past the limits, and prints the table of docs/limits.md.

Run it from the repository's root: python -m benchmarks.limits
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.extremes import EXTREMES
from benchmarks.processes import measured


def main() -> None:
    print("| Input | Answer | CPU seconds | MB |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.nnef")
        for name in sys.argv[1:] or EXTREMES:
            extreme = EXTREMES[name]
            path.write_text(extreme.text())
            usage = measured("-m", "nnef_lsp", "check", path, status=int(bool(extreme.error)))
            answer = f"`{extreme.error}`" if extreme.error else "valid"
            print(f"| {name} | {answer} | {usage.cpu_seconds:.1f} | {usage.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
