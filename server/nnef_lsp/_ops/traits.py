"""What code outside `_ops` needs to know of an operation. Each rule declares the traits of its operations."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Final, Literal, NamedTuple, TypeAlias

from nnef_lsp._ops.axes.call import AxisMapper
from nnef_lsp._ops.axes.common import itemwise
from nnef_lsp._ops.operand_roles import Roles
from nnef_lsp._ops.promotion import USUAL, Promotion

Family: TypeAlias = Literal[
    "source",  # Reads, counts or draws the items of a new tensor.
    "elementwise",
    "layout",  # Moves, cuts, joins or repeats items, by its attributes alone.
    "indexing",  # Picks or places items by the values of an operand.
    "reduction",  # Reduces `axes`, or divides by the norm over them.
    "normalization",
    "local-normalization",
    "pool",
    "resampling",
    "region",
    "convolution",
    "product",
    "attention",
    "recurrence",
    "signal",
    "state",  # Keeps something from one run for the next.
    "model",  # Is a model of its own.
]

Landmark: TypeAlias = Literal[
    "sum",  # Joins a shortcut to its branch.
    "scaling",  # Applies a gate.
    "softmax",
    "root",  # Is the heart of a norm that is written out.
    "wave",  # Makes a table of positions.
    "upsampling",
]

AttributeForm: TypeAlias = Literal[
    "numbers",  # Plain whole numbers, each written by itself.
    "optional-numbers",  # The same, but anything else counts as if it were left out.
    "extents",  # Whole numbers or formulas, each written by itself.
    "shape",  # Extents, or tensors of extents, which are joined.
    "repeats",  # The same, but they may also be computed while the model runs.
    "first-bounds",  # A tensor with one axis, or an array that makes one.
    "last-bounds",
    "steps",  # Optional numbers, one for each of the bounds.
]

AS_STANDARD: Final = "as-standard"
"""Declares that a dialect's own rule for a standard operation leaves the operation's traits as they are."""


class Traits(NamedTuple):
    """The nature of one operation in one dialect.

    `Traits()` is for what is no shipped operation. A test demands the `family` and the `axes` of all that are.
    """

    family: Family | None = None
    axes: AxisMapper | None = None
    """Makes the axis map of one result. `settling.axis_map` calls it."""

    # Where its results come from.
    is_input: bool = False
    """Its result is an input of the graph."""
    is_variable: bool = False
    """Its result is read from a tensor file."""
    is_resource: bool = False
    """Its result is read from a JSON file of the model."""
    updates_variable: bool = False
    reads_only_shape: bool = False
    """Its result depends on the shape of its operand, and on none of the items."""
    varies: bool = False
    """Its results can differ between runs although its operands do not: it draws random numbers, or keeps a state.
    An operation that has a body leaves this to the operations of the body."""
    has_body: bool = False
    """It runs a fragment or a submodel."""
    shape_depends_on_values: bool = False
    """An extent of its result comes from the values of its operands."""

    # What it does with the items of its operands.
    rearranges: bool = False
    """Its result has the very items of its one operand, each of them once."""
    copies_items: bool = False
    """It picks, joins, repeats or casts the items of its first argument, and computes nothing from them."""
    chooses_items: bool = False
    """Each item of its result is that of one of its operands, and the others have no effect on it."""
    keeps_positive: bool = False
    """Its results are never negative if all its operands are positive."""
    computes_indices: bool = False
    """If its result is used as an index, its operands are made up as 0, which keeps that index in range."""
    commutes: bool = False
    """Its two operands can change places."""
    takes_stored_integers: bool = False
    """It works on the integers of quantised tensors, and not on the real numbers that they stand for."""
    masking: Literal["softmax", "maximum", "sum", "triangle"] | None = None
    """A `softmax` gives no weight to a very low score, or to one that its operand `mask` hides. A `maximum` passes
    over such a score too, and a `sum` over a 0. A `triangle` sets the items on one side of the diagonal `k` to 0."""
    promotion: Promotion = USUAL
    """How operands of different element types come to one."""

    # Its parameters.
    weights: tuple[str, ...] = ()
    """The parameters that hold a layer's filters and bias, which decide the channels of the result."""
    roles: Roles = MappingProxyType({})
    """What its operands must be like if their data is made up."""
    symbol_parameters: tuple[str, ...] = ()
    """The parameters in which a name that is bound nowhere becomes a symbol."""
    finds_symbols: bool = False
    """A symbol in its attributes needs no input to give it a size: it measures that, or can do without."""
    attribute_forms: Mapping[str, AttributeForm] = MappingProxyType({})
    """How tract reads its attributes of whole numbers. The default is `numbers`, or `extents` where a name can become a
    symbol."""
    item_per_result: str | None = None
    """The array parameter that has an item for each tensor of the result, and so may be longer than any rank."""

    # What readers make of it.
    landmark: Landmark | None = None
    """What it tells of the layer around it, in a file that has no names for its layers."""
    hides_length: bool = False
    """It is a primitive that returns an array, whose length the standard does not let a graph ask for."""
    tract_lacks: bool = False
    """It is a standard operation that tract does not have."""

    @property
    def casts(self) -> bool:
        """Whether it only gives its items another element type."""
        return self.copies_items and self.family == "elementwise"


ELEMENTWISE = Traits("elementwise", itemwise)
"""The traits of an operation on each item alone, of which there is no more to say."""
