"""What tract refuses or misreads in a standard file."""

from nnef_lsp._targets.profile import TargetProfile
from nnef_lsp._targets.tract.calls import in_call, in_custom_call
from nnef_lsp._targets.tract.model import in_model
from nnef_lsp._targets.tract.spelling import in_assignment, in_declaration, in_tokens

TRACT_PROFILE = TargetProfile(
    "tract",
    "tract 0.23.9 does not load weights from a `.safetensors` file, though 0.22.4 does",
    in_call,
    in_tokens,
    in_declaration,
    in_assignment,
    in_custom_call,
    in_model,
)
