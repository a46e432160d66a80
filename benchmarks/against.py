"""How often `run --against tract` loads a model to find the one statement that tract refuses or misreads.

    python benchmarks/against.py

It fails if the loads pass the binary logarithm of the length by more than 3.
"""

import math
import re
import tempfile
from pathlib import Path

import nnef_lsp

LENGTHS = (16, 256, 4096)
# tract has no `rcp`, and its `elu` has no `alpha`.
FAULTS = {"Refusal": "rcp({})", "Other numbers": "elu({}, alpha = 2.0)"}
MOST_BEYOND_THE_LOGARITHM = 3


def loads(length: int, fault: str) -> int:
    """For a chain of statements with the fault two thirds along."""
    faulty = 2 * length // 3
    lines = ["t0 = external(shape = [1, 16]);"]
    lines += [f"t{n} = {(fault if n == faulty else 'neg({})').format(f't{n - 1}')};" for n in range(1, length)]
    text = "\n".join(["version 1.0;", f"graph chain( t0 ) -> ( t{length - 1} )", "{", *lines, "}"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.nnef").write_text(text)
        run = nnef_lsp.load(folder).run(against="tract")
    if [error.line for error in run.errors] != [faulty + 4]:
        raise SystemExit(f"line {faulty + 4} is not the one that is blamed: {run}")
    return int(re.findall(r"(\d+) loads", run.notes[-1])[0])


def main() -> None:
    print(f"| Statements | Binary logarithm | {' | '.join(FAULTS)} |\n|--:|--:|--:|--:|")
    for length in LENGTHS:
        counts = [loads(length, fault) for fault in FAULTS.values()]
        print(f"| {length:,} | {math.log2(length):.0f} | {' | '.join(map(str, counts))} |", flush=True)
        if max(counts) > math.log2(length) + MOST_BEYOND_THE_LOGARITHM:
            raise SystemExit("too many loads")


if __name__ == "__main__":
    main()
