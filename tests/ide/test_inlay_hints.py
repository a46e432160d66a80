from nnef_lsp._ide.edits import Edit, applied
from nnef_lsp._ide.inlay_hints import inlay_hints
from tests.ide.marked import KHRONOS, TRACT, graph, marked

X = "x = external(shape = [2, 4]);\n"
HALF = "fragment half(a: tensor<scalar>) -> (b: tensor<scalar>)\n{\n    b = a * 0.5;\n}\n"


def hinted(text, **settings):
    """The text as an editor shows it."""
    case = marked(text, **settings)
    hints = inlay_hints(case.analysis, case.offset, case.end if "$1" in text else len(case.text))
    return applied(case.text, [Edit(hint.offset, hint.offset, hint.label) for hint in hints])


def test_each_result_has_its_shape():
    assert "[y: [1, 4], z: [1, 4]] = split" in hinted(
        graph(X + "# Both.\n[y, z] = split(x, axis = 0, ratios = [1, 1]);")
    )


def test_only_in_the_range():
    assert hinted(graph(X + "$0t = neg(x);$1\ny = neg(t);")) == graph(X + "t: [2, 4] = neg(x);\ny = neg(t);")


def test_not_where_a_comment_gives_the_whole_shape():
    shown = hinted(graph(X + "t = neg(x);  #: [2, 4]\ny = neg(t);  #: [2, _]"))
    assert " t = neg" in shown
    assert " y: [2, 4] = neg" in shown


def test_not_for_an_unknown_shape_but_still_after_it():
    shown = hinted(graph(X + "t = neg(x\ny = neg(x);"))
    assert " t = neg" in shown
    assert " y: [2, 4] = neg" in shown


def test_a_long_shape_is_shortened():
    name = "a_symbol_with_a_very_long_name"
    case = marked(graph(f"x = external(shape = [{name}, 3, {name}_too]);", TRACT))
    [hint] = inlay_hints(case.analysis, 0, len(case.text))
    assert (hint.label, hint.whole) == (f": [{name}, 3, …]", f"[{name}, 3, {name}_too]")


def test_arithmetic_on_extents_shows_its_value_in_place_of_its_shape():
    body = """
        x = external(shape = [P + S, 4]);
        extents = tract_core_shape_of(x);
        first = slice(extents, axes = [0], begin = [0], end = [1]);
        length = squeeze(first, axes = [0]);
        one = 1;
        half = tract_core_cast(length, to = 'f32');
        y = reshape(x, shape = [length, 2, 2]);
    """
    shown = hinted(graph(body, TRACT))
    for expected in ("extents = [P + S, 4] = ", "first = [P + S] = ", "length = P + S = ", "one = 1;", "half: [] = "):
        assert expected in shown
    assert "1 = 1" not in shown


def test_a_long_value_is_shortened():
    name = "a_symbol_with_a_very_long_name"
    case = marked(graph(f"x = external(shape = [{name}, {name}_too]);\ny = tract_core_shape_of(x);", TRACT))
    hint = inlay_hints(case.analysis, 0, len(case.text))[-1]
    assert (hint.label, hint.whole) == (f" = [{name}, a_symbol_with_…", f"[{name}, {name}_too]")


def test_in_a_fragment():
    body = X + "s = sum_reduce(x, axes = [0]);\nt = half(s);\ny = half(x);"
    assert "b: [1, 4] | [2, 4] = a" in hinted(graph(body, KHRONOS + HALF))
    assert "b: [R, C] = a" in hinted(graph(body, KHRONOS + "#: a: [R, C]\n" + HALF))
    assert " b = a" in hinted(graph(X, KHRONOS + HALF))


def test_the_setting_turns_them_off():
    assert hinted(graph(X), hints=False) == graph(X)
