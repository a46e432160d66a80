"""What `diff` takes: against one `check`, at ten times the size, and on two models of 500 MB.

    python -m benchmarks.diff [--rounds N]

The new language model has other names and labels, and another activation in every layer. Times are the processor time
of the whole process. In the heavy models every weight has changed, and the largest is 200 MB.
"""

import argparse
import re
import tarfile
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.graphs import language_model
from benchmarks.processes import measured
from nnef_lsp._container.arrays import encode

COMMAND = ("-m", "nnef_lsp")
ROWS = [51_200, *[2_560] * 30]
COLUMNS = 977


def language_models(folder, statements):
    old, new, text = folder / f"old{statements}.nnef", folder / f"new{statements}.nnef", language_model(statements)
    old.write_text(text)
    renamed = re.sub(r"\b(?!past_|h\d)([a-z_]{3,})(\d+)\b", r"\1_v\2", text).replace("'layers.", "'blocks.")
    new.write_text(renamed.replace("sigmoid(", "tanh("))
    return old, new


def heavy_model(folder, seed):
    """Returns the folder and an archive of it. The seed also decides the order of the archive's members."""
    folder.mkdir()
    random, lines = np.random.default_rng(seed), [f"x = external(shape = [1, {COLUMNS}]);"]
    for at, rows in enumerate(ROWS):
        (folder / f"w{at}.dat").write_bytes(encode(random.random((rows, COLUMNS), np.float32)))
        lines += [f"w{at} = variable(shape = [{rows}, {COLUMNS}], label = 'w{at}');", f"p{at} = linear(x, w{at});"]
    lines.append(f"y = concat([{', '.join(f'p{at}' for at in range(len(ROWS)))}], axis = 1);")
    (folder / "graph.nnef").write_text("version 1.0;\ngraph heavy( x ) -> ( y )\n{\n" + "\n".join(lines) + "\n}\n")
    with tarfile.open(folder.with_suffix(".nnef.tar"), "w") as archive:
        for name in ["graph.nnef", *(f"w{at}.dat" for at in random.permutation(len(ROWS)))]:
            archive.add(folder / name, name)
    return folder, folder.with_suffix(".nnef.tar")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        small, large, rows = language_models(Path(scratch), 5_000), language_models(Path(scratch), 50_000), []
        for _ in range(rounds):
            diffs = [measured(*COMMAND, "diff", *pair, status=1, saying="1 change, in") for pair in (small, large)]
            rows.append([it.cpu_seconds for it in (measured(*COMMAND, "check", small[0]), *diffs)])
        check, few, many = map(median, zip(*rows, strict=True))
        print(f"5,000 statements   {few:6.2f} s  {few / check:5.1f}x one check of {check:.2f} s (at most 5x)")
        print(f"50,000 statements  {many:6.2f} s  {many / few:5.1f}x the 5,000 (at most 15x)")
        old, new = heavy_model(Path(scratch, "old"), 0), heavy_model(Path(scratch, "new"), 1)
        for kind, *pair in zip(("folders", "archives"), old, new, strict=True):
            usage = measured(*COMMAND, "diff", *pair, status=1, saying="the weight changed")
            print(f"{f'500 MB, {kind}':<18} {usage.cpu_seconds:6.2f} s  {usage.megabytes:5.0f} MB (at most 300 MB)")


if __name__ == "__main__":
    main()
