import gzip
import random
import tarfile
import tracemalloc

import pytest

from nnef_lsp._analysis.evaluate.tensor_file_checks import check_container
from nnef_lsp._container import ModelError, ScanCancelled, open_model, tar_stream
from tests.container.files import GRAPH, floats, link, tar, tensor, write

MEBIBYTE = 1 << 20


def findings(path):
    return [(code.name, message) for code, message in check_container(open_model(path).scan())]


def with_zeros(path, name, start, mebibytes):
    """The graph, then one long member. gzip files can be joined, so no long compression is needed."""
    member = tarfile.TarInfo(name)
    member.size = len(start) + mebibytes * MEBIBYTE
    head = tar({"graph.nnef": GRAPH})[:1024] + member.tobuf() + start
    return write(path, gzip.compress(head) + gzip.compress(bytes(MEBIBYTE)) * mebibytes + gzip.compress(bytes(2048)))


def zero_weights(path, mebibytes):
    return with_zeros(path, "w.dat", tensor([mebibytes * MEBIBYTE // 4], b"", length=mebibytes * MEBIBYTE), mebibytes)


def test_opening_stops_at_the_graph_and_the_scan_is_done_once(tmp_path):
    # Compressed, that is still more than the 128 KiB that newer Pythons read at once, so progress has steps.
    model = open_model(zero_weights(tmp_path / "m.tgz", 320))
    assert model.graph_name == f"{tmp_path / 'm.tgz'}/graph.nnef"
    assert not model.is_scanned
    with pytest.raises(ScanCancelled):
        model.scan(cancelled=lambda: True)
    reports = []
    tracemalloc.start()
    inventory = model.scan(lambda done, total: reports.append(done / total))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * MEBIBYTE
    assert reports == sorted(reports)
    assert reports[1] < reports[-1] == 1
    (tmp_path / "m.tgz").unlink()
    assert model.scan() is inventory
    assert inventory.tensor("w").header.shape == (80 * MEBIBYTE,)


def test_finding_the_graph_last_leaves_nothing_to_scan(tmp_path):
    assert open_model(write(tmp_path / "m.tgz", tar({"w.dat": floats(1), "graph.nnef": GRAPH}))).is_scanned


def test_members_and_links_that_lead_outside(tmp_path):
    members = {"m/graph.nnef": GRAPH, "../a.dat": floats(1), "/b.dat": floats(1), "c.dat": floats(1)}
    members |= {"m/up.dat": link("../c.dat"), "m/root.dat": link("/c.dat"), "m/w.dat": floats(2)}
    members |= {"m/soft.dat": link("w.dat"), "m/hard.dat": link("m/w.dat", tarfile.LNKTYPE), "m/o.dat": link("o.dat")}
    path = write(tmp_path / "m.tar", tar(members))
    assert [(code, message.split("`")[1]) for code, message in findings(path)] == [
        ("outside-model", name) for name in ["../a.dat", "/b.dat", "m/up.dat", "m/root.dat"]
    ]
    model = open_model(path)
    assert model.scan().tensor("up").outside
    assert model.scan().tensor("o") is None
    assert [data for _, _, data in model.read_tensors(["soft", "hard"])] == [floats(2)[128:]] * 2
    assert list(tmp_path.iterdir()) == [path]


def test_hidden_twins_from_macos_are_passed_over(tmp_path):
    path = write(tmp_path / "m.tar", tar({"._m": b"x", "m/._w.dat": b"x", "m/graph.nnef": GRAPH}))
    assert not open_model(path).scan().has_tensors


@pytest.mark.parametrize("compressed", [False, True])
def test_an_archive_cut_short_still_shows_its_graph(tmp_path, compressed):
    weights = tensor([5000], random.Random(0).randbytes(20_000))
    path = write(tmp_path / "m", tar({"graph.nnef": GRAPH, "w.dat": weights}, compressed=compressed)[:15_000])
    assert open_model(path).graph_text() == GRAPH.decode()
    assert not open_model(path).scan().complete
    assert findings(path) == [("broken-archive", "the archive is cut short; download or write it again")]


def test_damage_that_tarfile_would_take_for_the_end(tmp_path):
    data = bytearray(tar({"graph.nnef": GRAPH, "w.dat": floats(1)}))
    data[1024] ^= 1
    assert "header of a member" in findings(write(tmp_path / "m.tar", data))[0][1]


def test_a_wrong_checksum(tmp_path):
    data = bytearray(tar({"graph.nnef": GRAPH}, compressed=True))
    data[-6] ^= 1
    assert "corrupt" in findings(write(tmp_path / "m.tgz", data))[0][1]


def test_a_second_graph_does_not_silently_replace_the_first(tmp_path):
    path = write(tmp_path / "m.tar", tar([("graph.nnef", GRAPH), ("./graph.nnef", b"# new")]))
    assert "two versions of `graph.nnef`" in findings(path)[0][1]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (tar({"a/b/graph.nnef": GRAPH}), "has no `graph.nnef`"),
        (tar({"../graph.nnef": GRAPH}), "leads outside"),
        (tar({"a/graph.nnef": GRAPH, "b/graph.nnef": GRAPH}), "several models"),
        (gzip.compress(GRAPH), "not a tar archive"),
        (tar({"n" * 100_000: b"", "graph.nnef": GRAPH}), "oversized header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_archives_without_one_graph(tmp_path, content, words):
    with pytest.raises(ModelError, match=words):
        open_model(write(tmp_path / "m", content))


def test_endless_inflation_is_refused_but_zero_weights_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tar_stream, "_FREE_BYTES", 8 * MEBIBYTE)
    monkeypatch.setattr(tar_stream, "_MOST_PROJECTED_BYTES", 1024 * MEBIBYTE)
    assert "inflates" in findings(with_zeros(tmp_path / "a.tgz", "filler", b"", 32))[0][1]
    assert "inflates" in findings(zero_weights(tmp_path / "b.tgz", 4000))[0][1]
    assert findings(zero_weights(tmp_path / "c.tgz", 32)) == []


def test_too_many_members(tmp_path, monkeypatch):
    monkeypatch.setattr(tar_stream, "MOST_MEMBERS", 50)
    path = write(tmp_path / "m.tar", tar({"graph.nnef": GRAPH} | {f"{number}": b"" for number in range(50)}))
    assert "more than 50 members" in findings(path)[0][1]
