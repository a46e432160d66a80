"""pip takes the newest z3 that is allowed, even if it has to compile it. That release must have a wheel."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
RELEASES = ["4.13.0.0", "4.13.2.0", "4.13.4.0", "4.14.0.0", "4.15.4.0", "4.15.8.0", "5.5.0.0"]
LINUX = "#1 SMP Debian 6.1.76-1 (2024-02-01)"


@pytest.mark.parametrize(
    ("machine", "kernel", "oldest", "newest"),
    [
        ("x86_64", LINUX, "4.14.0.0", "5.5.0.0"),
        ("aarch64", LINUX, "4.13.0.0", "4.15.4.0"),
        ("x86_64", "Darwin Kernel Version 20.6.0: Thu Jul  6 22:12:47 PDT 2023", "4.13.0.0", "4.13.0.0"),
        ("arm64", "Darwin Kernel Version 21.6.0: Mon Jun 24 00:56:10 PDT 2024", "4.13.0.0", "4.13.0.0"),
        ("arm64", "Darwin Kernel Version 22.6.0: Mon Feb 19 19:45:09 PST 2024", "4.14.0.0", "5.5.0.0"),
        ("AMD64", "10.0.22631", "4.14.0.0", "5.5.0.0"),
    ],
)
def test_each_system_is_allowed_the_z3_that_suits_it(machine, kernel, oldest, newest):
    system = {"platform_machine": machine, "platform_version": kernel}
    requirements = [each for each in map(Requirement, PROJECT["dependencies"]) if each.name == "z3-solver"]
    [chosen] = [each for each in requirements if each.marker is None or each.marker.evaluate(system)]
    allowed = list(chosen.specifier.filter(RELEASES))
    assert (allowed[0], allowed[-1]) == (oldest, newest)
