"""Every clever answer against plain integers."""

from nnef_lsp import _dims as dims
from tests.dims.generate import (
    condition,
    facts,
    grid,
    meeting,
    python_values,
    random_condition,
    random_formula,
    seeded,
)


def assert_agree(text, subject, points):
    """The object, and its printed form, have the text's value wherever that has one."""
    printed = python_values(dims.show(subject), points)
    for point, wanted, shown in zip(points, python_values(text, points), printed, strict=True):
        if wanted is not None:
            assert dims.evaluate(subject, point) == wanted, (text, subject, point)
            # The parts of a condition are printed in their own order, so Python may reach a division by zero first.
            assert shown == wanted or (shown is None and (" or " in text or " and " in text)), (text, subject, point)


def random_setting(rng):
    """Names, the texts of some facts, those facts, and the points of a grid that meet them."""
    names = rng.choice([["a"], ["a", "b"], ["a", "b"], ["a", "b", "c"]])
    least, free = rng.choice([(1, []), (1, []), (0, []), (1, names)])
    span = {1: 100, 2: 20, 3: 8}[len(names)]
    values = range(-span // 2, span // 2) if free else range(least, span)
    linear = rng.random() < 0.6
    texts = [random_condition(rng, names, rng.choice([1, 1, 2]), linear) for _ in range(rng.randint(0, 3))]
    return names, linear, texts, facts(*texts, least=least, free=free), meeting(texts, grid(names, values))


def test_normal_form_and_printer_keep_the_value():
    points = grid(["a", "b"], [-7, -2, -1, 0, 1, 2, 3, 5, 12])
    for rng in seeded(600):
        assert_agree(*random_formula(rng, ["a", "b"], rng.randint(1, 4)), points)


def test_conditions_and_their_opposites_keep_their_truth():
    points = grid(["a", "b"], [-7, -2, -1, 0, 1, 2, 3, 4, 5, 12])
    for rng in seeded(400):
        text = random_condition(rng, ["a", "b"], rng.randint(1, 3))
        assert_agree(text, condition(text), points)
        assert_agree(f"not ({text})", dims.negate(condition(text)), points)


def test_substitution_is_composition():
    points = grid(["a", "b"], [-3, 0, 1, 2, 7])
    for rng in seeded(200):
        (outer_text, outer), (inner_text, inner) = (random_formula(rng, ["a", "b"], depth) for depth in (3, 2))
        composed = dims.substitute(outer, {"a": inner})
        text = f"(lambda a, b: {outer_text})({inner_text}, b)"
        if composed is dims.UNKNOWN:
            assert set(python_values(text, points)) == {None}
        else:
            assert_agree(text, composed, points)


def test_exact_quotient_undoes_a_product():
    for rng in seeded(200):
        left, right = (random_formula(rng, ["a", "b"], 1)[1] + rng.randint(0, 3) for _ in range(2))
        if right != 0:
            assert dims.exact_quotient(left * right, right) == left == (left * right) // right


def test_simplify_and_bounds_hold_at_every_size_that_meets_the_facts():
    for rng in seeded(300):
        names, linear, texts, known, points = random_setting(rng)
        for _ in range(3):
            text, dim = random_formula(rng, names, rng.randint(1, 3), linear)
            assert_agree(text, known.simplify(dim), points)
            low, high = known.bounds(dim)
            for value in set(python_values(text, points)) - {None}:
                assert (low is None or low <= value) and (high is None or value <= high), (texts, text)


def test_verdicts_agree_with_integers():
    seen = set()
    for rng in seeded(300):
        names, linear, texts, known, points = random_setting(rng)
        text = random_condition(rng, names, 2, linear)
        truths = set(python_values(text, points))
        verdict = known.judge(condition(text))
        seen.add(type(verdict))
        if isinstance(verdict, dims.Always):
            assert False not in truths, (known, text)
        elif isinstance(verdict, dims.Never):
            assert True not in truths, (known, text)
        elif isinstance(verdict, dims.Sometimes):
            assert dims.evaluate(condition(text), verdict.witness) is False
            broken = [fact for fact in known.conditions if dims.evaluate(fact, verdict.witness) is False]
            assert not broken or known.consistent() is False, (known, text)
        else:
            assert not linear, (known, text)
        assert not points or known.consistent() is not False, texts
    assert seen >= {dims.Always, dims.Never, dims.Sometimes}


def test_requirements_admit_exactly_the_sizes_that_meet_the_conditions():
    for rng in seeded(250):
        names, linear, _, base, points = random_setting(rng)
        texts = [random_condition(rng, names, 2, linear) for _ in range(rng.randint(1, 4))]
        points = [point for point in points if all(python_values(text, [point]) != [None] for text in texts)]
        requirements = dims.solve([condition(text) for text in texts], base, names)
        shown = [dims.show(requirement.condition) for requirement in requirements]
        assert meeting(shown, points) == meeting(texts, points), (base, texts, shown)
        assert all(requirement.sources for requirement in requirements)


def test_eliminating_a_helper_keeps_the_sizes():
    points = grid(["a"], range(1, 50))
    for rng in seeded(60):
        definition = f"{rng.choice([1, 1, 2, 3])}*a == {rng.randint(1, 6)}*k + {rng.randint(-4, 9)}"
        texts = [definition, *(random_condition(rng, ["a", "k"], 1, True) for _ in range(rng.randint(0, 2)))]
        rng.shuffle(texts)
        requirements = dims.solve([condition(text) for text in texts], facts(), {"a"})
        possible = {
            point["a"] for point in meeting([definition, *texts], [p | {"k": k} for p in points for k in range(1, 160)])
        }
        shown = [dims.show(requirement.condition) for requirement in requirements]
        assert {point["a"] for point in meeting(shown, points)} == possible, (texts, shown)


def test_examples_meet_the_facts_and_differ():
    for rng in seeded(60):
        names, _, texts, known, points = random_setting(rng)
        found = []
        while len(found) < 3 and (example := known.example(names, avoid=found)) is not None:
            assert example not in found
            assert all(python_values(text, [example]) != [False] for text in texts), (texts, example)
            found.append(example)
        assert len(found) >= min(3, len(points)), texts


def test_nearest_sizes_are_the_nearest():
    for rng in seeded(100):
        texts = ["a <= 120", *(random_condition(rng, ["a"], 2, True) for _ in range(2))]
        sizes = [point["a"] for point in meeting(texts, grid(["a"], range(1, 121)))]
        value = rng.randint(1, 60)
        below, above = [size for size in sizes if size < value], [size for size in sizes if size > value]
        if facts(*texts).consistent():
            assert facts(*texts).nearest("a", value, {}) == (max(below, default=None), min(above, default=None)), texts
        else:
            assert not sizes
