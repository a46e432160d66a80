"""A model on one screen: its inputs, outputs and accepted sizes, and its blocks with what they cost."""

from nnef_lsp._insight.summary.text import summary_text

__all__ = ["summary_text"]
