import os
from importlib import import_module
from importlib.util import find_spec

import pytest


def required(package):
    if find_spec(package) is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{package} is not installed: run `pip install -e '.[test-pytorch]'`")
    return import_module(package)


@pytest.fixture
def torch():
    module = required("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def export(tmp_path):
    """Exports a module with torch_to_nnef, and gives the folder."""
    exporter = required("torch_to_nnef")
    # The exporter downloads tract's command unless it is given one. Without `check_io` it only asks for the version.
    command = tmp_path / "tract"
    command.write_text("#!/bin/sh\necho tract 0.23.9\n")
    command.chmod(0o755)

    def exported(module, *inputs, **options):
        target = exporter.TractNNEF("0.23.9", check_io=False, specific_tract_binary_path=command)
        folder = tmp_path / "model.nnef"
        exporter.export_model_to_nnef(module.eval(), inputs, folder, target, compression_level=None, **options)
        return folder

    return exported
