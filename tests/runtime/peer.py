"""Runs numbered model folders in tract or in the Khronos executor: `peer.py tract|khronos FOLDER COUNT`."""

import sys
from pathlib import Path

import numpy as np


def by_tract(folder, inputs):
    import tract

    reader = tract.nnef().with_tract_transformers().with_onnx().with_tract_extra()
    return [tensor.to_numpy() for tensor in reader.load(folder).into_runnable().run(inputs)]


def by_khronos(folder, inputs):
    import nnef

    lowered = ["clamp", "selu", "gelu", "silu", "prelu", "leaky_relu", "moments", "add_n", "rms_pool", "softabs"]
    lowered += ["separable_conv", "separable_deconv", "batch_normalization", "linear_quantize", "softmax"]
    lowered += [
        name
        for name in nnef.StandardOperations
        if name.endswith(("_normalization", "_quantize", "est_upsample", "_downsample"))
    ]
    with nnef.Session(str(folder), lowered=lowered) as session:
        return session(*(array.astype(np.int32) if array.dtype == np.int64 else array for array in inputs))


if __name__ == "__main__":
    for index in range(int(sys.argv[3])):
        folder = Path(sys.argv[2], str(index))
        try:
            outputs = globals()[f"by_{sys.argv[1]}"](folder, list(np.load(folder / "in.npz").values()))
        except Exception as error:
            (folder / "refusal.txt").write_text(str(error))
        else:
            np.savez(folder / "out.npz", *outputs)
