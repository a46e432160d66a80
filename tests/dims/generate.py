"""Random formulas and conditions as Python text, so that Python's own integers can judge them."""

import itertools
import os
import random

from nnef_lsp import _dims as dims

# Multiplies the number of cases of each property test.
EFFORT = int(os.environ.get("NNEF_LSP_TEST_EFFORT", "1"))
COMPARISONS = {"==": dims.equal, "!=": dims.unequal, ">=": dims.at_least, "<=": dims.at_most}


def seeded(cases):
    """One generator for each case, seeded with its number."""
    return (random.Random(seed) for seed in range(cases * EFFORT))


def formula_text(rng, names, depth, linear=False):
    if depth == 0 or rng.random() < 0.12:
        return rng.choice(names) if rng.random() < 0.8 else f"({rng.randint(-3, 9)})"

    def part():
        return formula_text(rng, names, depth - 1, linear)

    divisor = rng.choice([2, 2, 2, 3, 4, 4, 6, 8, -2])
    forms = [
        lambda: f"({part()} {rng.choice('+-')} {part()})",
        lambda: f"({part()} + {rng.randint(-5, 5)})",
        lambda: f"({rng.choice([2, 2, 3, 4, -1, -2])} * {part()})",
        lambda: f"({part()} // {divisor})",
        lambda: f"(({part()} + {rng.randint(-3, 3)}) // {divisor})",
        lambda: f"({part()} % {divisor})",
        lambda: f"{rng.choice(['min', 'max'])}({part()}, {part()})",
    ]
    if not linear:
        forms += [lambda: f"({part()} * {part()})", lambda: f"({part()} {rng.choice(['//', '%'])} {part()})"]
    return rng.choice(forms)()


def formula(text):
    """The extent that Python text stands for."""
    names = compile(text, "<formula>", "eval").co_names
    return eval(text, {name: dims.symbol(name) for name in names} | {"min": dims.minimum, "max": dims.maximum})


def condition(text):
    """The condition for text like `a % 2 == 0 and a >= b or b == 1`, which has no parentheses around comparisons."""
    for word, join in ((" or ", dims.any_of), (" and ", dims.all_of)):
        if word in text:
            return join(condition(part) for part in text.split(word))
    operator = next(operator for operator in COMPARISONS if operator in text)
    return COMPARISONS[operator](*(formula(side.strip()) for side in text.split(operator)))


def facts(*texts, least=1, free=()):
    known = dims.Facts(least, frozenset(free))
    for text in texts:
        known = known.assume(condition(text))
    return known


def random_formula(rng, names, depth, linear=False):
    while True:
        text = formula_text(rng, names, depth, linear)
        try:
            return text, formula(text)
        except ZeroDivisionError:
            continue


def random_condition(rng, names, depth=2, linear=False):
    kind = rng.random()
    if kind < 0.1:
        parts = [random_condition(rng, names, 1, linear) for _ in range(2)]
        return rng.choice([" or ", " and "]).join(parts)
    left = random_formula(rng, names, depth, linear)[0]
    if kind < 0.35:
        modulus = rng.choice([2, 3, 4, 8] if linear else [2, 3, 4, 8, *names])
        return f"{rng.choice([left, *names])} % {modulus} == {rng.choice([0, 0, 1, 2])}"
    right = random_formula(rng, names, depth - 1, linear)[0] if kind < 0.75 else rng.randint(0, 9)
    return f"{left} {rng.choice(['==', '==', '>=', '<=', '!='])} {right}"


def grid(names, values):
    return [dict(zip(names, point, strict=True)) for point in itertools.product(values, repeat=len(names))]


def python_values(text, points):
    """What Python makes of the text at each point; None where it divides by zero."""
    code = compile(text, "<formula>", "eval")
    values = []
    for point in points:
        try:
            values.append(eval(code, {}, point))
        except ZeroDivisionError:
            values.append(None)
    return values


def meeting(texts, points):
    for text in texts:
        points = [point for point, holds in zip(points, python_values(text, points), strict=True) if holds]
    return points
