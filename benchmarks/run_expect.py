"""What `--expect` adds to a run of ResNet-50, with an array for every layer, and what `--precision f16` adds.

    python -m benchmarks.run_expect [--rounds N]

The arrays are what hooks on each module of PyTorch's ResNet save: three for each convolution, of which the first, from
before its folded normalisation, matches no tensor. Times are the processor time of the whole process, on one thread.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import nnef_lsp
from benchmarks.run_resnet import ResNet, show, timed


def layer_arrays(model, image):
    lines = [line.split() for line in (model / "graph.nnef").read_text().splitlines() if " = " in line]
    calls = {words[0]: words[2].partition("(")[0] for words in lines}
    layers = [name for name, call in calls.items() if call in ("conv", "relu", "max_pool", "mean_reduce")]
    run = nnef_lsp.load(model).run({"image": image}, keep=layers)
    arrays, random = {"input_0": image}, np.random.default_rng(2)
    for number, name in enumerate(layers):
        array = run.kept[name]
        if calls[name] == "conv":
            arrays[f"{number}.unfolded"] = array * np.float32(random.uniform(0.2, 2, (array.shape[1], 1, 1))) + 0.1
        arrays[f"{number}.{calls[name]}"] = array
    return arrays | {"output_0": run.outputs["scores"]}


def with_fault(model, folder):
    """A copy in which the tenth padded convolution is shifted by a pixel, and the line of that."""
    folder.mkdir()
    for weight in model.glob("*.dat"):
        (folder / weight.name).hardlink_to(weight)
    lines = (model / "graph.nnef").read_text().splitlines()
    at = [at for at, line in enumerate(lines) if "[(1, 1), (1, 1)]" in line][9]
    lines[at] = lines[at].replace("[(1, 1), (1, 1)]", "[(0, 2), (0, 2)]")
    (folder / "graph.nnef").write_text("\n".join(lines))
    return at + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        model, faulty, inputs, layers = (Path(scratch, name) for name in ("model", "faulty", "in.npz", "io.npz"))
        model.mkdir()
        ResNet(model).write()
        line = with_fault(model, faulty)
        image = np.random.default_rng(1).standard_normal((1, 3, 224, 224), np.float32)
        np.savez(inputs, image=image)
        np.savez(layers, **layer_arrays(model, image))
        command, rows = ("-m", "nnef_lsp", "run", "--output-format", "json"), []
        for _ in range(rounds + 1):
            plain, _ = timed(scratch, *command, model, "--inputs", inputs)
            sound, _ = timed(scratch, *command, model, "--expect", layers)
            searched, printed = timed(scratch, *command, faulty, "--expect", layers, status=1)
            assert [found["line"] for found in json.loads(printed)["diagnostics"]] == [line]
            half, _ = timed(scratch, *command, model, "--inputs", inputs, "--precision", "f16")
            rows.append((plain, sound, searched, half))
    plain, sound, searched, half = zip(*rows[1:], strict=True)  # The first warms the caches.
    print(f"{f'median of {rounds} rounds':<34}{'--expect':>10} {'plain':>10}   ratio  (range)")
    show("a sound model", sound, plain)
    show("a model with one fault", searched, plain)
    show("--precision f16 instead", half, plain)


if __name__ == "__main__":
    main()
