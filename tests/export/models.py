"""Writes small models, and drives the command line on them."""

import contextlib
import io
import json
import re

import numpy as np

from nnef_lsp._cli.main import main
from nnef_lsp._container.arrays import encode

EXTENSIONS = "extension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;"
TRACT = "extension tract_registry tract_core;\nextension tract_registry tract_transformers;"


def command(*arguments):
    """The exit status, and all that was printed."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        status = main([str(argument) for argument in arguments])
    return status, printed.getvalue()


def diagnostics(*arguments):
    return json.loads(command(*arguments, "--output-format", "json")[1])["diagnostics"]


def random_array(shape, seed=0):
    return np.asarray(np.random.default_rng(seed).normal(size=shape), np.float32)


def graph(shape, body, head=EXTENSIONS, comment=""):
    """From `x` to `y`. In the body, `w[2, 3]` declares the variable `w` with that shape."""
    fragments, _, body = body.rpartition("}")
    declared = dict(re.findall(r"\b([uvwb])(\[[\d, ]*\])", body))
    lines = [f"x = external(shape = {list(shape)});{comment and f'  #: {comment}'}"]
    lines += [f"{name} = variable(shape = {shape}, label = '{name}');" for name, shape in declared.items()]
    lines += [f"{line.strip()};" for line in re.sub(r"\b([uvwb])\[[\d, ]*\]", r"\1", body).split(";") if line.strip()]
    text = "".join(f"    {line}\n" for line in lines)
    return f"version 1.0;\n{head}\n{fragments and fragments + '}'}\ngraph g( x ) -> ( y )\n{{\n{text}}}\n"


def write_model(folder, text, **files):
    """With random weights for each variable of scalars."""
    folder.mkdir(parents=True)
    (folder / "graph.nnef").write_bytes(text.encode())
    for seed, (shape, label) in enumerate(re.findall(r"variable\(shape = (\[[\d, ]*\]), label = '(\w+)'", text), 1):
        (folder / f"{label}.dat").write_bytes(encode(random_array(json.loads(shape), seed)))
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_bytes(content)
    return folder


def exported(source, *options, name="out"):
    folder = source.parent / name
    status, printed = command("export", source, "-o", folder, *options)
    assert status == 0, printed
    return folder


def computed(folder, x):
    """`y`, by our own executor."""
    np.savez(folder.parent / "in.npz", x=x)
    outputs = folder.parent / "out.npz"
    outputs.unlink(missing_ok=True)
    status, printed = command("run", folder, "--inputs", folder.parent / "in.npz", "--outputs", outputs)
    assert status == 0, printed
    with np.load(outputs) as arrays:
        return arrays["y"]


def agree(found, wanted):
    return found.shape == wanted.shape and np.allclose(found, wanted, rtol=1e-3, atol=1e-4, equal_nan=True)
