"""Runs a model in a lower precision beside its run in `f32`, and tells where the error comes in.

`roundings` says what is simulated, `beside` measures it, `search` finds the blocks to keep in `f32`, and `study` puts
those together. `findings` and `text` word the result.
"""
