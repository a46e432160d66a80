"""What `--target` warns of: valid text that the other implementation does not take as it is meant."""

from __future__ import annotations

from nnef_lsp._codes.code import Code

TARGET_REJECTS = Code(
    "target-rejects",
    "warning",
    "The text is valid, but the implementation chosen with `--target` cannot load it. Each kind is reported once, with "
    "its other places attached. `nnef-lsp export` with the same target rewrites most of them. It is an error if the "
    "target names a release, as `tract@0.23` does.",
    "x = external(shape = [2]);\ny = add_n([x, x]);",
    command="check --target tract",
)
TARGET_DIFFERS = Code(
    "target-differs",
    "warning",
    "The implementation chosen with `--target` reads this text in another way, so it may load the model and compute "
    "something else. A difference that shows only for rare values, such as the rounding of a half, or only in the "
    "sample executor of the Khronos tools, is `information`. "
    "`nnef-lsp export` with the same target writes text that keeps the meaning.",
    "x = external(shape = [2]);\ny = elu(x, alpha = 0.5);",
    command="check --target tract",
)
NEEDS_NEWER_TRACT = Code(
    "needs-newer-tract",
    "warning",
    "The newest release of tract loads this, but the older ones that the message names do not. If your devices run "
    "none of those, name their release, as in `--target tract@0.23`. It is an error if the target is one of them.",
    "x = external(shape = [2]);\ny = copy(x);",
    command="check --target tract",
)
NOT_EXPORTABLE = Code(
    "not-exportable",
    "error",
    "`nnef-lsp export` knows no way to write this statement so that the target computes the same, and wrote nothing. "
    "Where a symbol is the cause, bind it with `--set`.",
    "x = external(shape = [2]);\nw = variable(shape = [2], label = 'w');\ny = update(w, x);",
    command="export --target tract -o exported",
)
