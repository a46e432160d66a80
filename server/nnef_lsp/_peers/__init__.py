"""Runs a model in the user's own tract or Khronos executor, and finds the statement at which that parts from us."""
