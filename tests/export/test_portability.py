"""How `--target` reports. Whether each report is true is tested against the peers."""

import pytest

from nnef_lsp._analysis import Analyzer, Settings, analyse_text
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target
from tests.export.models import EXTENSIONS, TRACT, diagnostics, graph, random_array, write_model
from tests.export.peers import PeerError


def reports(tmp_path, text, target):
    found = diagnostics("check", write_model(tmp_path / target, text), "--target", target)
    return [(each["line"], each["code"], each["message"]) for each in found if each["code"].startswith("target-")]


def test_repeats_are_folded(tmp_path):
    body = "a0 = neg(x);" + "".join(f"a{at + 1} = selu(a{at});" for at in range(300)) + "y = elu(a300, alpha = 2.0)"
    assert reports(tmp_path, graph((2,), body), "tract") == [
        (8, "target-rejects", "tract has no `selu` (and in 299 more places)"),
        (308, "target-differs", "tract ignores the `alpha` of `elu`"),
    ]


def test_a_call_in_a_fragment_is_reported_there(tmp_path):
    text = graph((2,), "fragment f( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = selu(a); } y = f(x)")
    assert reports(tmp_path, text, "tract") == [(3, "target-rejects", "tract has no `selu`")]


def test_a_shape_comment_is_judged_at_its_sample_sizes(tmp_path):
    text = graph((1, 2, 4), "y = max_pool(x, size = [1, 1, 2], stride = [1, 1, 2])", comment="[N, C, L]")
    assert reports(tmp_path, text, "tract") == reports(tmp_path, text, "khronos") == []


def test_a_file_of_tract_for_khronos(tmp_path):
    body = "a = tract_core_erf(x); c = [1.0]; y = deconv(a + c, w[2, 2, 3])"
    text = graph((1, 2, 4), body, TRACT)
    found = reports(tmp_path, text, "khronos")
    assert {line for line, _, _ in found} == {2, 9, 10, 11}
    assert any(code == "target-differs" and "[out, in / groups" in message for _, code, message in found)
    assert reports(tmp_path, text, "tract") == []


@pytest.mark.parametrize("head", [EXTENSIONS, TRACT], ids=["standard", "tract"])
def test_an_edit_gives_what_a_fresh_check_gives(head):
    settings = Settings(target="khronos" if head == TRACT else "tract")
    analyzer = Analyzer(check_target)
    document = Document.parse(graph((2, 6), "a = slice(x, axes = [1], begin = [0], end = [6]); y = relu(a)", head))
    seen = set()
    for old, new in [("", ""), ("[2, 6]", "[2, 5]"), ("relu(a)", "a"), ("[2, 5]", "[2, 7]"), ("= a;", "= [a, a];")]:
        start = document.text.index(old)
        document = document.edit(start, start + len(old), new)
        found = analyzer.analyse(document, settings).diagnostics
        assert found == analyse_text(document.text, settings, target_check=check_target).diagnostics
        seen.add(tuple(each.message for each in found))
    assert len(seen) >= 3


@pytest.mark.parametrize("number", ["1.0E2", "1.E2", "1.5E-2", "1e2", "1E2", "12E-1"])
def test_a_capital_e_is_reported_exactly_where_tract_refuses_it(tmp_path, peer, number):
    found = reports(tmp_path, graph((2,), f"y = mul(x, {number})"), "tract")
    if "." in number or "e" in number:
        assert found == []
        peer.ask("run_tract", tmp_path / "tract", [[random_array((2,))]])
    else:
        assert found == [(7, "target-rejects", "tract takes only a small `e` in a number that has no decimal point")]
        with pytest.raises(PeerError):
            peer.ask("run_tract", tmp_path / "tract", [[random_array((2,))]])


@pytest.mark.parametrize(
    "body",
    [
        "y = avg_pool(x, size = [1, 1, 2], border = 'reflect')",
        "y, i = max_pool_with_index(x, size = [1, 1, 2], border = 'reflect')",
        "y = l2_normalization(x, axes = [2, 1])",
        "y = elu(x, alpha = 0.5)",
    ],
)
def test_a_call_is_judged_alike_in_both_dialects(tmp_path, body):
    [(_, _, in_standard)] = reports(tmp_path, graph((1, 2, 4), body), "tract")
    [in_own] = diagnostics("check", tmp_path / "tract", "--dialect", "tract")
    assert in_standard == in_own["message"]


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("y = deconv(x, w[2, 3, 3])", "error"),
        ("y = deconv(x, w[2, 2, 3])", "warning"),
        ("y = conv(x, w[2, 2, 3], padding = [(-1, 0)])", "warning"),
    ],
)
def test_a_release_makes_an_error_only_of_what_is_sure_to_fail(tmp_path, body, severity):
    found = diagnostics("check", write_model(tmp_path / "m", graph((1, 2, 4), body)), "--target", "tract@0.23")
    assert [each["severity"] for each in found if each["code"].startswith("target-")] == [severity]


def test_every_pool_of_tract_ignores_a_window_over_the_channels(tmp_path):
    text = graph((1, 2, 4), "y = rms_pool(x, size = [1, 2, 1])", TRACT)
    messages = [message for _, _, message in reports(tmp_path, text, "khronos")]
    assert "tract never pools the batch or the channels, and ignores the size on axis 1" in messages
