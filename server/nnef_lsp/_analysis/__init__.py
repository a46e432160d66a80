"""Names, types, values, shapes and diagnostics, as one immutable result. Knows no editor and no terminal."""
