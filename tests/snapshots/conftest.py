"""Snapshots of what a user sees. After an intended change, run `pytest tests/snapshots --snapshot-update`, and read
the diff of `__snapshots__/` as that user would.
"""

from tests.cli.conftest import cli

__all__ = ["cli"]
