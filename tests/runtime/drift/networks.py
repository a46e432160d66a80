"""Two small networks as a converter writes them, with the arrays that hooks in a framework would save."""

import numpy as np

from tests.runtime.models import graph

PADDING = "padding = [(1, 1), (1, 1)]"


class Network:
    """Its tensors have numbers for names, so only values and order can tell which array is which."""

    def __init__(self, shape):
        self.random = np.random.default_rng(0)
        self.lines, self.weights, self.names = [f"x = external(shape = {shape});"], {}, {}
        self.arrays = {"x": self.random.normal(size=shape).astype(np.float32)}

    def add(self, call, role=None):
        """`role` is what the tests call the statement."""
        name = self.names[role] = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {call};")
        return name

    def weight(self, role, items):
        self.weights[f"w{len(self.lines)}"] = np.float32(items)
        return self.add(f"variable(shape = {list(items.shape)}, label = 'w{len(self.lines)}')", role)

    def normal(self, *shape):
        return self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))

    def save(self, key, array):
        self.arrays[key] = np.float32(array)
        return array

    def statement(self, role):
        return self.lines[int(self.names[role][1:])]

    def replace(self, role, old, new):
        assert old in self.statement(role)
        self.lines[int(self.names[role][1:])] = self.statement(role).replace(old, new)

    def change(self, role, function):
        label = f"w{self.names[role][1:]}"
        self.weights[label] = np.float32(function(self.weights[label]))

    def write(self, bench):
        bench.write(graph("\n".join(self.lines), outputs=f"t{len(self.lines) - 1}"), **self.weights)


def _conv_and_norm(net, path, name, x):
    """The graph has the normalisation folded into the filter, so the convolution's own array matches nothing."""
    filter, scale, shift = net.normal(6, 6, 3, 3), net.random.uniform(0.5, 1.5, 6), net.random.normal(0, 0.2, 6)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    y = net.save(f"{path}.conv", np.einsum("nchwij,ocij->nohw", windows, filter))
    folded = net.weight(f"{path}.filter", filter * scale[:, None, None, None])
    name = net.add(f"conv({name}, {folded}, {net.weight(f'{path}.bias', shift[None])}, {PADDING})", f"{path}.conv")
    return name, net.save(f"{path}.norm", y * scale[:, None, None] + shift[:, None, None])


def residual():
    net = Network([1, 6, 8, 8])
    name, x = "x", net.arrays["x"]
    for block in range(4):
        inner, y = _conv_and_norm(net, f"{block}.a", name, x)
        inner, y = net.add(f"relu({inner})", f"{block}.act"), net.save(f"{block}.act", np.maximum(y, 0))
        inner, y = _conv_and_norm(net, f"{block}.b", inner, net.save(f"{block}.dropout", y))
        name = net.add(f"relu({net.add(f'add({inner}, {name})', f'{block}.add')})", f"{block}.out")
        x = net.save(f"{block}.out", np.maximum(x + y, 0))
    net.add(f"mean_reduce({name}, axes = [2, 3])", "pool")
    net.save("output_0", x.mean((2, 3), keepdims=True))
    return net


def _linear(net, path, name, x):
    weight = net.normal(16, 16)
    return net.add(f"linear({name}, {net.weight(f'{path}.weight', weight)})", path), net.save(path, x @ weight.T)


def attention():
    """The graph works on rows, [12, 16], where the framework has a sequence first, [6, 2, 16]."""
    net = Network([12, 16])
    name, x = "x", net.arrays["x"]
    for layer in range(3):
        heads, values = [], []
        for part in ("query", "key", "value"):
            projected, y = _linear(net, f"{layer}.{part}", name, x)
            heads.append(net.add(f"reshape({projected}, shape = [2, 6, 16])"))
            values.append(y.reshape(2, 6, 16))
        scores = net.add(f"matmul({heads[0]}, {heads[1]}, transposeB = true)")
        scaled = net.add(f"mul({scores}, 0.25)", f"{layer}.scale")
        mixed = net.add(f"matmul({net.add(f'softmax({scaled}, axes = [2])')}, {heads[2]})")
        powers = np.exp(values[0] @ values[1].transpose(0, 2, 1) / 4)
        y = (powers / powers.sum(2, keepdims=True) @ values[2]).reshape(12, 16)
        inner, y = _linear(net, f"{layer}.out", net.add(f"reshape({mixed}, shape = [12, 16])"), y)
        name = net.add(f"tanh({net.add(f'add({inner}, {name})', f'{layer}.add')})", f"{layer}.act")
        x = net.save(f"{layer}.act", np.tanh(x + y))
    net.arrays |= {key: it.reshape(2, 6, 16).transpose(1, 0, 2) for key, it in net.arrays.items() if key != "x"}
    net.save("output_0", x)
    return net


def _untrained_norm(net, path, name, x):
    centred = net.add(f"sub({name}, {net.add(f'mean_reduce({name}, axes = [1])')})")
    variance = net.add(f"mean_reduce({net.add(f'sqr({centred})')}, axes = [1])")
    spread = net.add(f"sqrt({net.add(f'add({variance}, 1e-5)')})")
    scaled = net.add(f"div({centred}, {spread})", f"{path}.scale")
    name = net.add(f"mul({scaled}, {net.weight(f'{path}.gain', np.ones((1, 16)))})", path)
    return name, net.save(path, (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5))


def normalised():
    """Its normalisations are spelt out and all alike, so each leaves another's result almost as it is."""
    net = Network([12, 16])
    name, x = "x", net.arrays["x"]
    for layer in range(3):
        for part in ("a", "b"):
            inner, y = _linear(net, f"{layer}.{part}.in", *_untrained_norm(net, f"{layer}.{part}.norm", name, x))
            inner, y = _linear(net, f"{layer}.{part}.out", inner, y)
            name, x = net.add(f"add({inner}, {name})", f"{layer}.{part}.add"), x + y
        net.save(f"{layer}", x)
    net.save("output_0", x)
    return net
