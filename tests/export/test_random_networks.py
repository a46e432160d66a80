"""Random symbolic networks, exported for tract and run at several accepted sizes.

For a long run: `python -m tests.export.test_random_networks COUNT`.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._dims import evaluate
from tests.export.models import agree, computed, exported, graph, random_array, write_model
from tests.export.peers import Peer

LAYERS = [
    "conv({a}, w[2, 2, 3], stride = [{step}])",
    "conv({a}, v[2, 2, 2], stride = [{step}], padding = [({pad}, 0)], border = 'replicate')",
    "deconv({a}, v[2, 2, 2], stride = [{step}])",
    "deconv({a}, w[2, 2, 3], stride = [{step}], padding = [({pad}, 1)])",
    "max_pool({a}, size = [1, 1, 3], stride = [1, 1, {step}])",
    "avg_pool({a}, size = [1, 1, 2], stride = [1, 1, {step}], border = 'ignore')",
    "nearest_upsample({a}, factor = [{step}])",
    "nearest_downsample({a}, factor = [{step}])",
    "slice({a}, axes = [2], begin = [{pad}], end = [-1], stride = [{step}])",
    "pad({a}, padding = [(0, 0), (0, 0), ({pad}, 1)])",
    "concat([{a}, {c}], axis = 2)",
    "add_n([{a}, {c}])",
    "sum_reduce(concat([{a}, {c}], axis = 1), axes = [1]) + {a}",
    "reshape(transpose(reshape({a}, shape = [0, 0, -1, {step}]), axes = [0, 1, 3, 2]), shape = [0, 2, -1])",
]


def random_network(chance):
    """Its text, and sizes that it accepts."""
    while True:
        names, lines = ["x"], []
        for position in range(chance.randint(2, 6)):
            numbers = {"step": chance.randint(1, 3), "pad": chance.randint(0, 1)}
            lines.append(
                f"t{position} = " + chance.choice(LAYERS).format(a=names[-1], c=chance.choice(names), **numbers)
            )
            names.append(f"t{position}")
        text = graph((0, 2, 0), ";".join([*lines, f"y = neg({names[-1]})"]), comment="[N, 2, L]")
        analysis = analyse_text(text)
        requires = [] if analysis.has_errors else [each.condition for each in analysis.requires]
        lengths = [size for size in range(2, 60) if all(evaluate(each, {"N": 1, "L": size}) for each in requires)]
        if lengths and not analysis.has_errors:
            return text, [(chance.randint(1, 2), 2, length) for length in chance.sample(lengths, min(3, len(lengths)))]


def check_network(seed, folder, peer):
    text, shapes = random_network(random.Random(seed))
    source = write_model(folder / "m", text)
    inputs = [random_array(shape) for shape in shapes]
    results = peer.ask("run_tract", exported(source, "--target", "tract"), [[x] for x in inputs])
    for x, [found] in zip(inputs, results, strict=True):
        assert agree(found, computed(source, x)), x.shape


# The later seeds subtract a symbol in a division, stride after a reshape, or give tract hard formulas.
@pytest.mark.parametrize("seed", [*range(12), 27, 74, 97, 249, 306, 442, 838])
def test_tract_agrees_at_accepted_sizes(tmp_path, peer, seed):
    check_network(seed, tmp_path, peer)


if __name__ == "__main__":
    tract, outcomes = Peer(), Counter()
    for number in range(int(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check_network(number, Path(scratch), tract)
                outcomes["agree"] += 1
            except Exception as error:
                outcomes[type(error).__name__] += 1
                print(f"seed {number}: {' '.join(str(error).split())[-300:]}")
    print(dict(outcomes))
