"""Evaluates one statement to its values, shapes and demands on symbols, through the fragments that it calls."""
