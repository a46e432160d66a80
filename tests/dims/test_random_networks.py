"""Formulas, verdicts and requirements of random networks against plain integers.

NNEF_LSP_RANDOM_NETWORKS sets how many networks are tried.
"""

import os
import random
from collections import Counter

from nnef_lsp import _dims as dims
from nnef_lsp._analysis import analyse_text
from tests.dims.generate import meeting, python_values
from tests.dims.networks import DoesNotFit, Network

COUNT = int(os.environ.get("NNEF_LSP_RANDOM_NETWORKS", "30"))


def sizes_to_try(rng, analysis):
    """All small sizes, and each axis in turn over a long range beside a size that is said to fit."""
    points = [{"N": 1, "H": height, "W": width} for height in range(1, 15) for width in range(1, 15)]
    anchor = analysis.accepted.example(["N", "H", "W"], floor=rng.randint(2, 40)) or {"N": 2, "H": 72, "W": 72}
    return points + [anchor | {name: size} for name in "HW" for size in range(1, 130)] + [anchor]


def outcome_at(network, point):
    """All shapes, or the name of the first tensor that does not fit."""
    try:
        return network.shapes(point)
    except DoesNotFit as fault:
        return fault.args[0]


def likely_network(rng):
    """Most random networks fit no size, so those are mostly passed over."""
    while True:
        network = Network(rng)
        points = ({"N": 1, "H": rng.randint(1, 60), "W": rng.randint(1, 60)} for _ in range(150))
        if rng.random() < 0.1 or any(isinstance(outcome_at(network, point), dict) for point in points):
            return network


def check_network(seed):
    """Returns the network's verdict."""
    rng = random.Random(seed)
    network = likely_network(rng)
    analysis = analyse_text(network.text)
    points = sizes_to_try(rng, analysis)
    outcomes = [outcome_at(network, point) for point in points]
    valid = [point for point, outcome in zip(points, outcomes, strict=True) if isinstance(outcome, dict)]
    codes = {found.code.name for found in analysis.diagnostics}
    assert "unproved-shape" not in codes, network.text
    if analysis.has_errors:
        assert not valid, network.text
        return "never"

    requires = [dims.show(requirement.condition) for requirement in analysis.requires]
    assert valid, network.text
    assert meeting(requires, points) == valid, (network.text, requires)
    shapes = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    for name in shapes[0]:
        formulas = dims.show_shape(analysis.tensor(name).shape)
        assert python_values(formulas, valid) == [list(each[name]) for each in shapes], (network.text, name, formulas)

    # A join or a reshape that fails at some size must be warned of. The other steps only ask for a large enough input.
    statements = {name: statement for name, statement, _ in network.steps}
    failing = {outcome for outcome in outcomes if isinstance(outcome, str)}
    mismatches = {name for name in failing if "concat" in statements[name] or "reshape" in statements[name]}
    assert not mismatches or "conditional-shape" in codes, network.text
    if "conditional-shape" not in codes:
        return "always"
    assert failing, network.text
    return "sometimes"


def test_random_networks_agree_with_integers():
    verdicts = Counter(map(check_network, range(COUNT)))
    assert set(verdicts) == {"always", "sometimes", "never"}
