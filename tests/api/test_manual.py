"""The snippets of `docs/python.md` run, and print what the page shows."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


def blocks(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGE, flags=re.DOTALL))


def run_pytest():
    Path("test_model.py").write_text(blocks("python"))
    return subprocess.run([sys.executable, "-m", "pytest", "-q", "--tb=short"], capture_output=True, text=True).stdout


def test_the_transcripts():
    transcript = doctest.DocTestParser().get_doctest(blocks("pycon"), {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(transcript)
    assert attempted and not failed


def test_the_pytest_example_passes():
    assert "2 passed" in run_pytest()


def test_the_pytest_example_shows_the_fault_of_a_broken_model():
    graph = Path("examples/unet/graph.nnef")
    graph.write_text(graph.read_text().replace("sigmoid", "sigmod"))
    printed = run_pytest()
    assert "2 failed" in printed
    assert re.search(r"E +(AssertionError: )?assert not .*error\[unknown-.*`sigmod`.*graph\.nnef:45:12", printed), (
        printed
    )
