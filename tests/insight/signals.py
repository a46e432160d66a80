"""Small models in tract's dialect that take a signal `x` of the shape `[N, 2, S]`, and random ones."""

from fractions import Fraction
from random import Random

import numpy as np

HEADER = """version 1.0;
extension tract_registry tract_core;
extension tract_registry tract_transformers;
extension tract_symbol S;
extension tract_symbol N;
fragment cell( item: tensor<scalar>, memory: tensor<scalar> ) -> ( next: tensor<scalar> ) { next = item + memory; }
"""
FIRST_LINE = 10
"""The line of the first statement that is given to `signal_model`. Each further one has a line of its own."""
SCORES = "t = transpose(x, axes = [0, 2, 1]); s = matmul(t, t, transposeB = true); "
POSITIONS = "p = tract_core_range(0, S, 1); r = unsqueeze(p, axes = [0, 2]); c = unsqueeze(p, axes = [0, 1]); "


def signal_model(folder, body, batch="1", inputs="x"):
    """`w1` to `w5` are filters of those widths, whose items are all positive."""
    filters = [
        f"w{size} = {np.linspace(0.2, 0.6, 4 * size).reshape(2, 2, size).round(2).tolist()};" for size in range(1, 6)
    ]
    lines = [
        f"graph g({inputs}) -> (y) {{",
        f"x = tract_core_external(shape = [{batch}, 2, S], datum_type = 'f32');",
        " ".join(filters),
        body.replace("; ", ";\n"),
        "}",
    ]
    folder.mkdir(exist_ok=True)
    (folder / "graph.nnef").write_text(HEADER + "\n".join(lines) + "\n")
    return folder


def conv(x, size, padding=(0, 0), stride=1, dilation=1, name="conv"):
    return f"{name}({x}, w{size}, padding = [{padding}], stride = [{stride}], dilation = [{dilation}])"


def scan(x, chunk=1, kind="full"):
    return (
        f"tract_core_scan(body = 'cell', scan = [('item', {x}, 2, {chunk})], full = [], "
        f"state = [('memory', [[[0.0], [0.0]]], 'next')], output = [('next', '{kind}', 2, {chunk})])"
    )


def _same(x, random):
    size, dilation = random.randint(1, 4), random.randint(1, 2)
    before = random.randint(0, (size - 1) * dilation)
    return conv(x, size, (before, (size - 1) * dilation - before), dilation=dilation)


def _layer(x, random, pulsable):
    """An expression, and the input frames for each of its frames."""
    size, stride, dilation = random.randint(1, 5), random.choice([1, 2, 2, 3]), random.randint(1, 2)
    padding, border = (random.randint(0, 2), random.randint(0, 2)), random.choice(["constant", "replicated"])
    window = f"size = [1, 1, {size}], stride = [1, 1, {stride}], padding = [(0, 0), (0, 0), (0, 0)]"
    layers = [
        (conv(x, size, padding, stride, dilation), stride),
        (conv(x, size, (min(size - 1, padding[0]), 0), stride, name="deconv"), Fraction(1, stride)),
        (f"add({x}, {_same(x, random)})", 1),
        (f"add({_same(x, random)}, {_same(x, random)})", 1),
        (f"{random.choice(['max_pool', 'avg_pool'])}({x}, {window})", stride),
        (f"pad({x}, padding = [(0, 0), (0, 0), {padding}], border = '{border}')", 1),
        (f"tract_core_downsample({x}, axis = 2, stride = {stride}, modulo = {stride - 1})", stride),
        (f"tract_core_cumsum({x}, axis = 2, exclusive = {random.choice(['true', 'false'])}, reverse = false)", 1),
    ]
    if not pulsable:
        mode = random.choice(["floor", "ceil", "round_prefer_ceil", "round_prefer_floor"])
        method = f"coord_transformer = '{random.choice(['asymmetric', 'half_pixel'])}', nearest_mode = '{mode}'"
        interpolator = random.choice(["nearest", "linear"])
        copies = f"tile(unsqueeze({x}, axes = [3]), repeats = [1, 1, 1, {stride}])"
        layers += [
            (f"slice({x}, axes = [2], begin = [{padding[0]}], end = [2147483647], stride = [{stride}])", stride),
            (f"reshape({copies}, shape = [0, 2, -1])", Fraction(1, stride)),
            (conv(x, size, stride=stride, dilation=dilation, name="deconv"), Fraction(1, stride)),
            (
                f"tract_core_resize({x}, scales = [1.0, 1.0, 2.0], {method}, interpolator = '{interpolator}')",
                Fraction(1, 2),
            ),
        ]
    return random.choice(layers)


def random_body(seed, *, pulsable=False):
    """Layers whose result is positive exactly where a positive input frame reaches it.

    With `pulsable`, they are only those that tract can pulse.
    """
    random, statements, x, step = Random(seed), [], "x", Fraction(1)
    while len(statements) < 4:
        expression, stride = _layer(x, random, pulsable)
        if Fraction(1, 6) <= step * stride <= 6:
            x, step = f"h{len(statements)}", step * stride
            statements.append(f"{x} = {expression};")
    return " ".join([*statements, f"y = {x};"])
