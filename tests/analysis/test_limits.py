"""Input made to exhaust us gets the right result or a diagnostic. `benchmarks/limits.py` times these at full size."""

import pytest

from benchmarks.extremes import EXTREMES
from nnef_lsp._analysis import analyse_text


@pytest.mark.parametrize("name", [name for name, extreme in EXTREMES.items() if extreme.is_quick])
def test_an_extreme_input_gets_its_answer(name):
    extreme = EXTREMES[name]
    errors = {each.code.name for each in analyse_text(extreme.text()).diagnostics if each.severity == "error"}
    assert errors == ({extreme.error} if extreme.error else set())
