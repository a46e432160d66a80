"""Editor features, as plain functions from an analysis and an offset to plain values.

Knows no LSP, no lines or UTF-16 columns of a client, and writes no file. Everything here works on broken text.
"""
