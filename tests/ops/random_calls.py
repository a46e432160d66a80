"""Seeded calls of every operation whose shapes can go wrong: most of them valid, and many just not."""

from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Group


class Calls:
    """Each method gives an operation's name and its arguments. `varying` are the extents to mix in with numbers."""

    def __init__(self, random, varying=()):
        self.random = random
        self.varying = list(varying)

    def any(self):
        return self.random.choice([getattr(self, name) for name in dir(self) if name.startswith("call_")])()

    def extent(self):
        return self.random.choice(self.varying + self.varying + [1, 2, 3, 4, 6, 8])

    def shape(self, least=0, most=4):
        return tuple(self.extent() for _ in range(self.random.randint(least, most)))

    def near(self, shape):
        return tuple(self.extent() if self.random.random() < 0.15 else extent for extent in shape)

    def numbers(self, count, low, high):
        return tuple(self.random.randint(low, high) for _ in range(count))

    def window(self, count):
        padding = tuple(Group(self.numbers(2, -1, 2)) for _ in range(count))
        given = {"padding": padding, "stride": self.numbers(count, 1, 3), "dilation": self.numbers(count, 1, 2)}
        return {name: items for name, items in given.items() if self.random.random() < 0.6}

    def axes(self, rank):
        return tuple(self.random.sample(range(rank), self.random.randint(0, rank)))

    def call_broadcast(self):
        shape = self.shape()
        other = tuple(self.random.choice([1, extent]) for extent in self.near(shape))[: self.random.randint(0, 4)]
        x, y = self.random.sample([shape, other], 2)
        return "add", {"x": scalars(x), "y": scalars(y)}

    def call_conv(self):
        spatial, groups = self.shape(0, 2), self.random.choice([0, 1, 1, 2])
        channels = self.extent()
        weights = (2 * channels, 1) if groups == 0 else (2 * self.extent(), channels)
        return "conv", {
            "input": scalars((self.extent(), channels * (groups or 1), *spatial)),
            "filter": scalars(self.near(weights) + self.numbers(len(spatial), 1, 4)),
            "bias": scalars(self.random.choice([(), (1, *self.near(weights[:1]))])),
            "groups": groups,
            **self.window(len(spatial)),
        }

    def call_deconv(self):
        spatial, groups = self.shape(0, 2), self.random.choice([0, 1, 1, 2])
        batch, channels, outputs = self.shape(3, 3)
        arguments = {
            "input": scalars((batch, channels, *spatial)),
            "filter": scalars((*self.near([channels]), outputs, *self.numbers(len(spatial), 1, 4))),
            "groups": groups,
            **self.window(len(spatial)),
        }
        if groups and self.random.random() < 0.4:
            steps = arguments.get("stride", (1, 1))
            grown = [extent * step + self.random.randint(0, 1) for extent, step in zip(spatial, steps, strict=False)]
            arguments["output_shape"] = (*self.near([batch, outputs * groups]), *grown)
        return "deconv", arguments

    def call_separable(self):
        spatial, (channels, outputs) = self.shape(1, 2), self.shape(2, 2)
        name = self.random.choice(["separable_conv", "separable_deconv"])
        planes, point = (
            (2 * channels, (outputs, 2 * channels)) if name == "separable_conv" else (outputs, (channels, outputs))
        )
        return name, {
            "input": scalars((2, channels, *spatial)),
            "plane_filter": scalars((planes, 1, *self.numbers(len(spatial), 1, 3))),
            "point_filter": scalars(self.near(point) + (1,) * len(spatial)),
            **self.window(len(spatial)),
        }

    def call_pool(self):
        shape = self.shape(1, 3)
        name = self.random.choice(["box", "debox", "max_pool", "argmax_pool"])
        return name, {"input": scalars(shape), "size": self.numbers(len(shape), 1, 3), **self.window(len(shape))}

    def call_resample(self):
        shape = self.shape(2, 4)
        name = self.random.choice(["area_downsample", "nearest_downsample", "nearest_upsample", "multilinear_upsample"])
        return name, {
            "input": scalars(shape),
            "factor": tuple(self.random.choice([1, 2, self.extent()]) for _ in shape[2:]),
        }

    def call_reduce(self):
        shape = self.shape()
        return self.random.choice(["sum_reduce", "moments"]), {"input": scalars(shape), "axes": self.axes(len(shape))}

    def call_matmul(self):
        batch, (rows, inner, columns) = self.shape(0, 2), self.shape(3, 3)
        flips = [self.random.random() < 0.5 for _ in "AB"]
        left, right = (rows, inner)[:: -1 if flips[0] else 1], (inner, columns)[:: -1 if flips[1] else 1]
        return "matmul", {
            "A": scalars(batch + left),
            "B": scalars(self.near(batch + right)),
            "transposeA": flips[0],
            "transposeB": flips[1],
        }

    def call_reshape(self):
        shape = self.shape()
        start = self.random.choice([0, self.random.randint(0, len(shape))])
        count = self.random.choice([-1, self.random.randint(0, len(shape) - start)])
        part = shape[start:] if count == -1 else shape[start : start + count]
        target = list(self.near(self.random.sample(part, len(part))))
        if len(target) > 1 and self.random.random() < 0.5:
            target[-2:] = [target[-2] * target[-1]]
        for special in (0, -1):
            if target and self.random.random() < 0.5:
                target[self.random.randrange(len(target))] = special
        return "reshape", {"input": scalars(shape), "shape": tuple(target), "axis_start": start, "axis_count": count}

    def call_squeeze(self):
        shape = tuple(self.random.choice([1, extent]) for extent in self.shape())
        return "squeeze", {"input": scalars(shape), "axes": self.axes(len(shape))}

    def call_rearrange(self):
        shape = self.shape()
        if self.random.random() < 0.5:
            return "unsqueeze", {"input": scalars(shape), "axes": tuple(sorted(self.axes(len(shape) + 2)))}
        count = self.random.randint(0, len(shape))
        return "transpose", {"input": scalars(shape), "axes": tuple(self.random.sample(range(count), count))}

    def call_join(self):
        shape = self.shape(1, 3)
        values = tuple(scalars(self.near(shape)) for _ in range(self.random.randint(1, 3)))
        return self.random.choice(["concat", "stack"]), {"values": values, "axis": self.random.randint(0, len(shape))}

    def call_split(self):
        shape = self.shape(1, 3)
        ratios = self.numbers(self.random.randint(1, 3), 1, 2)
        return "split", {"value": scalars(shape), "axis": self.random.randrange(len(shape)), "ratios": ratios}

    def call_slice(self):
        bounds = [*range(-5, 6), 2**31 - 1, 1 - 2**31, *self.varying]
        return "slice", {
            "input": scalars((self.extent(),)),
            "axes": (0,),
            "begin": (self.random.choice(bounds),),
            "end": (self.random.choice(bounds),),
            "stride": self.random.choice([(), (1,), (2,), (3,), (-1,), (-2,)]),
        }

    def call_extend(self):
        shape = self.shape(1, 3)
        if self.random.random() < 0.5:
            return "tile", {"input": scalars(shape), "repeats": self.near((2,) * len(shape))}
        return "pad", {"input": scalars(shape), "padding": tuple(Group(self.numbers(2, -2, 2)) for _ in shape)}

    def call_gather(self):
        shape = self.shape(1, 3)
        indices = Tensor("integer", self.shape(0, 2))
        return "gather", {"input": scalars(shape), "indices": indices, "axis": self.random.randrange(len(shape))}

    def call_roi(self):
        count = self.extent()
        return "max_roi_pool", {
            "input": scalars(self.shape(4, 4)),
            "rois": scalars(self.near((count, 4))),
            "batch_index": Tensor("integer", self.near([count])),
            "output_size": self.shape(2, 2),
        }


def scalars(shape):
    return Tensor("scalar", tuple(shape))
