"""What a terminal sees of a long run, and what Ctrl-C leaves."""

import io
import itertools
import sys
from types import SimpleNamespace

import pytest

from nnef_lsp._cli import terminal
from tests.runtime.models import graph

MODEL = graph("x = external(shape = [4, 6]);\na = exp(x);\ny = neg(a);")
CLEARED = "\r\x1b[K"


class Terminal(io.StringIO):
    """Its user presses Ctrl-C on seeing some words."""

    def __init__(self, interrupts_at):
        super().__init__()
        self._interrupts_at = interrupts_at

    def isatty(self):
        return True

    def write(self, text):
        count = super().write(text)
        if self._interrupts_at in text:
            raise KeyboardInterrupt
        return count


@pytest.mark.parametrize(("bar", "options"), [("running [", []), ("running in f16 [", ["--precision", "f16"])])
def test_a_run_shows_a_bar_and_ctrl_c_clears_it_and_writes_nothing(bench, monkeypatch, bar, options):
    a_second_per_step = SimpleNamespace(monotonic=itertools.count().__next__)
    monkeypatch.setattr(terminal, "time", a_second_per_step)
    monkeypatch.setattr(sys, "stderr", screen := Terminal(interrupts_at=bar))
    bench.write(MODEL)
    ran = bench.run("--outputs", bench.folder / "out.npz", *options)
    assert (ran.status, ran.out, list(bench.folder.iterdir())) == (130, "", [bench.model])
    assert f"{bar}###" in screen.getvalue() and screen.getvalue().endswith(CLEARED)
