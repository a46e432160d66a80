"""Codes for the arguments and shapes of operations."""

from __future__ import annotations

from nnef_lsp._codes.code import Code

SHAPE_MISMATCH = Code(
    "shape-mismatch",
    "error",
    "Two extents that the operation needs to be equal are not. The cause is often some statements earlier, where one "
    "of them was last changed. Broadcasting lines shapes up at their first axis, unlike NumPy, so a vector with one "
    "value per channel needs the shape `[1, C]`. A symbolic extent broadcasts only where it is proved to be 1.",
    "x = external(shape = [2, 3]);\nbias = variable(shape = [3], label = 'bias');\ny = add(x, bias);",
)
RANK_MISMATCH = Code(
    "rank-mismatch",
    "error",
    "A tensor has too many or too few axes for the operation, or an array does not have an item for each axis that it "
    "describes. The arrays of `conv` and `deconv` cover the spatial axes only; those of pooling cover every axis. "
    "Axes of extent 1 count too: `unsqueeze` adds them and `squeeze` removes them.",
    "x = external(shape = [1, 4, 8, 8]);\ny = max_pool(x, size = [2, 2]);",
)
INVALID_ARGUMENT = Code(
    "invalid-argument",
    "error",
    "An attribute has the right type, but a value that the operation does not allow, such as a stride of 0 or a border "
    "mode that does not exist. The message says what is allowed.",
    "x = external(shape = [3, 8]);\ny = pad(x, padding = [(0, 0), (1, 1)], border = 'wrap');",
)
INVALID_AXIS = Code(
    "invalid-axis",
    "error",
    "An axis is negative, is not below the rank, or is listed twice. Axes count from 0, and never from the end as they "
    "do in Python: the last axis of a tensor of rank 3 is 2, not -1.",
    "x = external(shape = [2, 3, 4]);\ny = softmax(x, axes = [-1]);",
)
INVALID_LABEL = Code(
    "invalid-label",
    "error",
    "The label of a variable names its tensor file, so it cannot be empty, and may hold only ASCII letters, digits and "
    "the characters `_ - . / \\`. Rename the file together with the label.",
    "x = external(shape = [2, 3]);\nw = variable(shape = [2, 3], label = 'dense/kernel:0');\ny = mul(x, w);",
)
INVALID_SLICE = Code(
    "invalid-slice",
    "error",
    "A slice runs the wrong way for its stride, or starts before the first item. A negative bound counts from the end "
    "of the axis, and `end` is not included. To go backwards, give a negative stride and a `begin` after `end`.",
    "x = external(shape = [4, 10]);\ny = slice(x, axes = [1], begin = [6], end = [-7]);",
)
INDIVISIBLE_EXTENT = Code(
    "indivisible-extent",
    "error",
    "The operation cuts an axis into equal parts, and its extent leaves a remainder. This concerns the groups of a "
    "convolution, the factor of a down-sampling, and the ratios of `split`, which are shares and not sizes.",
    "x = external(shape = [1, 3, 9, 8]);\ny = area_downsample(x, factor = [2, 2]);",
)
EXTENT_TOO_SMALL = Code(
    "extent-too-small",
    "error",
    "An axis is too short for the operation: the window, with its dilation, is longer than the padded input, or "
    "cropping removes more than there is. Use a larger input or more padding. `padding = []` always pads enough.",
    "x = external(shape = [1, 3, 2]);\nw = variable(shape = [4, 3, 3], label = 'w');\n"
    "y = conv(x, w, padding = [(0, 0)]);",
)
RESHAPE_COUNT = Code(
    "reshape-count",
    "error",
    "The new shape of a `reshape` holds a different number of items than the old one. Exporters often write the sizes "
    "that they traced the model with. To follow the input instead, write 0 to copy an extent, or -1 to have one worked "
    "out.",
    "x = external(shape = [2, 3, 4]);\ny = reshape(x, shape = [1, 12]);",
)
RESHAPE_REMAINDER = Code(
    "reshape-remainder",
    "error",
    "The -1 in a `reshape` stands for the number of items divided by the product of the other extents, and that "
    "division does not come out even.",
    "x = external(shape = [2, 3, 4]);\ny = reshape(x, shape = [5, -1]);",
)
RESHAPE_AMBIGUOUS = Code(
    "reshape-ambiguous",
    "error",
    "A `reshape` can work out one extent only, so its shape may hold -1 once. Write the others as numbers, or as 0 to "
    "copy the input's extent at the same position.",
    "x = external(shape = [2, 3, 4]);\ny = reshape(x, shape = [-1, 2, -1]);",
)
VECTOR_ON_BATCH_AXIS = Code(
    "vector-on-batch-axis",
    "warning",
    "Broadcasting lines shapes up at their first axis, so a bias or a statistic of shape `[C]` meets the batch and not "
    "the channels. With a batch of 1 that is valid, but the result has a batch of `C`. Give it the shape `[1, C]`.",
    "x = external(shape = [1, 6]);\nw = variable(shape = [4, 6], label = 'w');\n"
    "b = variable(shape = [4], label = 'b');\ny = linear(x, w, b);",
)
DEPRECATED = Code(
    "deprecated",
    "hint",
    "The standard still allows this form, but marks it for removal. The message names what replaces it.",
    "x = external(shape = [4, 10]);\ny = slice(x, axes = [1], begin = [3], end = [0]);",
)
UNCLEAR_STANDARD = Code(
    "unclear-standard",
    "warning",
    "The standard does not settle what this means, or its readers disagree, so the model may load in one runtime and "
    "fail or compute something else in another. The message says which reading is used here.",
    "x = external(shape = [6]);\ny = reshape(x, shape = [6, 0]);",
)
NONSTANDARD_OPERATION = Code(
    "nonstandard-operation",
    "warning",
    "The Khronos tools know this operation, but NNEF 1.0.5 does not define it, so other readers may refuse the model. "
    "Write it with standard operations, or define it as a fragment under a name of your own.",
    "x = external(shape = [2, 3]);\ny = softabs(x, epsilon = 0.01);",
)
