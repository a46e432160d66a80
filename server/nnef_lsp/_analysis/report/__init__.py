"""Turns findings into the diagnostics that a user reads."""
