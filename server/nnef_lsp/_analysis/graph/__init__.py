"""Keeps a graph's body analysed across edits, and checks what spans several statements."""
