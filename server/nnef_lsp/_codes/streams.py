"""What `stream` finds, and `check` too if the setting `stream` names the symbol for time."""

from __future__ import annotations

from nnef_lsp._codes.code import Code

_SIGNAL = "x = external(shape = [1, 4, 100]);  #: [1, 4, S]\n"

NOT_STREAMABLE = Code(
    "not-streamable",
    "error",
    "An output needs this statement, and the statement needs the signal up to its end, so the model cannot give any "
    "answer while the signal is still arriving. The usual causes are a normalisation or a pooling over time, a "
    "backward scan, and attention without a causal mask. Most cures change what the model computes, so it has to be "
    "trained again.",
    _SIGNAL + "y = softmax(x, axes = [2]);",
    command="stream",
)
UNPROVED_STREAM = Code(
    "unproved-stream",
    "information",
    "nnef-lsp cannot tell how far this statement looks ahead in the signal, so it cannot say whether the model "
    "streams. That is a limit of the analysis, and need not be a fault of the model. The commonest cause is an "
    "attention mask that is an input or is stored as a weight.",
    _SIGNAL + "y = multilinear_upsample(x, factor = [2], method = 'aligned');",
    command="stream",
)
