from nnef_lsp._ide.code_lens import code_lenses
from tests.ide.marked import TRACT, graph, marked

PRODUCT = "w = variable(shape = [512, 100], label = 'w');\ny = matmul(x, w);"


def titles(text):
    return [lens.title for lens in code_lenses(marked(text).analysis)]


def test_a_graph_of_fixed_size():
    assert titles(graph("x = external(shape = [2, 512]);\n" + PRODUCT)) == [
        "Run",
        "51.2 k parameters · 102 k multiply-adds · 800 B peak memory",
    ]


def test_accepted_sizes_and_the_cost_at_the_sample_sizes():
    _, sizes, cost = titles(graph("x = external(shape = [2, 512]);  #: [N, 512]\n#: assume N <= 8\n" + PRODUCT))
    assert sizes == "Accepts N <= 8"
    assert cost.endswith("102 k multiply-adds · 800 B peak memory, at N = 2")


def test_without_sample_sizes_the_cost_is_given_at_accepted_ones():
    above = TRACT + "extension tract_assert S >= 10;\n"
    cost = titles(graph("x = external(shape = [S, 512]);\n" + PRODUCT, above))[-1]
    assert "512 k multiply-adds" in cost
    assert cost.endswith("at S = 10")


def test_no_figures_for_a_graph_with_errors_and_no_lens_without_a_graph():
    assert titles(graph("x = external(shape = [2, 511]);\n" + PRODUCT)) == ["Run"]
    assert titles("fragment f(a: tensor<scalar>) -> (b: tensor<scalar>);") == []


def test_the_cost_names_the_bound_sizes_among_the_sample_sizes():
    text = graph("x = external(shape = [2, 3]);  #: [N, C]\ny = relu(x);")
    for sizes, expected in (({"N": 4}, "N = 4, C = 3"), ({"C": 5, "N": 4, "Other": 1}, "N = 4, C = 5")):
        assert code_lenses(marked(text, sizes=sizes).analysis)[-1].title.endswith(f"peak memory, at {expected}")
