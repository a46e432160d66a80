"""What differs between the releases of tract. The real releases confirm each fact."""

import json

import numpy as np
import pytest
from safetensors.numpy import save

import nnef_lsp
from nnef_lsp._analysis import Settings
from nnef_lsp._ide.hover import hover
from nnef_lsp._ops.registry import operations_of
from nnef_lsp._ops.releases import ADDED_IN, EARLIER_REGISTRY, REGISTRY_CHANGE, RELEASES, REMOVED_IN, before, since
from tests.export.models import command
from tests.export.peers import PeerError
from tests.ide import marked
from tests.tract.harness import graph
from tests.tract.real_releases import checked, written

OLDER, NEWER = before("0.23"), since("0.23")
NOT_IN_THE_PACKAGE = {"tract_resource_get", "tract_core_complex_to_inner_dim", "tract_core_inner_dim_to_complex"}
"""Applications switch these on when they build tract."""
ONLY_DECLARED_EARLIER = {"nearest_upsample"}
"""Older releases have a definition of these that they cannot evaluate. `CASES` has a call of each."""


def bare(registry, body):
    head = f"extension tract_registry {registry};" if registry else ""
    return f"version 1.0;\n{head}\ngraph g( x ) -> ( y )\n{{\nx = external(shape = [2, 3]);\n{body}\n}}\n"


def test_each_release_has_the_operations_that_we_say(tract, tmp_path):
    wrong = []
    for operation in operations_of("tract"):
        name = operation.name
        if operation.traits.tract_lacks or name in NOT_IN_THE_PACKAGE | ONLY_DECLARED_EARLIER:
            continue
        has_moved = name in EARLIER_REGISTRY and tract.name in before(REGISTRY_CHANGE)
        registry = EARLIER_REGISTRY[name] if has_moved else operation.registry or "tract_core"
        expected = tract.name in since(ADDED_IN.get(name, RELEASES[0]))
        if operation.is_obsolete:
            expected = tract.name in before(REMOVED_IN.get(name, RELEASES[0]))
        # The arguments need not fit: any other complaint shows that the name is known. Too few of them abort tract.
        try:
            tract.peer.ask("try_tract", written(tmp_path, bare(registry, f"y = {name}(nothing, nothing);")), [])
        except PeerError as error:
            if (f'No definition for operator Identifier("{name}")' not in str(error)) != expected:
                wrong.append(name)
    assert wrong == []


OWN_COPY = "fragment copy( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = a; }"
IDLE = "fragment idle( a: tensor<scalar> ) -> ( b: tensor<scalar> ) {{ b = {}; }}".format
CUT = "fragment cut( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = slice(a, axes = [0], begin = [1], end = [9]); }"
CASES = {
    "plain": (graph("x:[2] y = C_erf(x);"), ()),
    "new operation": (graph("x:[2] y = C_silu(x);"), OLDER),
    "attention": (
        graph("q:[1, 2, 3] y = X_sdpa(q, q, q, datum_type = 'f32', acc_datum_type = 'f32', is_causal = false);"),
        ("0.21",),
    ),
    "up-sampling": (graph("x:[1, 2, 3] y = nearest_upsample(x, factor = [2]);"), OLDER),
    "standard file": (bare(None, "y = copy(x);"), OLDER),
    "own fragment": (graph("x:[2] y = copy(x);", OWN_COPY), ()),
    "idle fragment": (graph("x:[2] y = relu(x);", IDLE("tract_core_silu(a[0])")), ()),
    "idle comparison": (graph("x:[2] y = relu(x);", IDLE("a <= 0.0")), OLDER),
    "comparison": (graph("x:[2] y = select(x >= 0.5, x, x);"), OLDER),
    "exponent": (graph("x:[2] y = x * 1e+3;"), OLDER),
    "subscript": (graph("x:[S] y = tile(x, repeats = [C_shape_of(x)[0]]);"), OLDER),
    "removed": (graph("x:[2] y = C_cast(tract_onnx_is_nan(x), to = 'f32');"), NEWER),
    "unknown": (graph("x:[2] y = C_future(x);"), RELEASES),
    "removed long ago": (graph("x:[2] y = C_tan(x);"), RELEASES),
    "earlier registry": (bare("tract_transformers", "y = tract_transformers_silu(input = x);"), NEWER),
    "later registry": (bare("tract_core", "y = tract_transformers_silu(x);"), OLDER),
    "both registries": (graph("x:[2] y = X_silu(x);"), ()),
    "bound past the end": (graph("x:[6] y = slice(x, axes = [0], begin = [2], end = [100]);"), NEWER),
    "negative bound": (bare(None, "y = slice(x, axes = [1], begin = [-2], end = [3]);"), NEWER),
    "bound in a fragment": (graph("x:[6] y = cut(x);", CUT), NEWER),
}


@pytest.mark.parametrize("case", CASES)
def test_an_error_is_given_exactly_for_the_releases_that_refuse(tract, tmp_path, case):
    text, refusing = CASES[case]
    tract.assert_agrees(written(tmp_path, text), tract.name in refusing)


def test_only_one_release_reads_safetensors(tract, tmp_path):
    text = graph("x:[2] w = variable(shape = [2], label = 'w'); y = x + w;")
    folder = written(tmp_path, text, {"all.safetensors": save({"w": np.ones(2, np.float32)})})
    tract.assert_agrees(folder, tract.name != "0.22")


def reports(tmp_path, case, target):
    return [
        (each.severity, each.code.name, each.message) for each in checked(written(tmp_path, CASES[case][0]), target)
    ]


def test_what_older_releases_refuse_is_reported_only_for_a_target(tmp_path):
    message = "tract 0.21 and 0.22 cannot load `tract_core_silu`, which came with 0.23"
    assert reports(tmp_path, "new operation", None) == reports(tmp_path, "new operation", "tract@0.23") == []
    assert reports(tmp_path, "new operation", "tract") == [("warning", "needs-newer-tract", message)]
    assert reports(tmp_path, "new operation", "tract@0.22") == [("error", "needs-newer-tract", message)]


def test_what_only_the_newest_release_refuses_is_a_warning_that_names_it(tmp_path):
    message = "in tract 0.23, `tract_transformers_silu` needs `extension tract_registry tract_core;`"
    assert reports(tmp_path, "earlier registry", None) == [("warning", "missing-registry", message)]
    assert reports(tmp_path, "earlier registry", "tract@0.22") == []


def test_the_setting_takes_only_the_releases_that_we_know(tmp_path):
    written(tmp_path, CASES["new operation"][0], {"nnef-lsp.toml": "target = 'tract@0.22'"})
    assert command("check", tmp_path)[0] == 1
    assert command("check", tmp_path, "--target", "tract@0.23")[0] == command("run", tmp_path)[0] == 0
    assert "tract@0.21, tract@0.22, tract@0.23" in str(Settings().overlaid({"target": "tract@0.20"})[1][0])


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("tract_core_silu", "Since tract 0.23."),
        ("tract_core_erf", "Since tract 0.21 or earlier."),
        ("tract_onnx_is_nan", "Only in tract 0.21 and 0.22."),
        ("tract_transformers_silu", "In tract 0.21 and 0.22, its registry is `tract_transformers`."),
    ],
)
def test_hover_says_which_releases_have_an_operation(name, sentence):
    case = marked.marked(marked.graph(f"x = external(shape = [2]);\ny = $0{name}(x);", marked.TRACT))
    assert sentence in hover(case.analysis, case.offset).markdown


@pytest.mark.parametrize(
    ("case", "least", "lines"),
    [
        ("plain", "0.21", "Uses nothing that tract 0.21 lacks\n"),
        ("attention", "0.22", "Needs tract 0.22 or later\n  `tract_transformers_sdpa`  line 11\n"),
        ("subscript", "0.23", "Needs tract 0.23 or later\n  a subscript  line 11\n"),
    ],
)
def test_shapes_names_the_least_release(tmp_path, case, least, lines):
    written(tmp_path, CASES[case][0])
    assert lines in command("shapes", tmp_path)[1]
    assert json.loads(command("shapes", tmp_path, "--output-format", "json")[1])["least_tract_release"] == least
    assert nnef_lsp.load(tmp_path).least_tract_release == least
