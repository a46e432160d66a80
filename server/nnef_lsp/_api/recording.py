"""`record`: the arrays of one call of a PyTorch module. torch is imported only when it is called."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from nnef_lsp._api import arguments
from nnef_lsp._api.publishing import public

if TYPE_CHECKING:
    from numpy.typing import NDArray


@public
def record(module: Any, /, *inputs: Any, **keyword_inputs: Any) -> dict[str, NDArray[Any]]:
    """Calls a PyTorch module once, and gives its inputs, the results of its submodules and its outputs, in that order.

    Pass them to `assert_agrees` or as `expect` to `Model.run`, or save them with `numpy.savez` for `--expect`.
    The call is made in evaluation mode and without gradients, and the module is left in the mode that it had.

    Args:
        module: A `torch.nn.Module`. Of a part that is TorchScript, nothing is recorded.
        inputs, keyword_inputs: The arguments of the call. Tensors may be inside tuples, lists and dictionaries.

    Returns:
        Copies as NumPy arrays. The inputs are `input_0`, `input_1` and so on, or `input_1=mask` with a keyword or a
        dictionary's key, and the outputs are `output_0` and so on. A submodule's result has its path, such as
        `encoder.gru`. Its second result is `encoder.gru:1`, and the result of its second call is `encoder.gru#2`.
    """
    import torch

    if not isinstance(module, torch.nn.Module):
        raise arguments.wrong_type("module", "a torch.nn.Module", module)
    recording = _Recording()
    for position, (name, tensor) in enumerate(_tensors_in((inputs, _in_declared_order(module, keyword_inputs)))):
        recording.add(f"input_{position}={name}" if name else f"input_{position}", tensor)
    with ExitStack() as undo, torch.no_grad():
        for path, part in module.named_modules():
            undo.callback(setattr, part, "training", part.training)
            if path and not isinstance(part, torch.jit.ScriptModule):
                undo.enter_context(part.register_forward_hook(partial(recording.add_result, path)))
        module.eval()
        outputs = module(*inputs, **keyword_inputs)
    for position, (_, tensor) in enumerate(_tensors_in(outputs)):
        recording.add(f"output_{position}", tensor)
    return recording.arrays


class _Recording:
    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}

    def add(self, name: str, tensor: Any) -> None:
        names = (name if call == 1 else f"{name}#{call}" for call in count(1))
        self.arrays[next(each for each in names if each not in self.arrays)] = _copied(tensor)

    def add_result(self, path: str, _module: object, _inputs: object, result: object) -> None:
        for position, (_, tensor) in enumerate(_tensors_in(result)):
            self.add(f"{path}:{position}" if position else path, tensor)


def _in_declared_order(module: Any, keyword_inputs: dict[str, Any]) -> dict[str, Any]:
    """Exporters order a graph's inputs as the parameters of `forward`, however the call was written."""
    try:
        declared = inspect.signature(module.forward).parameters
    except ValueError:  # TorchScript has no signature.
        return keyword_inputs
    return {name: keyword_inputs[name] for name in declared if name in keyword_inputs} | keyword_inputs


def _tensors_in(value: object, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each tensor, with its key in the innermost dictionary that holds it."""
    import torch

    if isinstance(value, torch.Tensor):
        if not value.is_nested:  # Its rows differ in length, so it is no array.
            yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tensors_in(item, key if isinstance(key, str) else name)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _tensors_in(item, name)


def _copied(tensor: Any) -> NDArray[Any]:
    """A copy, since a later layer may work in place. Complex items become a last axis of two, as in an export."""
    import torch

    tensor = tensor.detach().cpu()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float64):
        tensor = tensor.float()  # NumPy has no bfloat16, and no floats of 8 bits.
    array: NDArray[Any] = tensor.numpy(force=True).copy()
    return array
