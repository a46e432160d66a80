"""What the statements of a body are read against: the dialect, extensions, fragments, symbols and assumptions."""
