"""Follows a page of the manual as its reader would: types its commands, makes its edits and saves its files."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_blocks(page, language=r"\w*"):
    """The language and the text of each fenced block."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    return [block for block in blocks if re.fullmatch(language, block[0])]


def commands(transcript):
    """Each command of a `console` block, with the output that is shown for it."""
    return [tuple(part.split("\n", 1)) for part in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]]


def is_shown_as(printed, shown):
    """`...` stands for any text. Alone on a line, it can also stand for no line at all."""
    pattern = re.sub(r"^\.\.\.\n", "...", shown, flags=re.MULTILINE).rstrip()
    return doctest.OutputChecker().check_output(pattern + "\n", printed.rstrip() + "\n", doctest.ELLIPSIS)


class Reader:
    """Sits at a shell, which keeps its folder, its variables and the last exit status from one command to the next."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {name: value for name, value in os.environ.items() if name != "FORCE_COLOR"}
        self.variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.status = 0

    def follow(self, page):
        for language, text in code_blocks(page, "console|diff|python|toml"):
            if language == "console":
                self.compare(text)
            elif language == "diff":
                self.edit(text)
            else:
                self.save(text)

    def compare(self, transcript):
        for command, shown in commands(transcript):
            printed = self.type(command)
            assert is_shown_as(printed, shown), f"$ {command}\n{printed}\nThe page shows:\n{shown}"

    def type(self, command):
        script = f"(exit {self.status}); {command} 2>&1\nstatus=$?; env -0 >&2; exit $status"
        done = subprocess.run(
            ["bash", "-c", script], cwd=self.folder, env=self.variables, capture_output=True, encoding="utf-8"
        )
        self.variables = dict(each.split("=", 1) for each in done.stderr.split("\0")[:-1])
        self.folder, self.status = Path(self.variables["PWD"]), done.returncode
        return done.stdout

    def edit(self, diff):
        header, *lines = diff.splitlines(keepends=True)
        path = self.folder / header.removeprefix("--- ").strip()
        old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
        text = path.read_text(encoding="utf-8")
        assert text.count(old) == 1, old
        path.write_text(text.replace(old, new), encoding="utf-8")

    def save(self, text):
        """The first line of a file is a comment with its name."""
        name = re.match(r"# (\S+\.\w+)\n", text)[1]
        (self.folder / name).write_text(text, encoding="utf-8")
