"""Where a run's inputs, weights and sizes come from, and where its results go."""

import struct
import tarfile
import tracemalloc

import numpy as np
import pytest

from nnef_lsp._container.arrays import encode
from tests.runtime.models import TRACT, graph

DOUBLED = graph("x = external(shape = [1, 2]);  #: [N, 2]\nh = x * 2.0;\ny = h + 1.0;")
WEIGHTED = graph("x = external(shape = [4]);\nw = variable(shape = [4], label = 'w');\ny = x * w;")
ONES = {"x": np.ones(4)}


def test_arrays_bind_the_symbols_and_keep_adds_intermediates(bench):
    bench.write(DOUBLED)
    found = bench.outputs("--keep", "h", inputs={"x": np.ones((3, 2)), "unrelated": np.array(["text"])})
    assert {name: it.tolist() for name, it in found.items()} == {"y": [[3, 3]] * 3, "h": [[2, 2]] * 3}
    assert found["y"].dtype == np.float32


@pytest.mark.parametrize("name", ["x.npy", "x.dat"])
def test_one_input_from_its_own_file(bench, name):
    bench.write(DOUBLED)
    np.save(bench.folder / "x.npy", np.float32([[1, 2]]))
    (bench.folder / "x.dat").write_bytes(encode(np.float32([[1, 2]])))
    assert bench.outputs("--input", f"x={bench.folder / name}")["y"].tolist() == [[3, 5]]


def test_a_tensor_may_be_named_file(bench):
    bench.write(graph("x = external(shape = [1]);\nfile = x;", outputs="file"))
    assert bench.outputs(inputs={"x": [4.0]})["file"] == 4


@pytest.mark.parametrize(
    ("options", "inputs", "says"),
    [
        ([], {"x": np.ones((3, 5))}, "the array for `x` is [3, 5], but the graph takes [N, 2]"),
        ([], {"x": np.ones(3)}, "the array for `x` is [3]"),
        (["--set", "N=2"], {"x": np.ones((3, 2))}, "with N = 2"),
        ([], {"image": np.ones((3, 2))}, "no array named as an input, `x`; it has `image`"),
        ([], {"x": np.array([[{}, {}]])}, "Python objects, which are never loaded"),
        ([], {"x": np.array([["a", "b"]])}, "not an array of real numbers"),
        ([], {"x": np.full((1, 2), 1e300)}, "`x` takes `f32` items"),
        (["--inputs", "nowhere.npz"], None, "cannot be read"),
        (["--input", "z=z.npy"], None, "no input `z`"),
        (["--keep", "h"], None, "`--outputs`, which is not given"),
        (["--outputs", "nowhere/out.npz"], None, "its folder does not exist"),
        (["--sizes", "0"], None, "from 1 to 100"),
        (["--rtol", "nan"], None, "must be a number"),
    ],
)
def test_bad_input_is_refused_in_words(bench, options, inputs, says):
    bench.write(DOUBLED)
    ran = bench.run(*options, inputs=inputs)
    assert ran.status == 2
    assert says in ran.err


@pytest.mark.parametrize("content", [b"", b"hello", b"PK\x03\x04 cut short", b"\x93NUMPY\x01\x00\x05\x00{'de"])
def test_a_damaged_file_is_refused(bench, content):
    bench.write(DOUBLED)
    (bench.folder / "bad.npz").write_bytes(content)
    ran = bench.run("--inputs", bench.folder / "bad.npz")
    assert (ran.status, "bad.npz" in ran.err) == (2, True)


def test_the_inputs_are_never_overwritten(bench):
    bench.write(DOUBLED)
    assert bench.run("--outputs", bench.folder / "in.npz", inputs={"x": np.ones((1, 2))}).status == 2
    assert list(np.load(bench.folder / "in.npz")) == ["x"]


def test_another_size_for_a_fixed_input_names_the_option(bench):
    bench.write(graph("x = external(shape = [1, 2]);\ny = neg(x);"))
    assert "--shape 'x=[3,2]'" in bench.run(inputs={"x": np.ones((3, 2))}).err
    assert bench.outputs("--shape", "x=[3,2]", inputs={"x": np.ones((3, 2))})["y"].shape == (3, 2)


def test_fractions_are_no_indices(bench):
    bench.write(graph("x = external<integer>(shape = [2]);\ny = copy(x);"))
    assert bench.run(inputs={"x": [1.5, 2.0]}).status == 2
    assert bench.outputs(inputs={"x": [1.0, 2.0]})["y"].tolist() == [1, 2]


def test_sizes_come_from_set_then_the_samples_then_what_is_accepted(bench):
    body = "x = external(shape = [7, 0]);  #: [N, W]\n[y, z] = split(x, axis = 1, ratios = [2, 3]);"
    bench.write(graph(body))
    assert bench.run().json["runs"][0]["sizes"] == {"N": 7, "W": 5}
    assert bench.run("--set", "N=3").json["runs"][0]["sizes"] == {"N": 3, "W": 5}
    runs = bench.run("--sizes", "3").json["runs"]
    assert [(run["sizes"]["N"], run["sizes"]["W"], run["completed"]) for run in runs] == [
        (7, 5, True),
        (8, 10, True),
        (9, 15, True),
    ]


def test_fewer_sizes_than_asked_for_is_said(bench):
    bench.write(graph("#: assume N <= 2\nx = external(shape = [1]);  #: [N]\ny = neg(x);"))
    ran = bench.run("--sizes", "5")
    assert (ran.status, len(ran.json["runs"])) == (0, 2)
    assert "Only 2 sets of sizes could be chosen, not 5." in ran.json["notes"]


def test_arrays_of_a_size_that_the_graph_refuses_show_its_error(bench):
    bench.write(graph("x = external(shape = [2]);  #: [W]\n[y, z] = split(x, axis = 0, ratios = [1, 1]);"))
    ran = bench.run(inputs={"x": np.ones(3)})
    assert (ran.status, ran.message.startswith("with W = 3: ")) == (1, True)


def test_arrays_replace_sample_sizes_that_do_not_fit(bench):
    bench.write(graph("x = external(shape = [3]);  #: [W]\n[y, z] = split(x, axis = 0, ratios = [1, 1]);"))
    assert bench.run().status == 1
    assert bench.outputs(inputs={"x": np.arange(4.0)})["y"].tolist() == [0, 1]


def test_made_up_data_are_said_to_be_and_follow_the_seed(bench):
    bench.write(WEIGHTED)
    assert "Made up from seed 0: the input `x`, and all weights" in bench.run(text=True).out
    assert np.array_equal(bench.outputs()["y"], bench.outputs()["y"])
    assert not np.array_equal(bench.outputs()["y"], bench.outputs("--seed", "1")["y"])
    bench.write(WEIGHTED, w=np.ones(4, np.float32))
    assert bench.run(inputs=ONES).json["notes"] == []


def test_made_up_data_keep_a_deep_network_in_range(bench):
    lines = [
        "ids = external<integer>(shape = [16]);\ntable = variable(shape = [3, 64], label = 'table');",
        "flat = reshape(ids, shape = [16]);\nh0 = gather(table, flat);",
    ]
    for at in range(100):
        lines += [
            f"w{at} = variable(shape = [64, 64], label = 'w{at}');",
            f"v{at} = variable(shape = [1, 64], label = 'v{at}');",
            f"h{at + 1} = batch_normalization(linear(h{at}, w{at}), 0.0, v{at}, 0.0, 1.0, epsilon = 0.0);",
        ]
    bench.write(graph("\n".join(lines), "ids", "h100"))
    ran = bench.run()
    assert ran.findings == []
    assert 1e-3 < ran.tensors["h100"]["max"] < 1e3
    assert (ran.tensors["ids"]["min"], ran.tensors["ids"]["max"]) == (0, 2)


@pytest.mark.parametrize(
    ("stored", "entry", "wanted"),
    [
        (np.float16([1, 2, 3, 4]), None, [1, 2, 3, 4]),
        (np.float64([1, 2, 3, 4]), None, [1, 2, 3, 4]),
        (np.uint8([0, 51, 102, 255]), "linear_quantize(min = -1.0, max = 4.0, bits = 8)", [-1, 0, 1, 4]),
        (
            np.int8([-127, 0, 127, 0]),
            "min_max_linear_quantize(min = -2.0, max = 2.0, bits = 8, signed = true, symmetric = true)",
            [-2, 0, 2, 0],
        ),
        (
            np.int8([-4, 0, 2, 4]),
            "zero_point_linear_quantize(zero_point = 2, scale = [0.5, 1.0, 1.0, 2.0], bits = 8, signed = true, "
            "symmetric = false)",
            [-3, -2, 0, 4],
        ),
        (np.uint8([0, 1, 2, 3]), "logarithmic_quantize(max = 4.0, bits = 2)", [0.5, 1, 2, 4]),
    ],
)
def test_stored_weights_are_decoded(bench, stored, entry, wanted):
    bench.write(WEIGHTED, entry and f'"w": {entry};\n', w=encode(stored, quantised=True))
    np.testing.assert_allclose(bench.outputs(inputs=ONES)["y"], wanted, atol=1e-6)
    assert ("`graph.quant` was not applied" in bench.run(text=True).out) == bool(entry)


def test_q4_0_weights(bench):
    header = struct.pack("<4sII8IIHH", b"\x4e\xef\x01\x00", 18, 2, 1, 32, *[0] * 6, 0xFFFFFFFF, 0x3040, 0x5452)
    block = np.float16(0.5).tobytes() + bytes([0xA9] * 16)
    body = "x = external(shape = [1, 32]);\nw = variable(shape = [1, 32], label = 'w');\ny = linear(x, w);"
    bench.write(graph(body, head=TRACT), w=header.ljust(128, b"\0") + block)
    assert bench.outputs(inputs={"x": np.ones((1, 32))})["y"] == 16 * 0.5 + 16 * 1.0


def test_weights_from_an_archive(bench):
    bench.write(WEIGHTED, w=np.float32([1, 2, 3, 4]))
    with tarfile.open(bench.folder / "model.nnef.tgz", "w:gz") as archive:
        archive.add(bench.model, ".")
    assert bench.outputs(inputs=ONES, path=bench.folder / "model.nnef.tgz")["y"].tolist() == [1, 2, 3, 4]


def test_a_run_that_would_not_fit_is_refused_before_it_allocates(bench):
    bench.write(graph("x = external(shape = [1, 1]);  #: [N, N]\ny = exp(x);"))
    ran = bench.run("--set", "N=10000000")
    assert (ran.status, "TiB" in ran.err or "PiB" in ran.err, "--memory-limit" in ran.err) == (2, True, True)
    assert bench.run("--set", "N=512", "--memory-limit", "1M").status == 2
    assert bench.run("--set", "N=512", "--memory-limit", "4M").status == 0


def test_tensors_are_freed_after_their_last_reader(bench):
    chain = "\n".join(f"t{at + 1} = tanh(t{at});" for at in range(40))
    bench.write(graph(f"t0 = external(shape = [512, 512]);\n{chain}", "t0", "t40"))
    bench.run()
    tracemalloc.start()
    try:
        assert bench.run().status == 0
        assert tracemalloc.get_traced_memory()[1] < 4 << 20  # Each tensor is 1 MiB.
    finally:
        tracemalloc.stop()


def test_an_input_in_another_layout_is_not_taken_for_another_size(bench):
    bench.write(graph("x = external(shape = [1, 3, 4, 4]);\ny = relu(x);"))
    ran = bench.run(inputs={"x": np.ones((1, 4, 4, 3))})
    assert (ran.status, "may need a transpose" in ran.err, "--shape" in ran.err) == (2, True, False)
