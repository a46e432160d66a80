"""Models whose labels and identifiers name their modules, for the tests of pictures."""

from tests.ide.marked import TRACT


def _model(inputs, outputs, lines):
    header = f"graph network( {', '.join(inputs)} ) -> ( {', '.join(outputs)} )"
    return "\n".join([TRACT.strip(), header, "{", *lines, "}", ""])


def _weight(module, shape):
    return f"{module.replace('.', '_')}_weight = variable<scalar>(label = '{module}.weight', shape = {shape});"


def _layer(n):
    name, before = f"layers_{n}", f"layers_{n - 1}_down" if n else "embed_out"
    return [
        f"past_{n} = external<scalar>(shape = [S, 32]);",
        _weight(f"layers.{n}.gate", [32, 8]),
        _weight(f"layers.{n}.down", [8, 32]),
        f"{name}_gate = linear({before}, {name}_gate_weight);",
        f"{name}_masked = mul({name}_gate, mask);",
        f"{name}_shape = tract_core_shape_of({name}_masked);",
        f"{name}_same = {name}_masked;",
        f"{name}_flat = reshape({name}_same, shape = {name}_shape);",
        f"{name}_mixed = add({name}_flat, past_{n});",
        f"{name}_down = linear({name}_mixed, {name}_down_weight);",
    ]


def decoder(layers):
    """Each layer reads the one mask and a cache of its own, and has an alias and some arithmetic on extents."""
    lines = [
        "tokens = external<scalar>(shape = [S, 4]);",
        "mask = external<scalar>(shape = [S, 1]);",
        _weight("embed", [8, 4]),
        "embed_out = linear(tokens, embed_weight);",
        *(line for n in range(layers) for line in _layer(n)),
        _weight("head", [4, 8]),
        f"logits = linear(layers_{layers - 1}_down, head_weight);",
    ]
    return _model(["tokens", "mask", *(f"past_{n}" for n in range(layers))], ["logits"], lines)


def alternating():
    """It calls the modules of two lists in turns, as the decoder of a U-Net does."""
    lines = ["t0 = external<scalar>(shape = [S, 8]);"]
    modules = [f"{kind}.{n}" for n in range(3) for kind in ("up", "mix")]
    for step, module in enumerate(modules):
        name, activation = module.replace(".", "_"), "relu" if module.startswith("up") else "tanh"
        lines += [
            _weight(f"{module}.first", [8, 8]),
            _weight(f"{module}.second", [8, 8]),
            f"{name}_first = linear(t{step}, {name}_first_weight);",
            f"{name}_active = {activation}({name}_first);",
            f"t{step + 1} = linear({name}_active, {name}_second_weight);",
        ]
    return _model(["t0"], [f"t{len(modules)}"], lines)
