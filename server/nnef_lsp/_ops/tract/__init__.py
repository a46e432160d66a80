"""tract's own operations, and its reading of the standard ones. Knows no document and no file."""
