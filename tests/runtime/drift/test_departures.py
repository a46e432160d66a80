"""Faults planted in whole networks, and the statement that `--expect` blames."""

import numpy as np
import pytest

from tests.runtime.drift.networks import PADDING, attention, normalised, residual


def blamed(bench, net, *options):
    net.write(bench)
    ran = bench.run(*options, expect=net.arrays)
    [found] = ran.json["diagnostics"]
    assert (ran.status, found["code"]) == (1, "unexpected-values")
    return ran.findings[0][1], found


def shuffled(arrays):
    keys = list(arrays)
    np.random.default_rng(1).shuffle(keys)
    return {key: arrays[key] for key in keys}


@pytest.mark.parametrize(("build", "unmatched"), [(residual, 8), (attention, 0)])
def test_a_sound_export_passes_whatever_its_folds_copies_and_layouts(bench, build, unmatched):
    net = build()
    net.write(bench)
    ran = bench.run(expect=net.arrays)
    entries = ran.json["runs"][0]["expected"]
    assert (ran.status, ran.findings) == (0, [])
    assert [key.endswith(".conv") for key, entry in entries.items() if not entry] == [True] * unmatched
    assert all(it["agrees"] and it["relative_error"] < 1e-5 < 0.999 < it["cosine"] for it in entries.values() if it)


@pytest.mark.parametrize("order", [dict, shuffled])
@pytest.mark.parametrize(
    ("build", "role", "fault", "first"),
    [
        (residual, "0.a.conv", (PADDING, "padding = [(0, 2), (0, 2)]"), "0.a.conv"),
        (residual, "1.b.filter", np.flip, "1.b.conv"),
        (residual, "2.a.bias", np.negative, "2.a.conv"),
        (residual, "2.act", ("relu", "tanh"), "2.act"),
        (residual, "1.add", ("add", "sub"), "1.out"),
        (residual, "1.out", ("relu", "abs"), "1.out"),
        (residual, "1.out", ("relu", "copy"), "1.out"),
        (residual, "pool", ("mean", "max"), "pool"),
        (attention, "1.key.weight", np.transpose, "1.key"),
        (attention, "2.value.weight", lambda items: 1.01 * items, "2.value"),
        (attention, "0.scale", ("0.25", "0.0625"), "0.out"),
        (attention, "1.act", ("tanh", "sigmoid"), "1.act"),
    ],
)
def test_the_first_tensor_with_an_array_after_a_fault_is_blamed(bench, order, build, role, fault, first):
    net = build()
    net.replace(role, *fault) if isinstance(fault, tuple) else net.change(role, fault)
    net.arrays = order(net.arrays)
    line, found = blamed(bench, net)
    assert line == net.statement(first)
    assert " departs from " in found["message"] and "probably" not in found["help"]


def test_an_array_that_a_normalisation_leaves_as_it_is_belongs_to_its_end(bench):
    net = normalised()
    net.replace("1.a.norm.scale", "div", "mul")
    assert blamed(bench, net)[0] == net.statement("1.a.norm")


def test_the_arrays_of_a_branch_that_is_cut_off_are_not_guessed_to_be_earlier_tensors(bench):
    net = normalised()
    net.replace("2.b.add", f"add({net.names['2.b.out']}, ", "copy(")
    assert blamed(bench, net)[0] == net.statement("2.b.add")


def test_the_report_shows_both_ends_and_what_lies_between(bench):
    net = residual()
    net.replace("1.add", "add", "sub")
    net.write(bench)
    ran = bench.run(expect=net.arrays, text=True)
    lines = ran.out.splitlines()
    assert lines[0].startswith(f"error[unexpected-values]: `{net.names['1.out']}` departs from `1.out`: relative error")
    for role, label in (("1.b.conv", "agrees with `1.b.norm`: relative error"), ("1.add", "is in between")):
        assert label in lines[1 + next(at for at, line in enumerate(lines) if net.statement(role) in line)]
    assert "the fault is in one of 2 statements" in ran.out and "agrees again" in ran.out
    assert len(lines) < 20


def test_a_weight_that_may_be_at_fault_is_named(bench):
    net = attention()
    net.change("1.key.weight", np.negative)
    _, found = blamed(bench, net)
    assert "relative error 2, cosine -1;" in found["message"]
    assert f"this statement, or in the weight `w{net.names['1.key.weight'][1:]}`" in found["help"]


def test_a_fault_in_every_layer_is_put_at_the_first_as_a_guess(bench):
    net = residual()
    net.lines = [line.replace(PADDING, "padding = [(0, 2), (0, 2)]") for line in net.lines]
    line, found = blamed(bench, net)
    assert line == net.statement("0.a.conv")
    assert "seems to depart" in found["message"] and "nothing proves" in found["help"]


def test_a_slight_fault_is_found_before_it_passes_the_tolerance(bench):
    net = residual()
    net.change("1.a.filter", lambda items: 1.0005 * items)
    net.write(bench)
    early = bench.run(expect=net.arrays).json["runs"][0]["expected"]["1.a.norm"]["largest_difference"]
    # The output is scaled up, so that it alone passes a tolerance that the faulty layer is within.
    net.add(f"mul({net.names['pool']}, 1000.0)")
    net.arrays["output_0"] *= 1000
    line, found = blamed(bench, net, "--rtol", "0", "--atol", 2 * early)
    assert line == net.statement("1.a.conv")
    assert "starts to drift" in found["message"]


def test_rounding_is_not_called_a_fault_of_a_statement(bench):
    _, found = blamed(bench, residual(), "--rtol", "0", "--atol", "1e-9")
    assert "try a wider tolerance" in found["help"]


def test_with_the_output_alone_the_whole_graph_is_suspect(bench):
    net = attention()
    net.replace("0.scale", "0.25", "0.5")
    net.arrays = {key: net.arrays[key] for key in ("x", "output_0")}
    line, found = blamed(bench, net)
    assert (line, found["related"]) == (net.statement("2.act"), [])
    assert "one of 42 statements" in found["help"]


def test_a_fault_is_found_in_arrays_that_lack_the_output(bench):
    net = residual()
    net.change("1.a.filter", np.flip)
    net.arrays = {key: array for key, array in net.arrays.items() if key[0] in "x012"}
    assert blamed(bench, net)[0] == net.statement("1.a.conv")


def test_an_input_that_was_made_up_is_given_as_the_cause(bench):
    net = residual()
    net.arrays["picture"] = net.arrays.pop("x")
    assert blamed(bench, net)[1]["message"].startswith("the data of the input `x` are missing and were made up, so")
