"""The whole model for drawing: its statements inside their blocks, with edges, costs and faults.

It is the answer to `nnef/blockGraph`, whose fields `protocol.ts` in the extension describes. Whoever draws it
decides which blocks are open, so opening one asks nothing of the server.
"""

from nnef_lsp._insight.block_graph.building import LastRun, block_graph
from nnef_lsp._insight.block_graph.folding import folded_view

__all__ = ["LastRun", "block_graph", "folded_view"]
