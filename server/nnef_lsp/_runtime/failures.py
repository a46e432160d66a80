"""Says why a step failed in the graph's own terms, and never in NumPy's."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._codes.run import FAILED_OPERATION
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._runtime.elements import Array, dtype_name
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._runtime.kernels import KernelError

_MOST_ARGUMENTS = 5
_MOST_ITEMS = 8


def failure_of(step: Step, values: Mapping[TensorRef, Array], error: Exception) -> RunFault:
    """Any error but a `KernelError` is NumPy's: a kernel does not repeat the checks that the analysis has made."""
    if isinstance(error, KernelError):
        shapes = ", ".join(str(list(values[ref].shape)) for ref in step.operands[:_MOST_ARGUMENTS])
        message = f"`{step.operation}` failed{f' on {shapes}' if shapes else ''}: {error}"
        return RunFault(FAILED_OPERATION, step.statement, message)
    has_data = [name for name, value in step.arguments.items() if any(tensors_in([value], TensorRef))]
    lists = [name for name, value in step.arguments.items() if isinstance(value, tuple) and value]
    names = list(dict.fromkeys([*has_data, *lists]))[:_MOST_ARGUMENTS]
    given = ", ".join(f"{name} = {_shown(step.arguments[name], values)}" for name in names)
    message = f"`{step.operation}` cannot be applied to {given or 'its arguments'}"
    advice = "`check` cannot see a shape or a value that comes from the data"
    is_foreseeable = all(values[ref].shape == ref.inferred.shape for ref in step.operands)
    return RunFault(FAILED_OPERATION, step.statement, message, "" if is_foreseeable else advice)


def _shown(value: object, values: Mapping[TensorRef, Array]) -> str:
    if isinstance(value, tuple):
        items = [_shown(item, values) for item in value[:_MOST_ITEMS]] + ["..."] * (len(value) > _MOST_ITEMS)
        return f"[{', '.join(items)}]"
    if not isinstance(value, TensorRef):
        return repr(value)
    array = values[value]
    if array.dtype.kind in "iu" and array.ndim <= 1 and array.size <= _MOST_ITEMS:  # These may be extents.
        return str(array.tolist())
    return f"a {list(array.shape)} tensor of `{dtype_name(array.dtype)}`"
