"""Exports really load and compute the same, and `--target` warns exactly where a peer fails."""

import pytest

from tests.export.cases import OPERATIONS, SPELLINGS, SYMBOLIC, TRACT_DIALECT
from tests.export.models import TRACT, agree, computed, diagnostics, exported, graph, random_array, write_model
from tests.export.peers import PeerError


def short(value):
    return value[-70:] if isinstance(value, str) else ""


def warnings_for(source, target):
    found = diagnostics("check", source, "--target", target)
    assert not [each for each in found if each["severity"] == "error"]
    # The peer is the newest tract. tests/tract asks the older ones.
    unrelated = ("deprecated", "needs-newer-tract")
    return [each["message"] for each in found if each["severity"] == "warning" and each["code"] not in unrelated]


def errors_in(folder):
    return [each["message"] for each in diagnostics("check", folder) if each["severity"] == "error"]


def tract_agrees(peer, folder, x, wanted):
    try:
        return agree(peer.ask("run_tract", folder, [[x]])[0][0], wanted)
    except PeerError:
        return False


def khronos_shape(peer, folder):
    try:
        return peer.ask("load_khronos", folder).get("y")
    except PeerError:
        return None


@pytest.mark.parametrize(("shape", "body"), OPERATIONS + SPELLINGS, ids=short)
def test_for_tract(tmp_path, peer, shape, body):
    source, x = write_model(tmp_path / "m", graph(shape, body)), random_array(shape)
    wanted = computed(source, x)
    folder = exported(source, "--target", "tract")
    assert agree(peer.ask("run_tract", folder, [[x]])[0][0], wanted)
    assert errors_in(folder) == []
    warnings = warnings_for(source, "tract")
    assert tract_agrees(peer, source, x, wanted) == (not warnings), warnings


@pytest.mark.parametrize(("shape", "body"), OPERATIONS + SPELLINGS, ids=short)
def test_for_khronos(tmp_path, peer, shape, body):
    source, x = write_model(tmp_path / "m", graph(shape, body)), random_array(shape)
    wanted = computed(source, x)
    for options in [(), ("--flatten",)] if (shape, body) in SPELLINGS else [()]:
        folder = exported(source, *options, name=f"out{len(options)}")
        assert peer.ask("load_khronos", folder)["y"] == list(wanted.shape)
        assert agree(computed(folder, x), wanted)
    warnings = warnings_for(source, "khronos")
    assert (khronos_shape(peer, source) == list(wanted.shape)) == (not warnings), warnings


@pytest.mark.parametrize(("comment", "body", "shapes"), SYMBOLIC, ids=short)
def test_tract_runs_at_every_accepted_size(tmp_path, peer, comment, body, shapes):
    source = write_model(tmp_path / "m", graph(shapes[0], body, comment=comment))
    folder = exported(source, "--target", "tract")
    inputs = [random_array(shape) for shape in shapes]
    for x, [found] in zip(inputs, peer.ask("run_tract", folder, [[x] for x in inputs]), strict=True):
        assert agree(found, computed(source, x))
    assert errors_in(folder) == []


@pytest.mark.parametrize(("shape", "body"), TRACT_DIALECT, ids=short)
def test_from_tract(tmp_path, peer, shape, body):
    source, x = write_model(tmp_path / "m", graph(shape, body, TRACT)), random_array(shape)
    [[wanted]] = peer.ask("run_tract", source, [[x]])
    standard = exported(source)
    assert peer.ask("load_khronos", standard)["y"] == list(wanted.shape)
    assert agree(computed(standard, x), wanted)
    assert warnings_for(standard, "khronos") == []
    assert tract_agrees(peer, exported(source, "--target", "tract", "--flatten", name="flat"), x, wanted)
