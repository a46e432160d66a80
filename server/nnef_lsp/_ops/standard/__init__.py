"""The operations of NNEF 1.0.5, a family to each pair of files. Knows nothing of tract's operations."""
