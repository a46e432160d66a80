"""What the Khronos tools refuse or misread in a standard file. `tract_files` has what they make of tract's dialect."""

from nnef_lsp._targets.khronos.calls import CALLS
from nnef_lsp._targets.khronos.files import in_files, in_tensor_file
from nnef_lsp._targets.khronos.spelling import in_assignment, in_declaration, in_tokens
from nnef_lsp._targets.profile import TargetProfile, rejects

KHRONOS_PROFILE = TargetProfile(
    "the Khronos parser",
    rejects("the Khronos tools do not load weights from a `.safetensors` file"),
    CALLS.obstacle,
    in_tokens,
    in_declaration,
    in_assignment,
    in_tensor_file,
    in_files,
)
