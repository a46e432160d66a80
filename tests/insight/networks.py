"""Small networks, written as each exporter names things."""

from tests.analysis.support import analysed


def standard(lines, result):
    return analysed("\n".join(["x = external(shape = [1, 8, 16, 16]);", *lines, f"y = copy({result});"]))


class Nameless:
    """Writes statements as nnef_tools does: each is named after its operation and a count."""

    def __init__(self):
        self.lines = []
        self.channels = {"x": 8}

    def call(self, operation, *operands, attributes="", channels=None):
        name = f"{operation}{len(self.lines)}"
        self.lines.append(f"{name} = {operation}({', '.join(operands)}{attributes});")
        self.channels[name] = channels or self.channels[operands[0]]
        return name

    def conv(self, operand, channels=8, activation="relu", operation="conv"):
        weight, extents = f"variable{len(self.lines)}", [channels, self.channels[operand]]
        shape = [*(extents if operation == "conv" else extents[::-1]), 1, 1]
        self.lines.append(f"{weight} = variable(shape = {shape}, label = '{weight}');")
        stride = ", stride = [2, 2]" if operation == "deconv" else ""
        result = self.call(operation, operand, weight, attributes=stride, channels=channels)
        return self.call(activation, result) if activation else result

    def pool(self, operand):
        return self.call("max_pool", operand, attributes=", size = [1, 1, 2, 2], stride = [1, 1, 2, 2]")

    def concat(self, *operands):
        channels = sum(self.channels[each] for each in operands)
        return self.call("concat", f"[{', '.join(operands)}]", attributes=", axis = 1", channels=channels)

    def residual(self, operand, *widths):
        inner = operand
        for width in widths:
            inner = self.conv(inner, width)
        return self.call("add", self.conv(inner, self.channels[operand], None), operand)


def weight(identifier, label, shape=(8, 8)):
    return f"{identifier} = variable(shape = {list(shape)}, label = '{label}');"


def decoder(exporter, layers=3):
    """The body of an embedding, some layers of attention and a head, in the spelling of torch_to_nnef or of tract."""

    def name(path, operator):
        if exporter == "tract":
            return "__" + "_".join([*path.replace(".", "_").split(), operator])
        # torch_to_nnef leaves out a list that is only indexed.
        return "__".join([*path.replace("layers.", "_").split(), operator.lower() + "0"])

    def linear(path, operand):
        label = ".".join(path.split()) + (".weight.0" if exporter == "tract" else ".weight")
        identifier, result = label.replace(".", "_"), name(path, "MatMul")
        lines.extend([weight(identifier, label), f"{result} = linear({operand}, {identifier});"])
        return result

    def call(path, operator, text):
        lines.append(f"{name(path, operator)} = {text};")
        return name(path, operator)

    lines = ["x = external(shape = [5, 8]);  #: [S, 8]"]
    state = linear("embed", "x")
    for index in range(layers):
        layer = f"layers.{index}"
        query, key = (linear(f"{layer} self_attn {part}_proj", state) for part in "qk")
        scores = call(f"{layer} self_attn", "MatMul", f"matmul({query}, {key}, transposeB = true)")
        shares = call(f"{layer} self_attn", "Softmax", f"softmax({scores})")
        mixed = call(f"{layer} self_attn", "Einsum", f"matmul({shares}, {key})")
        state = call(layer, "Add", f"add({state}, {linear(f'{layer} fc', mixed)})")
    logits = linear("head", state)
    return "\n".join([*lines, f"y = neg({logits});"])
