"""The checks that need no values: names, arguments, types and headers."""
