"""The script that loads and runs one model in another runtime. Its working folder has the job, and gets the answer.

The user chooses its Python, which may be older than ours and need not have nnef-lsp.
"""

from __future__ import annotations

import sys

# Python puts a script's folder first on the module path, where our modules would hide others.
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]

import faulthandler
import json
import math
import os
import re
import threading
from ctypes import POINTER, byref, c_size_t, c_uint, c_void_p, string_at
from importlib import import_module, metadata
from typing import Any

JOB = "job.json"
ANSWER = "answer.jsonl"
_TRACT_REGISTRIES = ("with_tract_core", "with_tract_transformers", "with_onnx", "with_pulse", "with_tract_extra")
_TYPE_THAT_NUMPY_LACKS = re.compile(r"(^|,)(q[ui]\d+\(.*\)|tdim|string|blob)$", re.IGNORECASE)
"""The end of tract's description of an input, such as `1,4,QU8(Z:0 S:0.5)`, if the package cannot feed it."""
_WITHOUT_KHRONOS_KERNEL = """
    add_n area_downsample avg_roi_align batch_normalization clamp copy_n l1_normalization l2_normalization
    linear_quantize local_contrast_normalization local_mean_normalization local_response_normalization
    local_variance_normalization logarithmic_quantize max_pool_with_index max_roi_align min_max_linear_quantize moments
    nearest_downsample nearest_upsample prelu rms_pool separable_conv separable_deconv softabs
    zero_point_linear_quantize
"""
"""Compound operations that the Khronos executor runs only if it is asked to expand them."""


def array_file(side: str, position: int) -> str:
    return f"{side}{position}.npy"


def _tell(**fields: str) -> None:
    """Each line is on disk before the next stage starts, since the runtime may abort."""
    with open(ANSWER, "a", encoding="ascii") as file:
        print(json.dumps(fields), file=file)


def _in_tract(tract: Any, job: dict[str, Any], inputs: list[Any]) -> list[Any]:
    loader = tract.nnef()
    for registry in _TRACT_REGISTRIES:
        if hasattr(loader, registry):
            loader = getattr(loader, registry)()
    is_older = not hasattr(loader, "load")  # As releases before 0.23 are.
    model = loader.model_for_path(job["model"]) if is_older else loader.load(job["model"])
    facts = [str(model.input_fact(position)) for position in range(model.input_count())]
    axes = _pulse(tract, model, job["pulsing"], is_older) if job["pulsing"] else None
    runnable = (model.into_optimized() if is_older else model).into_runnable()
    # Older packages give a single number an axis.
    if any(map(_TYPE_THAT_NUMPY_LACKS.search, facts)) or (is_older and any(array.ndim == 0 for array in inputs)):
        _tell(unfed="yes")
        return []
    _tell(stage="run")
    if axes is not None:
        return _stream(runnable.spawn_state(), job["pulsing"], inputs, axes, is_older)
    return [_from_tract(output, is_older) for output in runnable.run(inputs)]


def _pulse(tract: Any, model: Any, pulsing: dict[str, Any], is_older: bool) -> list[int]:
    """Makes a stream of the model and tells its delays. Returns the axis of time of each output."""
    if is_older:
        model.declutter()
        model.pulse(pulsing["symbol"], pulsing["pulse"])
    else:
        model.transform(tract.Pulse(pulsing["pulse"], symbol=pulsing["symbol"]))
    delays, axes = (_from_tract(model.property(name), is_older) for name in ("pulse.delay", "pulse.output_axes"))
    _tell(delays=" ".join(map(str, delays)))
    return list(map(int, axes))


def _stream(state: Any, pulsing: dict[str, Any], inputs: list[Any], axes: list[int], is_older: bool) -> list[Any]:
    """Feeds all whole pulses, and joins what comes out."""
    numpy, feeds, pieces = import_module("numpy"), list(zip(inputs, pulsing["axes"], pulsing["frames"])), []  # noqa: B905
    for turn in range(min(array.shape[axis] // count for array, axis, count in feeds if count)):
        chunks = [
            array.take(range(turn * count, (turn + 1) * count), axis) if count else array
            for array, axis, count in feeds
        ]
        pieces.append([_from_tract(output, is_older) for output in state.run(chunks)])
    outputs = ([piece[position] for piece in pieces] for position in range(len(axes)))
    return [None if parts[0] is None else numpy.concatenate(parts, axes[at]) for at, parts in enumerate(outputs)]


def _from_tract(output: Any, is_older: bool) -> Any:
    """None for a type that the package cannot hand over, which is no fault of the model."""
    try:
        return _from_older_tract(output) if is_older else output.to_numpy().copy()
    except Exception:
        return None


def _from_older_tract(output: Any) -> Any:
    """Before 0.23, `to_numpy` reads every type as `f32`, so the library is asked for the type and the bytes."""
    bindings, numpy = import_module("tract.bindings"), import_module("numpy")
    code, rank, extents, data = c_uint(), c_size_t(), POINTER(c_size_t)(), c_void_p()
    bindings.check(bindings.lib.tract_value_as_bytes(output.ptr, *map(byref, (code, rank, extents, data))))
    # The code's two hexadecimal digits are the kind of item and its bytes.
    dtype, shape = numpy.dtype(f"{'buif'[code.value >> 4]}{code.value & 15}"), extents[: rank.value]
    return numpy.frombuffer(string_at(data, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def _in_khronos(nnef: Any, job: dict[str, Any], inputs: list[Any]) -> list[Any]:
    with nnef.Session(job["model"], lowered=[*_WITHOUT_KHRONOS_KERNEL.split(), *job["fragments"]]) as session:
        _tell(stage="run")
        return list(session(*(array.astype("int32") if array.dtype.kind == "i" else array for array in inputs)))


def _end_with_parent() -> None:
    """The parent holds the other end of the standard input, and writes nothing."""
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    with open(JOB, encoding="ascii") as file:
        job = json.load(file)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # That thread cannot run while a runtime holds the interpreter's lock, but this timer can.
    faulthandler.dump_traceback_later(job["seconds"] + 10, exit=True)
    _tell(stage="import")
    try:
        package, numpy = import_module(job["package"]), import_module("numpy")
        entry, run = {"tract": ("nnef", _in_tract), "nnef": ("Session", _in_khronos)}[job["package"]]
        getattr(package, entry)
        inputs = [numpy.load(array_file("in", position)) for position in range(job["inputs"])]
        _tell(stage="load", version=next((each.version for each in metadata.distributions(name=job["package"])), ""))
        outputs = run(package, job, inputs)
    except Exception as error:
        _tell(error=str(error) or type(error).__name__)
        return
    for position, output in enumerate(outputs):
        if output is not None:
            numpy.save(array_file("out", position), output)
    _tell(stage="done")


if __name__ == "__main__":
    main()
    os._exit(0)
