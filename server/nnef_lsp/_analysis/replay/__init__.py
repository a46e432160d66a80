"""Evaluates a statement again and records each call that it makes. Hover, targets and lowering read that record."""
