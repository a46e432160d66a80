"""`run --against`, with the real runtimes where they misbehave in a known way, and else with a stand-in for tract."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import nnef_lsp
from tests.export.models import TRACT, command, graph, random_array, write_model

OLDER_RELEASES = sorted((Path(__file__).parents[2] / ".tools").glob("tract-*"))
# It gives no outputs, and misbehaves on the operations that it is told of.
STAND_IN = """
import os, pathlib, time

class nnef:
    def load(self, path):
        text = pathlib.Path(path, "graph.nnef").read_text()
        if "tanh" in text:
            os.write(2, b"thread 'main' panicked at tanh")
            os._exit(134)
        if "sigmoid" in text:
            pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
            time.sleep(600)
        if "sin(" in text and "cos(" in text:
            raise RuntimeError("cannot merge them")
        if pathlib.Path(path, "stray.dat").exists():
            raise RuntimeError("cannot read stray.dat")
        return self

    def input_count(self):
        return 0

    def into_runnable(self):
        return self

    def run(self, inputs):
        return []
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_tract():
    pytest.importorskip("tract")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    folder = tmp_path / "packages"
    folder.mkdir()
    (folder / "tract.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(nnef_lsp.__file__).parents[1])]))
    return folder


def model(body, name="model", **options):
    return write_model(Path(name), graph([2, 4], body, **options))


def report(*arguments):
    status, printed = command(*arguments, "--output-format", "json")
    assert status != 2, printed
    return json.loads(printed)


def finding(*arguments):
    """The only diagnostic, with the text of its line."""
    [found] = report(*arguments)["diagnostics"]
    return found | {"text": Path(found["file"]).read_text().splitlines()[found["line"] - 1].strip()}


def reproduced(found):
    """Follows the advice, and gives the finding in the part."""
    extract, run = (shlex.split(each) for each in re.findall(r"`nnef-lsp (.*?)`", found["help"]))
    assert not report(*extract)["diagnostics"]
    return finding(*run)


@pytest.mark.parametrize(("runtime", "package"), [("tract", "tract"), ("khronos", "nnef")])
def test_a_sound_model_agrees_at_other_sizes_and_on_made_up_weights(runtime, package):
    pytest.importorskip(package)
    body = "fragment f( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = relu(a); } y = f(linear(x, w[3, 4]))"
    folder = model(body, comment="[N, 4]")
    (folder / "w.dat").unlink()
    run = nnef_lsp.load(folder).run({"x": random_array([5, 4])}, against=runtime)
    assert (run.diagnostics, "agrees on 1 output" in run.notes[-1]) == ((), True)


@pytest.mark.skipif(sys.platform == "win32", reason="the command is split as a POSIX shell does")
def test_a_refusal_is_traced_and_its_command_reproduces_it(real_tract):
    folder = model("a = linear(x, w[4, 4]); c = rcp(a); d = abs(c); y = neg(d)", name="it's $a model")
    found = finding("run", folder, "--against", "tract", "--seed", "5")
    assert (found["code"], found["text"]) == ("runtime-refuses", "c = rcp(a);")
    assert re.search(r"tract 0\.\d+.* refuses this statement: .*rcp", found["message"])
    assert reproduced(found)["text"] == found["text"]
    assert list(nnef_lsp.load("part").tensors) == ["a", "c"]


def test_other_numbers_are_traced_past_large_values(real_tract):
    # tract's `elu` has no `alpha`. The rounding in `big` is far beyond `--atol`, and is no fault.
    folder = model("big = linear(mul(x, 1e6), w[4, 4]); a = mul(big, 1e-6); c = elu(a, alpha = 2.0); y = neg(c)")
    np.savez("io.npz", input_0=random_array([2, 4]))
    found = finding("run", folder, "--against", "tract", "--inputs", "io.npz")
    assert (found["code"], found["text"]) == ("runtime-differs", "c = elu(a, alpha = 2.0);")
    assert reproduced(found)["message"] == found["message"]


def test_a_mask_on_most_items_excuses_no_error_in_the_others(real_tract):
    x = np.float32([[-1, -2, 3, 4], [5, 6, 7, 8]])
    run = nnef_lsp.load(model("y = select(lt(x, 0.0), elu(x, alpha = 2.0), -1e9)")).run({"x": x}, against="tract")
    assert [error.code for error in run.errors] == ["runtime-differs"]


def test_a_raised_tolerance_is_reported(real_tract):
    x = np.float32([[-1, 2e6, 3e6, 4e6], [5e6, 6e6, 7e6, 8e6]])
    run = nnef_lsp.load(model("y = elu(x, alpha = 2.0)")).run({"x": x}, against="tract")
    assert run.notes[-1] == "For the large values of `y`, the absolute tolerance was raised to 4e+02."


def test_rounding_in_half_precision_is_no_fault(real_tract):
    body = "h = tract_core_cast(x, to = 'f16'); y = tract_core_cast(softmax(exp(h), axes = [1]), to = 'f32')"
    run = nnef_lsp.load(model(body, head=TRACT)).run(against="tract")
    assert (run.diagnostics, "`f16`" in run.notes[-1]) == ((), True)


def test_an_input_that_the_package_cannot_pass_is_no_fault(real_tract):
    quant = (
        b'"x": zero_point_linear_quantize(zero_point = 0, scale = 0.5, bits = 8, signed = false, symmetric = false);'
    )
    run = nnef_lsp.load(write_model(Path("model"), graph([2], "y = copy(x)", TRACT), graph_quant=quant)).run(
        against="tract"
    )
    assert (run.diagnostics, "cannot pass the type" in run.notes[-1]) == ((), True)


@pytest.mark.parametrize("packages", OLDER_RELEASES, ids=lambda folder: folder.name)
def test_an_older_release(packages, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(packages.resolve()))
    # Their packages take every output for `f32`.
    body = "half = tract_core_cast(x, to = 'f16'); at = argmax_reduce(x, axes = [1]); y = gt(x, 0.0)"
    text = graph([2, 4], body, TRACT.partition("\n")[0]).replace("-> ( y )", "-> ( half, at, y )")
    run = nnef_lsp.load(write_model(Path("model"), text)).run(against="tract")
    assert run.notes[1].startswith(f"{packages.name.replace('-', ' ')} runs the model, and agrees on 3 outputs")


def test_an_abort_is_found_in_a_logarithmic_number_of_loads(stand_in):
    lines = [f"t{n + 1} = {'tanh' if n == 77 else 'neg'}(t{n})" for n in range(120)]
    run = nnef_lsp.load(model(f"t0 = abs(x); {'; '.join(lines)}; y = abs(t120)")).run(against="tract")
    [error] = run.errors
    assert "t78 = tanh(t77)" in str(error)
    assert "aborts while loading this statement: thread 'main' panicked at tanh" in error.message
    assert int(re.search(r"(\d+) loads", run.notes[-1])[1]) <= 9


def test_a_failure_of_two_statements_together_keeps_both(stand_in):
    found = finding("run", model("a = abs(x); c = sin(a); d = neg(c); y = cos(d)"), "--against", "tract")
    assert (found["text"], "--from a --to y" in found["help"]) == ("y = cos(d);", True)


def test_a_fault_of_the_files_blames_no_statement(stand_in):
    folder = model("y = abs(x)")
    (folder / "stray.dat").write_bytes(b"")
    found = finding("run", folder, "--against", "tract")
    assert found["text"].startswith("graph") and "cannot read stray.dat" in found["message"]


def test_a_byte_order_mark_is_named_as_the_cause(real_tract):
    file = model("y = abs(x)") / "graph.nnef"
    file.write_text(file.read_text(), encoding="utf-8-sig")
    assert "byte order mark, so save `graph.nnef`" in finding("run", file.parent, "--against", "tract")["help"]


def is_alive(pid_file):
    try:
        os.kill(int(pid_file.read_text()), 0)
    except ProcessLookupError:
        return False
    # Where nothing collects orphans, one that has ended stays as a zombie.
    return ") Z " not in Path("/proc", pid_file.read_text(), "stat").read_text()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_hang_is_traced(stand_in, monkeypatch):
    wait = subprocess.Popen.wait

    def wait_until_it_hangs(process, timeout=None):
        """The limit passes as soon as the stand-in sleeps, however busy the machine is."""
        eventually(lambda: timeout is None or process.poll() is not None or (stand_in / "pid").exists())
        if timeout is not None and process.poll() is None:
            (stand_in / "pid").unlink()
            return wait(process, 0.01)
        return wait(process)

    monkeypatch.setattr(subprocess.Popen, "wait", wait_until_it_hangs)
    found = finding("run", model("a = sigmoid(x); y = abs(a)"), "--against", "tract", "--time-limit", "90")
    assert found["text"] == "a = sigmoid(x);"
    assert "still loading this statement after the time limit of 90 s" in found["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_child_outlives_a_cancelled_run(stand_in, tmp_path, name):
    # A shell's background job starts with interrupts ignored.
    program = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); import nnef_lsp.__main__"
    arguments = [sys.executable, "-c", program, "run", model("y = sigmoid(x)"), "--against", "tract"]
    with subprocess.Popen(arguments, env=os.environ | {"TMPDIR": str(tmp_path)}) as run:
        eventually(lambda: (stand_in / "pid").exists() and (stand_in / "pid").read_text())
        run.send_signal(getattr(signal, name))
    eventually(lambda: not is_alive(stand_in / "pid"))
    if name != "SIGKILL":
        assert (run.returncode, list(tmp_path.glob("nnef-lsp-*"))) == (128 + getattr(signal, name), [])


def test_no_code_is_imported_from_the_models_folder_or_the_current_one(real_tract, monkeypatch):
    folder = model("y = abs(x)")
    for module in ("tract", "numpy", "json", "sitecustomize"):
        for place in (Path(), folder):
            (place / f"{module}.py").write_text("import os; os._exit(3)")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", "", "model"]))
    assert "agrees on 1 output" in nnef_lsp.load(folder).run(against="tract").notes[-1]


def test_a_missing_runtime_gets_advice(stand_in):
    (stand_in / "tract.py").write_text("raise ImportError('No module named tract')")
    status, printed = command("run", model("y = abs(x)"), "--against", "tract")
    assert (status, "-m pip install --upgrade tract`" in printed) == (2, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [(["--against", "tract", "--python", "absent/python"], "no program"), (["--python", "python"], "is not given")],
)
def test_a_bad_python(options, said):
    status, printed = command("run", model("y = abs(x)"), *options)
    assert (status, said in printed) == (2, True)


def test_tracts_dialect_is_refused_for_the_khronos_executor_with_the_way_out():
    source = write_model(Path("model"), graph([2, 4], "y = exp(x)", TRACT))
    status, printed = command("run", source, "--against", "khronos")
    assert status == 2
    assert "is in tract's dialect; run what `nnef-lsp export --target khronos` writes" in printed
