"""Random networks are renamed, reordered and given up to three edits. The diff has to be exactly those edits."""

import random
from dataclasses import dataclass, replace

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._container.arrays import encode

UNARY = ["relu", "tanh", "sigmoid", "abs", "softplus"]
BINARY = ["add", "mul", "sub", "max"]
EDITS = ["added", "removed", "operation", "attribute", "operand", "weight"]


@dataclass(frozen=True)
class Layer:
    operation: str
    reads: tuple[int, ...] = ()
    attribute: str = ""
    weight_seed: int = 0


def varied_block(chance):
    """Operations, each with how far back its second operand lies. None follows its like, even when it is repeated."""
    while True:
        kinds = chance.choices([UNARY, UNARY, BINARY, ["linear"], ["leaky_relu"]], k=chance.randint(3, 10))
        operations = [chance.choice(kind) for kind in kinds]
        if len(set(operations)) > 2 and all(it != operations[at - 1] for at, it in enumerate(operations)):
            return [(operation, chance.randint(2, 5)) for operation in operations]


def equal_layers(chance):
    return [(chance.choice([*UNARY, "linear", "leaky_relu"]), 0)] * chance.randint(2, 5)


def network(block, chance):
    """Layers by number: the block, repeated as real models repeat theirs. Each layer reads the one before it."""
    layers = {0: Layer("external")}
    for operation, back in block * chance.randint(3, 6):
        at = len(layers)
        reads = (at - 1, max(at - back, 0)) if operation in BINARY else (at - 1,)
        attribute = ", alpha = 0.1" if operation == "leaky_relu" else ""
        layers[at] = Layer(operation, reads, attribute, at if operation == "linear" else 0)
    return layers


def edit(layers, at, kind, chance):
    """Returns whether the edit fits the layer. Where like layers stand in a row, it would not have just one place."""
    layer = layers[at]
    readers = {number: it for number, it in layers.items() if at in it.reads}
    around = {
        layer.operation,
        *(layers[it].operation for it in layer.reads),
        *(it.operation for it in readers.values()),
    }
    other = chance.choice([it for it in [*UNARY, "exp", "sqr"] if it not in around])
    if kind == "added":
        layers[-at] = Layer(other, layer.reads[:1])
        layers[at] = replace(layer, reads=(-at, *layer.reads[1:]))
    elif kind == "removed" and layer.operation in UNARY:
        if any(it.operation == layer.operation for it in (layers[at - 1], *readers.values())):
            return False
        del layers[at]
        for number, reader in readers.items():
            layers[number] = replace(reader, reads=tuple(at - 1 if it == at else it for it in reader.reads))
    elif kind == "operation" and layer.operation in UNARY:
        layers[at] = replace(layer, operation=other)
    elif kind == "attribute" and layer.attribute:
        layers[at] = replace(layer, attribute=", alpha = 0.3")
    elif kind == "operand" and layer.operation in BINARY and layer.reads[1] > 0:
        layers[at] = replace(layer, reads=(at - 1, layer.reads[1] - 1))
    elif kind == "weight" and layer.weight_seed:
        layers[at] = replace(layer, weight_seed=1000 + at)
    else:
        return False
    return True


def write(folder, layers, chance, with_weights):
    """Under random names and labels, in a random order. Returns the line of each layer, and of its weight."""
    last = max(layers)
    names = dict(zip(layers, (f"t{it}" for it in chance.sample(range(999), len(layers))), strict=True)) | {
        0: "x",
        last: "y",
    }
    statements = {}
    folder.mkdir()
    for at, layer in layers.items():
        operands, needs = [names[it] for it in layer.reads], set(layer.reads)
        if layer.weight_seed:
            label = f"w{names[at]}"
            statements["weight", at] = f"{label} = variable(shape = [4, 4], label = '{label}');", set()
            operands, needs = [*operands, label], needs | {("weight", at)}
            if with_weights:
                values = np.random.default_rng(layer.weight_seed).random((4, 4), np.float32)
                (folder / f"{label}.dat").write_bytes(encode(values))
        given = ", ".join(operands) + layer.attribute if at else "shape = [2, 4]"
        statements[at] = f"{names[at]} = {layer.operation}({given});", needs
    lines = {}
    while ready := [key for key, (_, needs) in statements.items() if key not in lines and needs <= lines.keys()]:
        lines[chance.choice(ready)] = len(lines) + 2
    body = "\n".join(statements[key][0] for key in lines)
    (folder / "graph.nnef").write_text(f"version 1.0; graph g( x ) -> ( y ) {{\n{body}\n}}\n")
    return lines


def planted_and_found(seed, folder, block):
    chance, with_weights = random.Random(seed), seed % 2 == 0
    old = network(block(chance), chance)
    new, planted = dict(old), {}
    for _ in range(seed % 4):
        for _ in range(30):
            at, kind = chance.randrange(2, len(old) - 1), chance.choice(EDITS if with_weights else EDITS[:-1])
            # Edits that touch one another are rightly told as one.
            if all(abs(at - it) > 1 for it in planted) and edit(new, at, kind, chance):
                planted[at] = kind
                break
    old_lines, new_lines = (
        write(folder / "old", old, chance, with_weights),
        write(folder / "new", new, chance, with_weights),
    )
    expected = [
        (
            kind,
            old_lines[at] if kind == "removed" else new_lines[{"added": -at, "weight": ("weight", at)}.get(kind, at)],
        )
        for at, kind in planted.items()
    ]
    changes = nnef_lsp.load(folder / "old").diff(nnef_lsp.load(folder / "new")).changes
    found = [
        (it.kind, place.old_line if it.kind == "removed" else place.new_line) for it in changes for place in it.places
    ]
    return sorted(expected), sorted(found)


@pytest.mark.parametrize("first_seed", range(0, 150, 50))
def test_the_diff_is_exactly_the_planted_edits(first_seed, tmp_path):
    kinds = set()
    for seed in range(first_seed, first_seed + 50):
        (tmp_path / str(seed)).mkdir()
        planted, found = planted_and_found(seed, tmp_path / str(seed), varied_block)
        assert found == planted, f"seed {seed}"
        kinds.update(kind for kind, _ in planted)
    assert len(kinds) >= 5


def random_operation(chance, at):
    name = chance.choice(["relu({})", "leaky_relu({}, alpha = 0.1)", "leaky_relu({}, alpha = 0.2)", "sub({}, {})"])
    return name, [chance.randrange(at) for _ in range(name.count("{}"))]


def test_models_are_the_same_only_if_their_outputs_are_the_same_expression(changes):
    """These small graphs are full of what misleads an alignment: repeats, and statements that nothing reads."""
    verdicts = set()
    for seed in range(100):
        chance = random.Random(seed)
        old = {at: random_operation(chance, at) for at in range(1, chance.randint(4, 9))}
        new = old | {at: random_operation(chance, at) for at in chance.sample(sorted(old), 2)}
        bodies, outputs = [], []
        for steps in (old, new):
            names, expressions, body = ["x", *(f"t{at}" for at in steps)], ["x"], ""
            for at, (call, reads) in steps.items():
                body += f"{names[at]} = {call.format(*(names[it] for it in reads))};"
                expressions.append(call.format(*(expressions[it] for it in reads)))
            bodies.append(f"{body} y = exp({names[-1]})")
            outputs.append(expressions[-1])
        verdicts.add(is_same := not changes(*bodies))
        assert is_same == (outputs[0] == outputs[1]), f"seed {seed}"
    assert verdicts == {True, False}


def test_among_equal_layers_there_are_as_many_changes_as_edits(tmp_path):
    """There, to add `a` and replace a layer by `b` gives the same network as to replace by `a` and add `b`."""
    for seed in range(60):
        (tmp_path / str(seed)).mkdir()
        planted, found = planted_and_found(seed, tmp_path / str(seed), equal_layers)
        assert len(found) == len(planted), f"seed {seed}"
