import random

from tests.container.fuzz import try_archive, try_tensor


def test_mutated_tensor_files_are_read_or_refused(tmp_path):
    assert {try_tensor(random.Random(seed), tmp_path) for seed in range(600)} == {"read", "refused"}


def test_mutated_archives_are_read_or_refused(tmp_path):
    outcomes = {try_archive(random.Random(seed), tmp_path) for seed in range(300)}
    assert outcomes == {"read", "refused", "with problems"}
