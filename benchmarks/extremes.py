"""Texts at and past the limits, each with the error that it should draw."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.graphs import convolutional

LIMIT = "limit-exceeded"


class Extreme(NamedTuple):
    text: Callable[[], str]
    error: str | None
    is_quick: bool = True


def graph(body: str, above: str = "", comment: str = "") -> str:
    extensions = "extension KHR_enable_fragment_definitions;\nextension KHR_enable_operator_expressions;"
    opening = f"version 1.0;\n{extensions}\n{above}\ngraph g( x ) -> ( y )\n{{\n"
    return f"{opening}    x = external(shape = [1]);  {comment}\n    {body}\n}}\n"


def recursive(right_side: str, n: int, calls: int = 1) -> str:
    fragment = f"fragment f( a: tensor<scalar>, n: integer ) -> ( b: tensor<scalar> )\n{{\n    b = {right_side};\n}}"
    more = "".join(f"y{call} = f(x, n = {n + call});\n" for call in range(1, calls))
    return graph(f"{more}y = f(x, n = {n});", fragment)


def repeats(expression: str) -> str:
    return graph(f"y = tile(x, repeats = {expression});")


EXTREMES = {
    "500,000 statements": Extreme(lambda: convolutional(500_000), None, is_quick=False),
    "3,000,000 statements": Extreme(lambda: graph("t = neg(x);\n" * 3_000_000), LIMIT),
    "a literal of 20 million items": Extreme(lambda: repeats(f"[{'1, ' * 20_000_000}1]"), LIMIT),
    "a literal of a million items": Extreme(
        lambda: graph(f"y = constant(shape = [1000000], value = [{', '.join(['-0.12345'] * 1_000_000)}]);"), None
    ),
    "recursion 10,000 deep": Extreme(lambda: recursive("f(relu(a), n = n - 1) if n > 0 else a", 10_000), None),
    "doubling recursion on like arguments": Extreme(
        lambda: recursive("f(a, n = n - 1) + f(a, n = n - 1) if n > 0 else a", 200), None
    ),
    "doubling recursion on new arguments": Extreme(
        lambda: recursive("f(a, n = 2 * n) + f(a, n = 2 * n + 1) if n < 2 ^ 60 else a", 1), LIMIT
    ),
    "endless recursion": Extreme(lambda: recursive("f(a, n = n + 1)", 0), LIMIT),
    "endless recursion, called 1,000 times": Extreme(lambda: recursive("f(a, n = n + 1)", 0, 1000), LIMIT, False),
    "50,000 nested brackets": Extreme(lambda: repeats("[" * 50_000 + "1" + "]" * 50_000), LIMIT),
    "50,000 nested parentheses": Extreme(lambda: graph(f"y = {'(' * 50_000}x{')' * 50_000};"), LIMIT),
    "a sum of 1,500 terms": Extreme(lambda: graph(f"y = {' + '.join(['x'] * 1_500)};"), None),
    "a sum of 30,000 terms": Extreme(lambda: graph(f"y = {' + '.join(['x'] * 30_000)};"), LIMIT),
    "`[1] * 2000000000`": Extreme(lambda: repeats("[1] * 2000000000"), LIMIT),
    "loops within loops": Extreme(
        lambda: repeats("[for i in [1] * 100000 yield length_of([for j in [1] * 100000 yield j])]"), LIMIT, False
    ),
    "`9 ^ (9 ^ 12)`": Extreme(lambda: repeats("[9 ^ (9 ^ 12)]"), LIMIT),
    "a number of 200,000 digits": Extreme(lambda: repeats(f"[{'7' * 200_000}]"), LIMIT),
    "a comment that expands to a huge polynomial": Extreme(
        lambda: graph("y = relu(x);", comment="#: [((a + b + c + d + e + f + g + h)**60)**60]"), "invalid-comment"
    ),
    "a number that keeps being squared": Extreme(
        lambda: recursive("f(tile(a, repeats = [n]), n = n * n) if n > 0 else a", 2), LIMIT
    ),
    "200,000 faults": Extreme(
        lambda: graph("".join(f"t{n} = add(x, u{n});\n" for n in range(200_000)) + "y = relu(x);"),
        "undefined-name",
        False,
    ),
    "a binary file": Extreme(lambda: "".join(map(chr, range(128))) * 10_000, "unsupported-format"),
    "an empty file": Extreme(lambda: "", "invalid-document"),
}
