"""The standard's formulas for windows and regions as plain loops, one item at a time."""

import math
from itertools import product

import numpy as np


def every(shape):
    return product(*map(range, shape))


def source(index, extent, border):
    """Where a border takes an item from; None for no item."""
    while not 0 <= index < extent:
        if border in ("constant", "ignore"):
            return None
        if border == "replicate" or extent == 1:
            return min(max(index, 0), extent - 1)
        even = border == "reflect-even"
        index = -index - even if index < 0 else 2 * (extent - 1) - index + even
    return index


def item(array, place, border):
    place = tuple(source(index, extent, border) for index, extent in zip(place, array.shape, strict=True))
    if None in place:
        return None if border == "ignore" else 0.0
    return float(array[place])


class Geometry:
    def __init__(self, size, padding, stride, dilation, *, large=None, small=None):
        self.size, self.stride, self.dilation = size, stride or [1] * len(size), dilation or [1] * len(size)
        self.large, self.small, self.before = [], [], []
        for axis, (f, s, d) in enumerate(zip(size, self.stride, self.dilation, strict=True)):
            span = (f - 1) * d + 1
            if large:
                big = large[axis]
            else:
                big = (small[axis] - 1) * s + span - sum(padding[axis]) if padding else small[axis] * s
            total = max((math.ceil(big / s) - 1) * s + span - big, 0)
            p, q = padding[axis] if padding else (math.floor(total / 2), math.ceil(total / 2))
            self.large.append(big)
            self.small.append((p + big + q - span) // s + 1)
            self.before.append(p)

    def _axes(self, place, tap):
        return zip(place, tap, self.stride, self.dilation, self.before, strict=True)

    def down(self, place):
        return [(tap, [i * s + j * d - p for i, j, s, d, p in self._axes(place, tap)]) for tap in every(self.size)]

    def up(self, place):
        for number, tap in enumerate(every(self.size)):
            steps = [divmod(i + p - j * d, s) for i, j, s, d, p in self._axes(place, tap)]
            if not any(rest for _, rest in steps):
                yield number, tap, [index for index, _ in steps]


def conv(input, filter, bias, border, padding, stride, dilation, groups):
    geometry = Geometry(filter.shape[2:], padding, stride, dilation, large=input.shape[2:])
    output = np.zeros([len(input), len(filter), *geometry.small])
    for b, k, *place in every(output.shape):
        first = k // (len(filter) // (groups or input.shape[1])) * filter.shape[1]
        output[b, k, *place] = np.broadcast_to(bias, (1, len(filter)))[0, k] + sum(
            item(input[b, first + c], at, border) * filter[k, c, *tap]
            for tap, at in geometry.down(place)
            for c in range(filter.shape[1])
        )
    return [output]


def deconv(input, filter, bias, border, padding, stride, dilation, output_shape, groups):
    geometry = Geometry(filter.shape[2:], padding, stride, dilation, large=output_shape[2:], small=input.shape[2:])
    groups = groups or input.shape[1]
    output, depth = np.zeros([len(input), filter.shape[1] * groups, *geometry.large]), len(filter) // groups
    for b, k, *place in every(output.shape):
        group, within = divmod(k, filter.shape[1])
        output[b, k, *place] = np.broadcast_to(bias, (1, output.shape[1]))[0, k] + sum(
            item(input[b, c], at, border) * filter[c, within, *tap]
            for _, tap, at in geometry.up(place)
            for c in range(group * depth, (group + 1) * depth)
        )
    return [output]


def pooled(function, input, size, border, padding, stride, dilation):
    geometry = Geometry(size, padding, stride, dilation, large=input.shape)
    output = np.zeros(geometry.small)
    for place in every(output.shape):
        output[place] = function([item(input, at, border) for _, at in geometry.down(place)], place)
    return [output]


def _present(window):
    return [value for value in window if value is not None]


def box(normalize, **window):
    return pooled(lambda values, _: (np.mean if normalize else sum)(_present(values)), **window)


def avg_pool(**window):
    return box(True, **window)


def rms_pool(**window):
    return pooled(lambda values, _: math.sqrt(np.mean(np.square(_present(values)))), **window)


def max_pool(**window):
    return pooled(lambda values, _: max(_present(values)), **window)


def argmax_pool(**window):
    return pooled(lambda values, _: values.index(max(_present(values))), **window)


def max_pool_with_index(**window):
    return max_pool(**window) + argmax_pool(**window)


def sample(index, **window):
    return pooled(lambda values, place: values[index[place]], **window)


def debox(input, size, border, padding, stride, dilation, output_shape, normalize):
    geometry = Geometry(size, padding, stride, dilation, large=output_shape, small=input.shape)
    output = np.zeros(geometry.large)
    for place in every(output.shape):
        output[place] = sum(item(input, at, border) or 0 for _, _, at in geometry.up(place))
    return [output / math.prod(size) if normalize else output]


def desample(input, index, size, border, padding, stride, dilation, output_shape):
    geometry = Geometry(size, padding, stride, dilation, large=output_shape, small=input.shape)
    output = np.zeros(geometry.large)
    for place in every(output.shape):
        output[place] = sum(input[*at] for number, _, at in geometry.up(place) if item(index, at, "ignore") == number)
    return [output]


def pad(input, padding, border, value):
    output = np.zeros([p + extent + q for extent, (p, q) in zip(input.shape, padding, strict=True)])
    for place in every(output.shape):
        at = [index - p for index, (p, _) in zip(place, padding, strict=True)]
        found = item(input, at, "ignore" if border == "constant" else border)
        output[place] = value if found is None else found
    return [output]


def _between(plane, point, border):
    total = 0.0
    for corner in every([2] * len(point)):
        weight = math.prod(at % 1 if up else 1 - at % 1 for at, up in zip(point, corner, strict=True))
        total += weight * item(plane, [math.floor(at) + up for at, up in zip(point, corner, strict=True)], border)
    return total


def _source_point(i, extent, count, method):
    f = count / extent
    if method == "aligned":
        return i / ((count - 1) / (extent - 1)) if count > 1 and extent != 1 else 0.0
    return i / f if method == "asymmetric" else (i - (f - 1) / 2) / f


def multilinear_upsample(input, factor, method, border):
    output = np.zeros([*input.shape[:2], *np.multiply(input.shape[2:], factor)])
    for b, c, *place in every(output.shape):
        point = [_source_point(*axis, method) for axis in zip(place, input.shape[2:], output.shape[2:], strict=True)]
        output[b, c, *place] = _between(input[b, c], point, border)
    return [output]


def roi_resample(input, rois, batch_index, output_size, method):
    output, rank = np.zeros([len(rois), input.shape[1], *output_size]), len(output_size)
    for n, c, *place in every(output.shape):
        corners = rois[n].tolist()
        point = [
            corners[axis] + _source_point(place[axis], corners[rank + axis] - corners[axis], output_size[axis], method)
            for axis in range(rank)
        ]
        output[n, c, *place] = _between(input[batch_index.flat[n], c], point, "replicate")
    return [output]


def _roi_align(pool, input, rois, batch_index, output_size, sampling_rate, resize_method):
    [resized] = roi_resample(input, rois, batch_index, np.multiply(output_size, sampling_rate), resize_method)
    cell = [1, 1, *sampling_rate]
    return pool(input=resized, size=cell, border="constant", padding=[], stride=cell, dilation=[])


def avg_roi_align(**arguments):
    return _roi_align(avg_pool, **arguments)


def max_roi_align(**arguments):
    return _roi_align(max_pool, **arguments)


def _roi_pool(function, input, rois, batch_index, output_size):
    output, rank = np.zeros([len(rois), input.shape[1], *output_size]), len(output_size)
    for n, c, *place in every(output.shape):
        corners = [math.floor(corner + 0.5) for corner in rois[n]]
        cell = []
        for axis, count in enumerate(output_size):
            length = corners[rank + axis] - corners[axis]
            start = corners[axis] + place[axis] * math.floor(length / count)
            cell.append(range(start, start + math.ceil(length / count)))
        output[n, c, *place] = function([item(input[batch_index.flat[n], c], at, "constant") for at in product(*cell)])
    return [output]


def avg_roi_pool(**arguments):
    return _roi_pool(np.mean, **arguments)


def max_roi_pool(**arguments):
    return _roi_pool(max, **arguments)


def _each(function, *arrays):
    rank = max(array.ndim for array in arrays)
    return [np.vectorize(function)(*(array.reshape(array.shape + (1,) * (rank - array.ndim)) for array in arrays))]


def round(x):
    return _each(lambda value: math.floor(float(value) + 0.5), x)


def cast(input):
    return _each(math.floor, input)


def copy_n(x, times):
    return [x for _ in range(times)]


def gather(input, indices, axis):
    output = np.zeros([*input.shape[:axis], *indices.shape, *input.shape[axis + 1 :]])
    for place in every(output.shape):
        end = axis + indices.ndim
        output[place] = input[*place[:axis], indices[place[axis:end]], *place[end:]]
    return [output]


def zero_point_linear_quantize(x, zero_point, scale, bits, signed, symmetric):
    top = 2 ** (bits - 1) - 1 if signed else 2**bits - 1
    bottom = (-top if symmetric else -top - 1) if signed else 0
    return _each(lambda x, z, s: (min(max(math.floor(x / s + 0.5) + z, bottom), top) - z) * s, x, zero_point, scale)


def logarithmic_quantize(x, max, bits):
    def one(value, top):
        m = math.ceil(math.log2(top))
        return math.copysign(2.0 ** math.floor(sorted([m - 2**bits + 1, math.log2(abs(value)), m])[1] + 0.5), value)

    return _each(one, x, max)
