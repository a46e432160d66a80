"""A step's attributes and axis map, with the conventions of its dialect settled."""

from nnef_lsp._dims import evaluate
from nnef_lsp._ir.attributes import axis_map_of, settled
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.axes.links import Sliding
from nnef_lsp._ops.effect import Place
from tests.analysis.support import analysed

CONVOLUTION = """x = external(shape = [1, 4, 8]);  #: [1, 4, L]
w = variable(shape = [4, 1, 5], label = 'w');
y = conv(x, w, stride = [2], groups = 0);"""


def test_automatic_padding_and_groups_are_settled_and_the_operands_stay():
    lowered = lower(analysed(CONVOLUTION))
    step = lowered.steps[-1]
    arguments = settled(step, lowered.facts)
    assert (step.arguments["padding"], arguments["groups"], arguments["dilation"]) == ((), 4, (1,))
    [padding] = arguments["padding"]
    assert [[evaluate(amount, {"L": length}) for amount in padding] for length in (8, 9)] == [[1, 2], [2, 2]]
    assert (arguments["input"], arguments["filter"], arguments["bias"]) == (*step.operands, 0.0)


def test_the_bounds_of_a_slice_come_into_range():
    lowered = lower(analysed("x = external(shape = [10]);\ny = slice(x, axes = [0], begin = [-3], end = [99]);"))
    arguments = settled(lowered.steps[-1], lowered.facts)
    assert (arguments["begin"], arguments["end"], arguments["stride"]) == ((7,), (10,), (1,))


def test_a_convolution_reads_a_window_of_its_input():
    lowered = lower(analysed(CONVOLUTION, sizes={"L": 8}))
    along_time = axis_map_of(lowered.steps[-1], lowered.facts)[Place("input")][2]
    assert (along_time.result_axis, along_time.reach) == (2, Sliding(size=5, stride=2, offset=-1))


def test_an_opaque_step_has_no_axis_map():
    lowered = lower(analysed("x = external(shape = [2, 3]);\ny = matmul(x, x);"))
    assert axis_map_of(lowered.steps[-1], lowered.facts) is None
