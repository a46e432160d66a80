"""How long the graph view takes to redraw, in Chromium, after `bash .ci/editors`.

    python -m benchmarks.graph_view [MODEL...]

Without a model it takes two generated ones. The steps are in graph_view.mjs.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import nnef_lsp
from benchmarks.graphs import convolutional, language_model
from nnef_lsp._analysis import analyse_text
from nnef_lsp._insight.block_graph import block_graph


def main() -> None:
    analyses = {Path(path).name: nnef_lsp.load(path)._analysis for path in sys.argv[1:]} or {
        "Language model": analyse_text(language_model(5_000)),
        "20,000 statements": analyse_text(convolutional(20_000)),
    }
    with tempfile.TemporaryDirectory() as folder:
        graphs = {name: block_graph(analysis) for name, analysis in analyses.items()}
        Path(folder, "graphs.json").write_text(json.dumps(graphs))
        subprocess.run(["node", Path(__file__).with_suffix(".mjs"), folder], check=True)


if __name__ == "__main__":
    main()
