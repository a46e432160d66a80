"""`assert_agrees`: a test's one line that holds an export against recorded arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from nnef_lsp._api import arguments
from nnef_lsp._api.errors import file_errors_converted
from nnef_lsp._api.model import Model, load
from nnef_lsp._api.publishing import public

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@public
def assert_agrees(
    model: Model | str | os.PathLike[str], arrays: Mapping[str, ArrayLike], *, rtol: float = 1e-4, atol: float = 1e-4
) -> None:
    """Runs a model on the inputs among some arrays, and asserts that each of its outputs agrees with one of the others.

    Args:
        model: A `Model`, or a path for `load`.
        arrays: What `record` gives, or any inputs and results by name, such as those of `numpy.load`.
        rtol, atol: An item agrees if it is within `atol + rtol * abs(expected)`.

    Raises:
        AssertionError: The model has an error, a tensor departs, an output is compared with nothing, or an input or a
            weight has no data. The message is the report of `nnef-lsp run --expect`, which names the statement.
        NnefError: As for `load` and `Model.run`.
    """
    from nnef_lsp._api.running import Tolerance, disagreement

    __tracebackhide__ = True  # pytest then shows the caller's line as the one that failed.
    tolerance = Tolerance(arguments.checked_tolerance("rtol", rtol), arguments.checked_tolerance("atol", atol))
    expected = arguments.checked_mapping("arrays", arrays)
    loaded = model if isinstance(model, Model) else load(model)
    with file_errors_converted():
        report = disagreement(loaded._runnable, expected, tolerance)
    if report:
        raise AssertionError(f"`{loaded.path}` is not shown to agree with the arrays.\n\n{report}")
