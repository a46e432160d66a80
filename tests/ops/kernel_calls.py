"""Random valid calls with real arrays, as the kernels take them and as the rules do."""

import numpy as np

from nnef_lsp._dims import Facts
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Group
from tests.runtime.cases import Draw, case
from tests.runtime.standard_cases import for_formulas, for_khronos, layout
from tests.runtime.tract_cases import for_tract

FACTS = Facts()


def _more_standard(draw):
    """Conventions and windows that the executor's own cases seldom reach."""
    yield from layout(draw)
    x = draw.floats([2, 1, 6, 4])
    for shape in ([2, 6, 4], [12, 1, 2, 2], [0, 3, 2, -1], [4, 3, 4], [8, 6], [1, 2, 24, 1]):
        yield case("reshape", input=x, shape=shape, axis_start=0, axis_count=-1)
    row, step = draw.floats([2, 7]), draw.one(1, 2, 3)
    first, last = sorted(draw.ints(2, 0, 6))
    yield case("slice", input=row, axes=[1], begin=[first - 7], end=[last - 7], stride=[step])
    yield case("slice", input=row, axes=[1], begin=[last], end=[draw.one(first - 8, -99)], stride=[-step])
    yield case("select", condition=row[:, :1] > 0, true_value=row, false_value=row[:1] + 1)
    yield case("update", variable=row, value=row + 1)
    signal, stride = draw.floats([1, 2, 4]), [draw.int(1, 4)]
    window = {"border": "constant", "padding": [], "stride": stride, "dilation": []}
    filter = draw.floats([2, 2, draw.int(1, 3)])
    yield case("deconv", input=signal, filter=filter, bias=0.0, **window, output_shape=[], groups=draw.one(0, 1))


def _more_tract(draw):
    signal, times = draw.floats([1, 2, 5]), draw.int(2, 4)
    for interpolator in ("nearest", "linear", "cubic"):
        how = {
            "coord_transformer": draw.one("half_pixel", "asymmetric"),
            "interpolator": interpolator,
            "nearest_mode": draw.one("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        }
        yield case("tract_core_resize", _fixed=("scales",), input=signal, scales=np.float32([1, 1, times]), **how)
        yield case("tract_core_resize", _fixed=("sizes",), input=signal, sizes=np.array([1, 2, 5 * times]), **how)
    window = {"bias": 0.0, "border": "constant", "padding": [], "stride": [draw.int(1, 3)], "dilation": []}
    depthwise = {"input": signal, "filter": draw.floats([2, 1, draw.int(1, 4)]), **window}
    yield case("conv", **depthwise, groups=0)
    yield case("deconv", **depthwise, output_shape=draw.one([], [1, 2, 3], [5 * window["stride"][0] - 1]), groups=0)
    yield case("tract_core_matmul", A=draw.floats([3, 2, 4]), B=draw.floats([2, 5, 4]), axes=[0, 2, 2, 1, 1, 0])
    yield case("tract_core_force_eval", 2, inputs=[signal, signal + 1, signal[0]], slots=[1])
    yield case("tract_onnx_multinomial", input=draw.floats([3, 4]), dtype=6, sample_size=5)
    yield case("tract_core_shape_of", input=signal)
    shapes = {"past_sequence_shape": [1, 2, draw.int(0, 3)], "input_sequence_shape": [1, 2, 5]}
    yield case("tract_transformers_dyn_kv_cache", input=signal, name="k", axis=2, datum_type="f32", **shapes)


def kernel_calls(seed):
    """Pairs of a dialect's name and a call."""
    for dialect, families in (
        ("khronos", (for_formulas, for_khronos, _more_standard)),
        ("tract", (for_tract, _more_tract)),
    ):
        for family in families:
            for call in family(Draw(seed)):
                # The cases call the first parameter `input` where the kernel takes it by position.
                declared = [parameter.name for parameter in lookup(call.operation, dialect).signature.parameters]
                named = {name if name in declared else declared[0]: value for name, value in call.arguments.items()}
                yield dialect, call._replace(arguments=named)


def _for_rule(value, declared, is_fixed):
    if declared.kind == "tensor":
        array = np.asarray(value)
        is_known = is_fixed or not isinstance(value, np.ndarray)
        return Tensor(None, array.shape, None, tuple(array.ravel().tolist()) if is_known else None)
    if declared.kind == "array":
        return tuple(_for_rule(item, declared.items[0], is_fixed) for item in value)
    if declared.kind == "tuple":
        return Group(_for_rule(item, each, is_fixed) for item, each in zip(value, declared.items, strict=True))
    return bool(value) if declared.kind == "logical" else value


def rule_arguments(operation, call):
    arguments = {}
    for parameter in operation.signature.parameters:
        value = call.arguments.get(parameter.name, parameter.default)
        is_fixed = parameter.name in call.fixed
        arguments[parameter.name] = None if value is None else _for_rule(value, parameter.type, is_fixed)
    return arguments
