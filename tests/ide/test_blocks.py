"""Blocks in the outline, folds, lenses and hover, and arithmetic on extents."""

import gc
from itertools import combinations

import pytest

from nnef_lsp._dims import Allowance, ProofAbandoned
from nnef_lsp._ide import block_map as block_map_module
from nnef_lsp._ide import code_lens
from nnef_lsp._ide.block_map import block_map, known_block_map
from nnef_lsp._ide.folds import folding_ranges
from nnef_lsp._ide.hover import hover
from nnef_lsp._ide.structure import document_symbols
from nnef_lsp._ide.tokens import FADED, semantic_tokens
from nnef_lsp._insight.blocks.flow import Computation
from tests.ide.marked import TRACT, graph, marked
from tests.lsp.models import decoder

TEXT = decoder(2)


def outline(text):
    def names(item):
        return {item.name: [names(child) for child in item.children]} if item.children else item.name

    return [names(item) for item in document_symbols(marked(text).analysis)[-1].children]


def folds(text):
    return [
        (fold.first_line, fold.last_line, fold.kind or fold.title) for fold in folding_ranges(marked(text).analysis)
    ]


def lenses(text):
    analysis = marked(text).analysis
    found = [(analysis.document.position(lens.offset)[0], lens.title) for lens in code_lens.code_lenses(analysis)]
    return [(line, title) for line, title in found if line > 2]


def residual_units(count):
    """As nnef_tools writes a model: without names, and with all weights first."""
    weights = [f"w{n} = variable(shape = [4, 4, 1, 1], label = 'variable{n}');" for n in range(2 * count)]
    units = [
        f"a{n} = conv(x{n}, w{2 * n});\nb{n} = conv(a{n}, w{2 * n + 1});\nx{n + 1} = add(b{n}, x{n});"
        for n in range(count)
    ]
    body = "\n".join(["x0 = external(shape = [1, 4, 2, 2]);", *weights, *units])
    return graph(body, header=f"graph g(x0) -> (x{count})")


def test_the_outline_nests_tensors_in_their_modules():
    first = [{"proj": ["w0", "p0"]}, "shape0", "first0", "r0", {"out": ["v0", "x1"]}]
    second = [{"proj": ["w1", "p1"]}, "shape1", "first1", "r1", {"out": ["v1", "x2"]}]
    assert outline(TEXT) == ["x0", {"layers": [{"layers.0": first}, {"layers.1": second}]}]
    assert document_symbols(marked(TEXT).analysis)[-1].children[-1].detail == "[S, 8]"


def test_weights_that_are_written_far_away_stay_out_of_their_blocks():
    source, weights, *units = outline(residual_units(8))
    assert (source, weights) == ("x0", {"<weights>": [f"w{n}" for n in range(16)]})
    assert "'a7'" in str(list(units[-1].values())) and "'w" not in str(units)


def test_a_small_graph_shows_no_blocks_without_names():
    assert outline(residual_units(1)) == ["x0", "w0", "w1", "a0", "b0", "x1"]
    assert lenses(residual_units(1)) == []


def test_a_module_that_is_interrupted_is_continued_and_has_one_lens():
    weights = "".join(f"w{n} = variable(shape = [2, 2], label = '{m}.w{n}');\n" for n, m in enumerate("aba"))
    text = graph(f"{weights}x = external(shape = [1, 2]);\np = matmul(x, w0);\nq = matmul(p, w1);\ny = matmul(q, w2);")
    blocks = [item for item in document_symbols(marked(text).analysis)[-1].children if item.kind == "block"]
    assert [(item.name, item.detail) for item in blocks] == [("a", ""), ("b", "[1, 2]"), ("a", "continued, [1, 2]")]
    assert [title for _, title in lenses(text)] == [
        "a: 8 parameters · 8 multiply-adds",
        "b: 4 parameters · 4 multiply-adds",
    ]


def test_a_lens_counts_one_in_the_singular():
    weights = "".join(f"{name} = variable(shape = [1, 1], label = '{name}.weight');\n" for name in "ab")
    text = graph(f"{weights}x = external(shape = [1, 1]);\np = matmul(x, a);\ny = matmul(p, b);")
    assert [title for _, title in lenses(text)] == [f"{name}: 1 parameter · 1 multiply-add" for name in "ab"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_blocks_and_extents_fold_and_no_two_folds_start_on_one_line(line_end):
    assert folds(TEXT.replace("\n", line_end))[1:] == [
        (5, 18, "layers"),
        (6, 11, "layers.0"),
        (7, 8, "region"),
        (10, 11, "layers.0.out"),
        (12, 18, "layers.1"),
        (14, 15, "region"),
        (17, 18, "layers.1.out"),
    ]


def assert_nested(item):
    assert item.start <= item.name_start <= item.name_end <= item.end
    for child in item.children:
        assert item.start <= child.start and child.end <= item.end
        assert_nested(child)


@pytest.mark.parametrize("text", [decoder(3), residual_units(7)], ids=["modules", "structure"])
def test_ranges_stay_nested_whichever_line_is_lost_broken_or_joined_to_the_next(text):
    lines = text.splitlines(keepends=True)
    for at, line in enumerate(lines):
        for damaged in ("", line[: len(line) // 2] + "\n", line.rstrip()):
            changed = "".join([*lines[:at], damaged, *lines[at + 1 :]])
            analysis = marked(changed).analysis
            for item in document_symbols(analysis):
                assert_nested(item)
            for outer, inner in combinations([fold for fold in folding_ranges(analysis) if fold.title], 2):
                assert inner.last_line <= outer.last_line or outer.last_line < inner.first_line, changed


def test_a_lens_gives_the_cost_of_a_block_and_each_line_names_its_sizes_once():
    assert lenses(TEXT.replace("graph g", "extension tract_assert S >= 3; graph g"))[:4] == [
        (5, "layers: 256 parameters · 768 multiply-adds"),
        (5, "layers.0: 128 parameters · 384 multiply-adds"),
        (5, "proj: 64 parameters · 192 multiply-adds, at S = 3"),
        (10, "layers.0.out: 64 parameters · 192 multiply-adds, at S = 3"),
    ]


def test_with_an_error_the_blocks_stay_and_their_lenses_give_no_figures():
    broken = TEXT.replace("reshape(p0", "rshape(p0")
    assert outline(broken) == outline(TEXT)
    assert [line for line, _ in lenses(broken)] == [line for line, _ in lenses(TEXT)]
    assert all(title.endswith(": cost unknown") for _, title in lenses(broken))


def test_past_the_limits_the_largest_blocks_have_lenses_and_then_there_are_none(monkeypatch):
    monkeypatch.setattr(code_lens, "_MOST_BLOCKS", 3)
    assert [title.partition(":")[0] for _, title in lenses(TEXT)] == ["layers", "layers.0", "layers.1"]
    monkeypatch.setattr(block_map_module, "MOST_STATEMENTS_WITH_BLOCKS", 10)
    assert lenses(TEXT) == [] and len(outline(TEXT)) == 15


@pytest.mark.parametrize(
    ("place", "module"), [("p1 =", "layers.1.proj"), ("matmul(r0", "layers.0.out"), ("x1, w1", "layers.0.out")]
)
def test_hover_names_the_module_once_the_blocks_are_known(place, module):
    analysis, offset = marked(TEXT).analysis, TEXT.index(place)
    assert "module" not in hover(analysis, offset).markdown
    block_map(analysis)
    assert hover(analysis, offset).markdown.endswith(f"In the module `{module}`")


def test_finding_the_blocks_gives_way_at_each_statement_and_can_be_stopped():
    analysis, turns = marked(decoder(10)).analysis, []
    with Allowance() as allowance, pytest.raises(ProofAbandoned):
        allowance.give_way = lambda: turns.append(1) if len(turns) < 3 * len(analysis.body) else allowance.cancel()
        block_map(analysis)
    assert known_block_map(analysis) is None


def test_finding_the_blocks_leaves_no_computation_to_the_garbage_collector():
    analysis = marked(TEXT).analysis
    gc.collect(0)
    gc.disable()
    try:
        block_map(analysis)
        assert Computation not in map(type, gc.get_objects(0))
    finally:
        gc.enable()


def test_only_what_comes_from_a_shape_or_a_symbol_is_faded():
    body = """
        x = external(shape = [S, 4]);
        all = tract_core_shape_of(x);  # A comment.
        four = slice(all, axes = [0],
                     begin = [1], end = [2]);
        two = div(four, 2);
        bias = tract_core_cast([3, -3], to = 'i32');
        real = tract_core_cast(two, to = 'f32');
        y = tract_core_shape_of(x);
    """
    case = marked(graph(body, TRACT))
    assert [case.text[each.start : each.end] for each in semantic_tokens(case.analysis) if each.type == FADED] == [
        "all = tract_core_shape_of(x);",
        "four = slice(all, axes = [0],",
        "begin = [1], end = [2]);",
        "two = div(four, 2);",
    ]


def test_extents_are_faded_though_their_values_are_unknown():
    body = """
        x = external(shape = [1, 1, 4, 4]);
        scales = variable(shape = [4], label = 'scales');
        wide = tract_core_resize(x, scales = scales, interpolator = 'nearest', coord_transformer = 'asymmetric',
                                 nearest_mode = 'floor');
        all = tract_core_shape_of(wide);
        first = slice(all, axes = [0], begin = [0], end = [1]);
        y = reshape(wide, shape = [first, -1]);
    """
    case = marked(graph(body, TRACT))
    faded = [case.text[each.start : each.end] for each in semantic_tokens(case.analysis) if each.type == FADED]
    assert [text.split()[0] for text in faded] == ["all", "first"]
