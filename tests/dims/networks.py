"""Random networks as NNEF text, each with a model of its extents in plain integers."""


class DoesNotFit(Exception):
    """Carries the position of the first step that fails."""


class Network:
    """Tensors are `[N, C, H, W]`. A step has a statement and a function from the earlier shapes to its own or None."""

    def __init__(self, rng):
        self.rng = rng
        self.steps = []
        self.variables = []
        tensor = "x"
        for _ in range(rng.randint(1, 3)):
            tensor = self._block(tensor, rng.randint(0, 2))
        self.output = self._head(tensor)

    @property
    def text(self):
        statements = [statement for _, statement, _ in self.steps]
        return "\n".join([*self._opening(), *statements, "}"])

    def _opening(self):
        header = ["version 1.0;", f"graph g(x) -> ({self.output})", "{"]
        return [*header, "x = external(shape = [0, 2, 0, 0]);  #: [N, 2, H, W]", *self.variables]

    def shapes(self, sizes):
        shapes = {"x": (sizes["N"], 2, sizes["H"], sizes["W"])}
        for name, _, shape_of in self.steps:
            shapes[name] = shape_of(shapes)
            if shapes[name] is None or min(shapes[name]) < 1:
                raise DoesNotFit(name)
        return shapes

    def _step(self, call, shape_of):
        name = f"t{len(self.steps)}"
        self.steps.append((name, f"{name} = {call};", shape_of))
        return name

    def _spatial(self, call, tensor, extent_of):
        return self._step(call, lambda s: (*s[tensor][:2], *(extent_of(s[tensor][2 + axis], axis) for axis in (0, 1))))

    def _pairs(self, most):
        return [(self.rng.randint(0, most), self.rng.randint(0, most)) for _ in range(2)]

    def _window(self, tensor, stride):
        size = [self.rng.randint(1, 4) for _ in range(2)]
        padding = self.rng.choice([[], self._pairs(1)])
        if self.rng.random() < 0.5:
            call = f"max_pool({tensor}, size = {[1, 1, *size]}, stride = {[1, 1, *stride]}, "
            call += f"padding = {padding and [(0, 0), (0, 0), *padding]})"
        else:
            weights = f"w{len(self.variables)}"
            self.variables.append(f"{weights} = variable(shape = {[2, 2, *size]}, label = '{weights}');")
            call = f"conv({tensor}, {weights}, stride = {stride}, padding = {padding})"

        def extent_of(extent, axis):
            if not padding:
                return len(range(0, extent, stride[axis]))
            return len(range(0, extent + sum(padding[axis]) - size[axis] + 1, stride[axis]))

        return self._spatial(call, tensor, extent_of)

    def _pad(self, tensor):
        padding = self._pairs(1)
        call = f"pad({tensor}, padding = {[(0, 0), (0, 0), *padding]})"
        return self._spatial(call, tensor, lambda extent, axis: extent + sum(padding[axis]))

    def _block(self, tensor, depth):
        stride = [self.rng.choice([1, 2, 2, 3]) for _ in range(2)]
        if depth == 0:
            return self._window(tensor, stride) if self.rng.random() < 0.7 else self._pad(tensor)
        inner = self._window(tensor, stride)
        if depth > 1:
            inner = self._block(inner, depth - 1)
        inner = self._spatial(f"nearest_upsample({inner}, factor = {stride})", inner, lambda n, axis: n * stride[axis])
        if self.rng.random() < 0.3:
            inner = self._pad(inner)
        joined = self._step(
            f"concat([{tensor}, {inner}], axis = 1)",
            lambda s: (s[inner][0], 4, *s[inner][2:]) if s[tensor][2:] == s[inner][2:] else None,
        )
        call = f"slice({joined}, axes = [1], begin = [0], end = [2])"
        return self._step(call, lambda s: (s[joined][0], 2, *s[joined][2:]))

    def _head(self, tensor):
        count = self.rng.choice([2, 3, 4, 6, 8])

        def split_rows(shapes):
            batch, channels, height, width = shapes[tensor]
            return None if height % count else (batch, channels, height // count, count, width)

        def regroup(shapes):
            batch, channels, height, width = shapes[tensor]
            return None if channels * height * width % count else (batch, channels * height * width // count, count)

        def flatten(shapes):
            batch, _, height, width = shapes[tensor]
            return (batch, 2 * count) if height * width == count else None

        return self._step(
            *self.rng.choice(
                [
                    (f"relu({tensor})", lambda shapes: shapes[tensor]),
                    (f"reshape({tensor}, shape = [-1, {count}], axis_start = 2, axis_count = 1)", split_rows),
                    (f"reshape({tensor}, shape = [0, -1, {count}])", regroup),
                    (f"reshape({tensor}, shape = [0, {2 * count}])", flatten),
                ]
            )
        )
