"""Cost depends on what a graph computes, and not on whether it is written with fragments and expressions."""

import json
import os
import random

import pytest

from nnef_lsp._cli.main import main
from tests.analysis.support import OPENINGS

WIDTH = 6


class Network:
    """A random model in which every named tensor is [N, 6], and wider ones come and go in between."""

    def __init__(self, choose, dialect):
        self.choose = choose
        self.fragments = []
        # Only tract's dialect can build a tensor to the size of the input. A fragment gets that size as `n`.
        self.rows = "n" if dialect == "tract" else None
        for number in range(choose.randrange(1, 4)):
            body = self.assignments(["a", "c"], "w", choose.randrange(1, 5), "b")
            header = f"fragment f{number}( a: tensor<scalar>, c: tensor<scalar>, w: tensor<scalar>, n: integer )"
            self.fragments.append(f"{header} -> ( b: tensor<scalar> )\n{{\n{body}}}\n")
        self.rows = self.rows and "N"
        source = f"[N, {WIDTH}]);" if dialect == "tract" else f"[3, {WIDTH}]);  #: [N, {WIDTH}]"
        opening = OPENINGS["tract" if dialect == "tract" else "nnef"]
        self.text = (
            f"{opening}\n{''.join(self.fragments)}graph g( x ) -> ( y )\n{{\n"
            f"    x = external(shape = {source}\n    weight = variable(shape = [{WIDTH}, {WIDTH}], label = 'w');\n"
            f"{self.assignments(['x'], 'weight', choose.randrange(2, 7), 'y')}}}\n"
        )

    def assignments(self, names, weight, count, result):
        lines = []
        for number in range(count):
            name = result if number == count - 1 else f"t{number}"
            lines.append(f"    {name} = {self.expression(names, weight, self.choose.randrange(1, 4))};\n")
            names = [*names, name]
        return "".join(lines)

    def expression(self, names, weight, depth):
        if not depth:
            return self.choose.choice(names)
        one, other = (self.expression(names, weight, self.choose.randrange(depth)) for _ in range(2))
        repeats = self.choose.randrange(2, 50)
        sized = [
            f"({one} + tile([[1.0]], repeats = [{self.rows}, {WIDTH}]))",
            f"({one} + tile([[1.0]], repeats = [tract_core_shape_of({other})[0], {WIDTH}]))",
            f"reshape(matmul({one}, neg({weight})), shape = [{self.rows}, {WIDTH}])",
        ]
        passed = f"{one}, {other}, {weight}, n = {self.rows or 1}"
        return self.choose.choice(
            [
                *(sized if self.rows else []),
                f"relu({one})",
                f"({one} * {other})",
                f"select({one} > 0.0, {other}, 0.5)",
                f"matmul({one}, {weight})",
                f"matmul({one}, transpose({weight} * 2.0, axes = [1, 0]))",
                f"({other} + sum_reduce(tile({one}, repeats = [1, {repeats}]), axes = [1]))",
                *(f"f{number}({passed})" for number in range(len(self.fragments)) for _ in range(2)),
            ]
        )


def cost(path, capsys, *options):
    assert main(["shapes", str(path), "--output-format", "json", *options]) == 0
    return json.loads(capsys.readouterr().out)["cost"]


def at_size(figures, size):
    return {name: eval(str(figure), {"N": size}) for name, figure in figures.items()}


@pytest.mark.parametrize("dialect", ["khronos", "tract"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("NNEF_FLATTEN_SEEDS", "25"))))
def test_cost_is_the_same_before_and_after_flattening(seed, dialect, tmp_path, capsys):
    choose = random.Random(seed)
    source, flat, size = tmp_path / "model.nnef", tmp_path / "flat", choose.randrange(1, 40)
    source.write_text(Network(choose, dialect).text)
    # The Khronos tools need numbers, and tract keeps its symbols.
    binding = ["--set", f"N={size}"] if dialect == "khronos" else []
    assert main(["export", str(source), "-o", str(flat), "--flatten", "--target", dialect, *binding]) == 0
    capsys.readouterr()
    assert "fragment " not in (flat / "graph.nnef").read_text()
    before = at_size(cost(source, capsys), size)
    assert before["peak_bytes"] >= size * WIDTH * 4
    assert before == at_size(cost(flat, capsys), size) == cost(source, capsys, "--set", f"N={size}")
