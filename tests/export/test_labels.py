"""An export writes labels and file names that every system has, and changes no others."""

import os
import re

import pytest

from nnef_lsp._container.arrays import encode
from tests.container.files import tar, write
from tests.export.models import EXTENSIONS, TRACT, agree, command, computed, exported, graph, random_array

X = random_array((2, 3))
CORE = "extension tract_registry tract_core;"
SCALED = """fragment scaled( a: tensor<scalar>, name: string ) -> ( c: tensor<scalar> )
{ k = variable(shape = [2, 1], label = name); c = a * k; }
"""
LOOP = (
    "y = tract_core_scan(body = 'step', scan = [('B', x, 1, 1)], full = [], state = [('sum', b[2, 1], 'next')],"
    " output = [('next', 'full', 1, 1)])"
)


def step(code):
    return f"fragment step( B: tensor<scalar>, sum: tensor<scalar> ) -> ( next: tensor<scalar> ) {{ {code} }}"


def variable(label):
    return f"variable(shape = [2, 1], label = {label})"


def archive(tmp_path, body, labels, head=TRACT, **files):
    """An archive can hold any name on any system."""
    members = {f"{label.lstrip('/')}.dat": encode(random_array((2, 1), seed)) for seed, label in enumerate(labels)}
    members = {"graph.nnef": graph((2, 3), body, head).encode()} | members | files
    return write(tmp_path / "model.nnef.tar", tar(members))


def chain(labels):
    lines = [f"k{n} = {variable(repr(label))}; t{n + 1} = tanh(t{n} + k{n});" for n, label in enumerate(labels)]
    return f"t0 = neg(x); {' '.join(lines)} y = neg(t{len(labels)})"


def text_of(folder):
    return (folder / "graph.nnef").read_text(encoding="utf-8")


def tensor_names(folder):
    return {path.relative_to(folder).as_posix().removesuffix(".dat") for path in folder.rglob("*.dat")}


def assert_same_in_tract(peer, source, folder):
    wanted = peer.ask("run_tract", source, [[X]])[0][0]
    assert agree(peer.ask("run_tract", folder, [[X]])[0][0], wanted)
    assert agree(computed(folder, X), wanted)


RENAMED = {
    "reserved characters": {"onnx::Conv_497": "onnx__Conv_497", "w:0": "w_0", "a<b>|?*": "a_b____"},
    "devices": {"con": "con_", "AUX/w": "AUX_/w", "nul.weight": "nul_.weight", "com1": "com1_", "conv": "conv"},
    "trailing dots and spaces": {"a./w": "a_/w", "b /w": "b_/w", "c.": "c_"},
    "case": {"B": "B", "b": "b_2", "Layer/u": "Layer/u", "layer/v": "Layer/v", "layer/u": "Layer/u_2"},
    "a good label comes first": {"w:0": "w_0_2", "w_0": "w_0"},
    "a file and a folder": {"a": "a", "A.dat/w": "A.dat_/w"},
    "fine": {label: label for label in ("/root/w", "a b", "f(x)+1", "a.b.c", "Up/Low")},
}


@pytest.mark.parametrize("options", [(), ("--flatten",)], ids=["kept", "flattened"])
@pytest.mark.parametrize("labels", RENAMED.values(), ids=RENAMED)
def test_labels_of_a_model_for_tract(tmp_path, peer, labels, options):
    source = archive(tmp_path, chain(labels), labels)
    folder = exported(source, "--target", "tract", *options)
    assert re.findall(r"label = '(.*?)'", text_of(folder)) == list(labels.values())
    assert tensor_names(folder) - {"A.dat_"} == {label.lstrip("/") for label in labels.values()}
    assert_same_in_tract(peer, source, folder)


def test_other_letters_stay_and_a_name_that_is_too_long_is_cut(tmp_path):
    labels = ["é", "e\N{COMBINING ACUTE ACCENT}", "w" * 300]
    source = archive(tmp_path, chain(labels), labels)
    folder = exported(source, "--target", "tract")
    assert re.findall(r"label = '(.*?)'", text_of(folder)) == ["é", f"{labels[1]}_2", "w" * 240]
    assert agree(computed(folder, X), computed(source, X))


@pytest.mark.parametrize("target", ["khronos", "tract"])
def test_a_standard_model_has_no_device_among_its_files_either(tmp_path, target):
    source = archive(tmp_path, chain(["aux", "a./w"]), ["aux", "a./w"], head=EXTENSIONS)
    assert tensor_names(exported(source, "--target", target)) == {"aux_", "a_/w"}


INSIDE = {
    "fragment": "fragment f( a: tensor<scalar> ) -> ( c: tensor<scalar> )"
    f" {{ k = {variable(repr('B'))}; c = a * k; }} s = x + b[2, 1]; y = f(s)",
    "argument": f"{SCALED} s = x + b[2, 1]; y = scaled(s, name = 'B')",
    "computed": f"{SCALED} s = x + b[2, 1]; y = scaled(s, name = ['B', 'C'][0])",
    "loop": step(f"k = {variable(repr('B'))}; next = tanh(B * k + sum);") + LOOP,
    "argument in a loop": SCALED + step("next = tanh(scaled(B, 'B') + sum);") + LOOP,
}


@pytest.mark.parametrize("options", [(), ("--flatten",)], ids=["kept", "flattened"])
@pytest.mark.parametrize("body", INSIDE.values(), ids=INSIDE)
def test_labels_inside_fragments_and_loops(tmp_path, peer, body, options):
    source = archive(tmp_path, body, ["b", "B"])
    folder = exported(source, "--target", "tract", *options)
    assert tensor_names(folder) == {"b", "B_2"}
    assert_same_in_tract(peer, source, folder)


def test_only_the_label_changes_in_the_text(tmp_path):
    body = INSIDE["argument in a loop"]
    folder = exported(archive(tmp_path, body, ["b", "B"]), "--target", "tract")
    assert text_of(folder) == graph((2, 3), body.replace("(B, 'B')", "(B, 'B_2')"), TRACT)


def test_a_label_that_a_loop_computes_is_refused_only_if_it_has_to_change(tmp_path):
    body = SCALED + step("next = tanh(scaled(B, ['w:0', 'w'][0]) + sum);") + LOOP
    status, printed = command("export", archive(tmp_path, body, ["b", "w:0"]), "-o", tmp_path / "no", "--target=tract")
    assert status == 1
    assert "`w:0`" in printed
    source = archive(tmp_path, body.replace("][0]", "][1]"), ["b", "w"])
    assert tensor_names(exported(source, "--target", "tract")) == {"b", "w"}


def test_a_submodel_and_its_labels_are_renamed(tmp_path, peer):
    inner = {"sub:0/graph.nnef": graph((2, 3), chain(["w:0", "B", "b"]), CORE).encode()}
    labels = ["sub:0/w:0", "sub:0/B", "sub:0/b"]
    source = archive(tmp_path, "y = tract_core_submodel(x, label = 'sub:0')", labels, **inner)
    folder = exported(source, "--target", "tract")
    assert sorted(os.listdir(folder / "sub_0")) == ["B.dat", "b_2.dat", "graph.nnef", "w_0.dat"]
    assert_same_in_tract(peer, source, folder)


def test_a_submodel_that_computes_such_a_label_is_refused(tmp_path):
    inner = {"sub/graph.nnef": graph((2, 3), f"{SCALED} y = scaled(x, ['w:0'][0])", CORE).encode()}
    source = archive(tmp_path, "y = tract_core_submodel(x, label = 'sub')", ["sub/w:0"], **inner)
    status, printed = command("export", source, "-o", tmp_path / "out", "--target", "tract")
    assert status == 2
    assert "sub/graph.nnef: the label `w:0`" in printed


def test_a_resource_is_renamed(tmp_path):
    body = "k = tract_resource_get(label = 'aux', key = '$.scale'); y = x * k"
    head = f"{CORE} extension tract_registry tract_resource;"
    source = archive(tmp_path, body, [], head, **{"aux.json": b'{"scale": 2.0}'})
    folder = exported(source, "--target", "tract")
    assert sorted(os.listdir(folder)) == ["aux_.json", "graph.nnef"]
    assert "label = 'aux_'" in text_of(folder)


@pytest.mark.parametrize("target", ["khronos", "tract"])
def test_standard_labels_that_differ_by_case_keep_their_own_files(tmp_path, target):
    labels = ["B", "b"]
    source = archive(tmp_path, chain(labels), labels, head=EXTENSIONS)
    folder = exported(source, "--target", target)
    assert sorted(file.name for file in folder.glob("*.dat")) == ["B.dat", "b_2.dat"]
