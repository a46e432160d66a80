"""The one list of what tract refuses or misreads in a model's text and files, whichever dialect the model has.

`spelling`, `syntax`, `quant` and `files` each find a `TractGap`. In tract's own dialect, `findings` reports the gaps
as a part of every analysis. In a standard file, `_targets` reports them for `--target tract`.
"""
