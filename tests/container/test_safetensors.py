"""Weights in `*.safetensors` files, in folders and in archives."""

import json
import subprocess
import sys
import tarfile
import tracemalloc

import numpy as np
import pytest
from safetensors.numpy import save

from nnef_lsp._analysis import Analyzer, files_of
from nnef_lsp._container import open_model
from nnef_lsp._container.arrays import decode, encode
from nnef_lsp._syntax.document import Document
from tests.container.files import LFS, floats, tar, write, write_folder
from tests.export.conftest import peer  # noqa: F401
from tests.export.models import TRACT, agree, command, computed, diagnostics, exported, graph, random_array

GRAPH = graph((2, 3), "y = x * w[2, 3] + b[2, 3]", TRACT).encode()
X, W, B = (random_array((2, 3), seed) for seed in range(3))
WEIGHTS = save({"w": W, "b": B})


@pytest.fixture(params=["folder", "tar", "tgz", "folder in a tar"])
def pack(request, tmp_path):
    def packed(files):
        files = {"graph.nnef": GRAPH} | files
        if request.param == "folder":
            return write_folder(tmp_path / "model", files)
        root = "model/" if request.param == "folder in a tar" else ""
        members = {root + name: content for name, content in files.items()}
        return write(tmp_path / "model.nnef.tar", tar(members, compressed=request.param == "tgz"))

    return packed


def by_hand(**tensors):
    """Each tensor is its type, its shape and its data."""
    table, data = {}, b""
    for name, (dtype, shape, items) in tensors.items():
        table[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(items)]}
        data += items
    text = json.dumps(table).encode()
    return len(text).to_bytes(8, "little") + text + data


def faults(path):
    return [(found["code"], found["message"]) for found in diagnostics("check", path)]


def test_check_run_and_export_see_the_weights(pack):
    model = pack({"weights.safetensors": WEIGHTS})
    assert faults(model) == []
    assert agree(computed(model, X), X * W + B)
    for target in ("tract", "khronos"):
        folder = exported(model, "--target", target, name=target)
        assert sorted(path.name for path in folder.iterdir()) == ["b.dat", "graph.nnef", "w.dat"]
        assert agree(computed(folder, X), X * W + B)


def test_a_tensor_is_found_in_any_file_that_is_not_hidden_and_tract_loads_the_export(pack, peer):  # noqa: F811
    files = {
        "graph.nnef": GRAPH.replace(b"'b'", b"'/b'"),
        "deep/first.safetensors": save({"w": W, "W": X}),
        "second.safetensors": save({"b": B}),
        ".hidden.safetensors": save({"b": X}),
    }
    model = pack(files)
    assert agree(computed(model, X), X * W + B)
    assert agree(peer.ask("run_tract", exported(model, "--target", "tract"), [[X]])[0][0], X * W + B)


def test_a_dat_file_comes_first(pack):
    assert agree(computed(pack({"weights.safetensors": WEIGHTS, "w.dat": encode(X)}), X), X * X + B)


def test_tract_loads_exported_integers_and_flags(tmp_path, peer):  # noqa: F811
    arrays = {"w": np.ones((2, 3), np.uint8), "v": np.full((2, 3), -2, np.int64), "b": W > 0}
    body = "y = select(b[2, 3], x * tract_core_cast(w[2, 3], to = 'f32'), tract_core_cast(v[2, 3], to = 'f32'))"
    files = {"graph.nnef": graph((2, 3), body, TRACT).encode(), "all.safetensors": save(arrays)}
    folder = exported(write_folder(tmp_path / "model", files), "--target", "tract")
    assert agree(peer.ask("run_tract", folder, [[X]])[0][0], np.where(W > 0, X, -2))


def test_each_type_and_size_is_read_as_stored(pack):
    types = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
    arrays = {
        f"{dtype} {shape}": np.asarray(np.abs(random_array(shape, seed) * 9).round(), dtype)
        for seed, dtype in enumerate(types)
        for shape in [(), (0, 2), (3,), (20, 30)]
    }
    model = open_model(pack({"all.safetensors": save(arrays, {"format": "np"})}))
    found = {label: decode(header, data) for label, header, data in model.read_tensors(arrays)}
    for label, array in arrays.items():
        np.testing.assert_array_equal(found[label], array, strict=True)
        assert model.scan().tensor(label).items == (tuple(array.flat) if array.size < 600 else None)


def test_a_wrong_shape_and_a_missing_tensor_are_reported(pack):
    found = dict(faults(pack({"weights.safetensors": save({"w": W.reshape(3, 2)})})))
    assert found.keys() == {"tensor-file-mismatch", "missing-tensor-file"}
    assert found["tensor-file-mismatch"].startswith("`weights.safetensors` holds a tensor of shape [3, 2]")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "cut short or"),
        (WEIGHTS[:5], "cut short or"),
        (WEIGHTS[:30], "cut short or"),
        (WEIGHTS[:-1], "cut short or"),
        (WEIGHTS.replace(b"{", b"<"), "not a safetensors file"),
        (LFS, "git lfs pull"),
    ],
    ids=["empty", "in the length", "in the table", "in the data", "no JSON", "pointer"],
)
def test_a_damaged_file_is_reported_where_a_tensor_is_missed(pack, content, words):
    model = pack({"weights.safetensors": content, "b.dat": encode(B)})
    [(code, message)] = faults(model)
    assert code == "missing-tensor-file"
    assert "weights.safetensors`" in message
    assert words in message
    assert command("run", model)[0] == 0


def test_an_unrelated_file_leaves_a_graph_without_weights_alone(pack):
    assert faults(pack({"checkpoint/model.safetensors": save({"other": W})})) == []


def test_an_edit_decides_anew_whether_a_file_is_related(pack):
    analyzer, document = Analyzer(), Document.parse(GRAPH.decode())
    files = files_of(open_model(pack({"model.safetensors": save({"v": W})})), document)
    at = GRAPH.index(b"'w'") + 1
    for label, expected in [("w", []), ("v", ["missing-tensor-file"]), ("w", [])]:
        document = document.edit(at, at + 1, label)
        assert [each.code.name for each in analyzer.analyse(document, files=files).diagnostics] == expected


def test_a_pointer_stops_no_command(pack):
    model = pack({"checkpoint/model.safetensors": LFS})
    assert [command(name, model)[0] for name in ("check", "run")] == [0, 0]
    assert (exported(model, "--target", "tract") / "graph.nnef").exists()


@pytest.mark.parametrize("target", ["tract", "khronos"])
def test_a_target_rejects_weights_that_have_no_dat_file(pack, target):
    def reports(files):
        found = diagnostics("check", pack({"weights.safetensors": WEIGHTS} | files), "--target", target)
        return [each["code"] for each in found if "safetensors" in each["message"]]

    assert reports({}) == ["target-rejects"]
    assert reports({"w.dat": encode(W), "b.dat": encode(B)}) == []


def test_a_limit_on_temporary_files_is_not_blamed_on_the_archive(tmp_path):
    pytest.importorskip("resource")
    model = write(tmp_path / "model.nnef.tar", tar({"graph.nnef": GRAPH, "a.safetensors": WEIGHTS}))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    code = f"{limit}; import sys; from nnef_lsp._cli.main import main; main(sys.argv[1:])"
    arguments = [sys.executable, "-B", "-c", code, "check", model]
    printed = subprocess.run(arguments, capture_output=True, text=True, timeout=300, check=True).stdout
    assert "the temporary folder" in printed
    assert "broken-archive" not in printed


def test_a_type_that_cannot_be_held_is_named_and_spoils_no_other_tensor(pack):
    content = by_hand(w=("BF16", [2, 3], bytes(12)), u=("F8_E4M3", [3], bytes(3)), b=("F32", [2, 3], B.tobytes()))
    model = pack({"weights.safetensors": content})
    [(code, message)] = faults(model)
    assert code == "broken-tensor-file"
    assert "has BF16 items" in message
    assert open_model(model).scan().tensor("b").items == tuple(B.flat)


def test_a_name_in_two_files_is_not_guessed_at(pack):
    [(_, message)] = faults(pack({"a.safetensors": WEIGHTS, "b.safetensors": save({"w": B})}))
    assert "both hold `w`" in message


def test_a_submodel_keeps_its_tensors(pack):
    inventory = open_model(pack({"inner/graph.nnef": GRAPH, "inner/weights.safetensors": WEIGHTS})).scan()
    assert not inventory.has_tensors
    assert inventory.tensor("w") is None
    assert inventory.submodel("inner").scan().tensor("w").items == tuple(W.flat)


def test_a_link_out_of_the_model_is_not_followed(tmp_path):
    model = write_folder(tmp_path / "model", {"graph.nnef": GRAPH})
    (model / "weights.safetensors").symlink_to(write(tmp_path / "elsewhere", WEIGHTS))
    assert {code for code, _ in faults(model)} == {"outside-model"}


def test_a_member_that_claims_an_absurd_size_is_reported(tmp_path):
    member = tarfile.TarInfo("weights.safetensors")
    member.size = 2**70
    start = tar({"graph.nnef": GRAPH}, format=tarfile.GNU_FORMAT)[:1024]
    model = write(tmp_path / "model.nnef.tar", start + member.tobuf(tarfile.GNU_FORMAT) + WEIGHTS.ljust(512))
    assert "broken-archive" in dict(faults(model))


def test_a_large_file_is_not_held_in_memory_for_a_scan(pack):
    size = 24 << 20
    model = pack({"a.safetensors": by_hand(u=("U8", [size], bytes(size)), w=("F32", [2, 3], W.tobytes()))})
    tracemalloc.start()
    try:
        items = open_model(model).scan().tensor("w").items
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert items == tuple(W.flat)
    assert peak < size // 3
    assert [len(data) for _, _, data in open_model(model).read_tensors(["u"])] == [size]


def test_a_model_without_them_does_not_import_the_library(pack):
    code = "import sys; from nnef_lsp._cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", code, "check", pack({"w.dat": floats(1)})]
    printed = subprocess.run(arguments, capture_output=True, text=True, timeout=300, check=True).stdout
    assert "tensor-file-mismatch" in printed
    assert {"safetensors", "numpy"}.isdisjoint(printed.split())
