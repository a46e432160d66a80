"""Finds the files that a wheel takes from outside the package, by `force-include` in `pyproject.toml`."""

from pathlib import Path


def shipped_file(folder: str, name: str) -> Path:
    """A wheel has a copy in `_FOLDER` inside the package, and a checkout has the original."""
    package = Path(__file__).parent
    packaged = package / f"_{folder}" / name
    return packaged if packaged.is_file() else package.resolve().parents[1] / folder / name
