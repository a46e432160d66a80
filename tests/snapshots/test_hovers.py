"""Whole hovers: the line with the hover's range underlined, and then the Markdown that the editor gets."""

from typing import get_args

import pytest

from nnef_lsp._analysis import Files, analyse_text
from nnef_lsp._container.folder import FolderModel
from nnef_lsp._ide.cursor import Kind, at
from nnef_lsp._ide.hover import hover
from tests.ide.marked import marked
from tests.lsp.models import tensor_file

STANDARD = """\
version 1.0;
extension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;

# Halves the channels: one half gates the other.
#: input: [B, C, P, Q]
#: assume C % 2 == 0
#: output: [B, C / 2, P, Q]
fragment gate(
    input: tensor<scalar>,  # The values, and then their gates.
    gain: scalar = 1.0 ) -> ( output: tensor<scalar> )
{
    [values, gates] = split(input, axis = 1, ratios = [1, 1]);
    output = values * sigmoid(gates) * gain;
}

fragment powers( base: tensor<scalar>, count: integer ) -> ( total: tensor<scalar> )
{
    terms = [for i in range_of([0] * count) yield base ^ scalar(i)];
    total = add_n(terms);
}

graph net( image ) -> ( scores, small )
{
    image = external<scalar>(shape = [1, 3, 32, 32]);  #: [N, 3, H, W]
    #: assume H % 2 == 0
    filter = variable(shape = [8, 3, 3, 3], label = 'stem/filter');
    bias = constant(shape = [1, 4], value = [0.5]);
    stem = conv(image, filter, padding = [], stride = [2, 2]);
    gated = gate(stem, gain = 2.0);
    shifted = gated + bias;
    series = powers(shifted, count = 2);
    pooled = mean_reduce(series, axes = [2, 3]);
    flat = reshape(pooled, shape = [0, -1]);
    scores = softmax(flat, axes = [2 - 1]);
    corner = slice(bias, axes = [1], begin = [-3], end = [100]);
    small = powers(corner, count = 3);
    lost = rleu(stem);  #: ignore unused-tensor
}
"""
QUANT = '"stem": linear_quantize(min = -1.0, max = 1.0, bits = 8);\n'
TRACT = """\
version 1.0;
extension tract_registry tract_core;
extension tract_symbol S;
extension tract_assert S >= 2;

fragment step( item: tensor<scalar>, sum: tensor<scalar> ) -> ( next: tensor<scalar> )
{
    both = add(sum, item);
    next = tanh(both);
}

graph net( tokens ) -> ( states, i"head.out" )
{
    tokens = tract_core_external(shape = [S], datum_type = 'i64');
    table = variable<scalar>(shape = [100, 16], label = 'table');
    embedded = tract_core_gather(table, tokens, axis = 0);
    extents = tract_core_shape_of(embedded);
    length = extents[0];
    zero = variable<scalar>(shape = [1, 16], label = 'zero');
    states = tract_core_scan(body = 'step', scan = [('item', embedded, 0, 1)], full = [],
                             state = [('sum', zero, 'next')], output = [('next', 'full', 0, 1)]);
    h = tract_core_cast(states, to = 'f16');
    h = slice(h, axes = [0], begin = [1], end = [length]);
    doubled = h + h;
    i"head.out" = tract_core_einsum([doubled, h], expr = 'ik,jk->ij', acc = 'f32', output = '');
}
"""

# Each case is a piece of its file, with `$0` where the cursor is.
IN_STANDARD = {
    "extension": "$0KHR_enable_fragment_definitions",
    "graph": "graph $0net",
    "input": "$0image = external",
    "variable": "$0filter = variable",
    "tensor-with-a-cost": "$0stem = conv",
    "tensor-with-origins": "$0pooled = ",
    "tensor-where-it-is-read": "mean_reduce($0series",
    "tensor-of-unknown-shape": "$0lost = ",
    "output-in-the-header": "-> ( $0scores",
    "operation": "= $0conv(",
    "operation-that-works-out-an-extent": "= $0reshape(",
    "operation-that-clamps-its-bounds": "= $0slice(",
    "operator": "gated $0+ bias",
    "argument": "$0stride = [2, 2]",
    "argument-that-is-computed": "$0axes = [2 - 1]",
    "argument-value": "padding = [$0]",
    "label": "'$0stem/filter'",
    "type": "external<$0scalar>",
    "symbol": "[N, 3, $0H, W]",
    "ignored-code": "ignore $0unused-tensor",
    "fragment-where-it-is-defined": "fragment $0gate",
    "fragment-where-it-is-called": "= $0gate(stem",
    "fragment-argument": "$0gain = 2.0",
    "fragment-parameter": "$0input: tensor",
    "fragment-result": "$0total = add_n",
    "contract-symbol": "assume $0C % 2",
    "local-under-a-contract": "[$0values, gates]",
    "local-at-several-calls": "$0terms = [",
    "operation-in-a-fragment": "= $0add_n(",
    "iterator": "for $0i in",
    "builtin": "$0range_of",
}
IN_QUANT = {"tensor": '"$0stem"', "operation": "$0linear_quantize", "argument": "$0bits"}
IN_TRACT = {
    "extension": "$0tract_symbol",
    "registry": "tract_registry $0tract_core",
    "graph": "graph $0net",
    "symbol": "shape = [$0S]",
    "symbol-in-an-assertion": "tract_assert $0S",
    "input": "$0tokens = tract",
    "tensor": "$0embedded = ",
    "tensor-that-holds-a-shape": "$0extents = ",
    "tensor-that-holds-an-extent": "$0length = ",
    "name-before-it-is-assigned-again": "slice($0h,",
    "name-after-it-is-assigned-again": "= $0h + h",
    "quoted-name": 'i"$0head.out" = ',
    "operation-of-tract": "= $0tract_core_gather",
    "operation-of-the-standard": "= $0slice(",
    "operator": "h $0+ h",
    "argument": "$0expr = ",
    "argument-that-is-computed": "$0end = [length]",
    "argument-value": "to = '$0f16'",
    "label": "'$0table'",
    "type": "variable<$0scalar>(shape = [100",
    "scan-body": "'$0step'",
    "scan-parameter": "('$0item'",
    "scan-result": "[('$0next'",
    "local": "$0both = ",
}


def with_cursor(text, piece):
    plain = piece.replace("$0", "")
    assert text.count(plain) == 1, f"{plain!r} must name one place"
    return text.replace(plain, piece)


def drawn(text, found):
    line_start = text.rfind("\n", 0, found.start) + 1
    line = text[line_start:].partition("\n")[0]
    underline = " " * (found.start - line_start) + "^" * (found.end - found.start)
    return f"{line}\n{underline}\n{found.markdown}"


def hovered(text, quant=None, run=None, **settings):
    case = marked(text, quant, **settings)
    return drawn(case.text, hover(case.analysis, case.offset, case.in_quant, run))


@pytest.mark.parametrize("piece", IN_STANDARD.values(), ids=IN_STANDARD)
def test_standard(piece, snapshot):
    assert hovered(with_cursor(STANDARD, piece)) == snapshot


@pytest.mark.parametrize("piece", IN_QUANT.values(), ids=IN_QUANT)
def test_graph_quant(piece, snapshot):
    assert hovered(STANDARD, with_cursor(QUANT, piece)) == snapshot


@pytest.mark.parametrize("piece", IN_TRACT.values(), ids=IN_TRACT)
def test_tract(piece, snapshot):
    assert hovered(with_cursor(TRACT, piece)) == snapshot


def test_each_kind_of_name_has_a_snapshot():
    cases = [marked(with_cursor(STANDARD, piece)) for piece in IN_STANDARD.values()]
    cases += [marked(with_cursor(TRACT, piece)) for piece in IN_TRACT.values()]
    kinds = {cursor.kind for case in cases if (cursor := at(case.analysis, case.offset))}
    assert kinds == set(get_args(Kind)) - {"unknown"}


def test_a_symbol_that_the_settings_bind(snapshot):
    assert hovered(with_cursor(STANDARD, IN_STANDARD["symbol"]), sizes={"H": 64}) == snapshot


def test_a_quantised_tensor_after_a_run(snapshot):
    statistics = {"shape": [1, 8, 16, 16], "dtype": "f32", "min": -1.0, "max": 0.75, "mean": 0.01234, "seconds": 0.002}
    assert hovered(with_cursor(STANDARD, "$0stem = conv"), QUANT, {"stem": statistics}) == snapshot


def test_a_fragment_of_a_library(snapshot):
    library = "# Adds a tensor to itself.\nfragment twice( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = a + a; }"
    text = "fragment four_times( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = $0twice(a + a); }"
    assert hovered(text, libraries={"layers.nnef": library}) == snapshot


@pytest.mark.parametrize("place", ["filter = variable", "stem/filter"], ids=["variable", "label"])
def test_with_a_tensor_file(place, tmp_path, snapshot):
    (tmp_path / "stem").mkdir()
    (tmp_path / "stem/filter.dat").write_bytes(tensor_file(8, 3, 3, 3))
    analysis = analyse_text(STANDARD, files=Files(FolderModel(tmp_path / "graph.nnef").scan()))
    assert drawn(STANDARD, hover(analysis, STANDARD.index(place))) == snapshot
