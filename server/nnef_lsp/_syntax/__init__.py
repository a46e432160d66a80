"""Text to tree, one statement at a time, with recovery; and the formatter. Knows no operation and no dialect."""
