"""Runs nnef-lsp or its tests from a checkout, after setting up `.venv` if need be.

python3 bootstrap.py run ARGUMENTS...    the `nnef-lsp` command
python3 bootstrap.py test ARGUMENTS...   pytest; without arguments, on all cores
python3 bootstrap.py lint                ruff, mypy and the rules on imports

On Windows, write `python` for `python3`.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
ON_ALL_CORES = ("--numprocesses=auto", "--maxprocesses=8", "--dist=loadgroup")


def install(extra: str = "", is_needed: bool = True) -> None:
    """Installs the checkout with one of its extras, unless that was done since `pyproject.toml` last changed."""
    stamp, project = ENVIRONMENT / f"installed-{extra or 'base'}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing nnef-lsp{f'[{extra}]' if extra else ''} into {ENVIRONMENT}", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    target = f".[{extra}]" if extra else "."
    # An older release that has a wheel is better than a newer one that has to be compiled, as z3 takes very long.
    options = ["--quiet", "--disable-pip-version-check", "--prefer-binary"]
    command = [PROGRAMS / "python", "-m", "pip", "install", *options, "-e", target]
    # Standard output may be carrying the protocol or JSON.
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0:
        stamp.write_bytes(project)
        subprocess.call([PROGRAMS / "python", "-m", "compileall", "-q", "server"], cwd=ROOT, stdout=sys.stderr)
    elif is_needed:
        sys.exit("The installation failed; pip's output is above.")
    else:
        print(f"Going on without `{extra}`: the tests that need it are skipped.", file=sys.stderr)


def call(program: str, *arguments: str, folder: "Path | None" = ROOT) -> int:
    path = os.pathsep.join((str(PROGRAMS), os.environ.get("PATH", "")))
    return subprocess.call([PROGRAMS / program, *arguments], cwd=folder, env={**os.environ, "PATH": path})


def main(command: str = "", *arguments: str) -> "int | str":
    if sys.hexversion < 0x030B0000:
        return "nnef-lsp needs Python 3.11 or newer."
    if command == "run":
        install()
        return call("nnef-lsp", *arguments, folder=None)
    if command == "test":
        install("test")
        # The Khronos parser is built from C++, and tract has no wheel for some platforms.
        install("peers", is_needed="CI" in os.environ)
        return call("pytest", *(arguments or ON_ALL_CORES))
    if command == "lint":
        install("lint")
        checks = [("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)]
        return max([call(*check) for check in checks])
    return __doc__


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
