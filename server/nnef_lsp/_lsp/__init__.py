"""The language server: open documents, scheduling, and translation to the protocol. It knows no rule of NNEF."""
