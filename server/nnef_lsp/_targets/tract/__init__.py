"""What tract refuses or misreads in a standard file."""

from nnef_lsp._targets.profile import TargetProfile, rejects
from nnef_lsp._targets.tract.calls import in_call, in_custom_call
from nnef_lsp._targets.tract.model import in_files, in_model, in_quant, in_tensor_file
from nnef_lsp._targets.tract.older_releases import in_older_releases
from nnef_lsp._targets.tract.spelling import in_assignment, in_declaration, in_tokens, in_written_call
from nnef_lsp._targets.tract.submodels import in_submodels

TRACT_PROFILE = TargetProfile(
    "tract",
    rejects("tract 0.21 and 0.23 do not load weights from a `.safetensors` file, though 0.22 does", ("0.21", "0.23")),
    in_call,
    in_tokens,
    in_declaration,
    in_assignment,
    in_tensor_file,
    in_files,
    in_custom_call,
    in_written_call,
    in_model,
    in_quant,
    in_older_releases,
    in_submodels,
)
