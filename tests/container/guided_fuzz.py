"""Fuzzes a reader with atheris: `python -m tests.container.guided_fuzz tensor|archive -max_total_time=600`."""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nnef_lsp"]):
    import nnef_lsp._container.archive  # noqa: F401  It loads on first use, which would be too late to instrument.
    from tests.container import fuzz

READERS = {"tensor": (fuzz.check_tensor, fuzz.mutated_tensor), "archive": (fuzz.check_archive, fuzz.mutated_archive)}

if __name__ == "__main__":
    check, mutated = READERS[sys.argv[1]]

    def mutate(data, longest, seed):
        """Few changes to bytes get past a length or a checksum, so some inputs are made by the format."""
        return (atheris.Mutate(data, longest) if seed % 4 else mutated(random.Random(seed)))[:longest]

    with tempfile.TemporaryDirectory() as scratch:
        arguments = [sys.argv[0], "-max_len=32768", "-len_control=0", *sys.argv[2:]]
        atheris.Setup(arguments, lambda content: check(content, Path(scratch)), custom_mutator=mutate)
        atheris.Fuzz()
