"""`record` on real PyTorch modules, and their real exports held against what it gives."""

import numpy as np
import pytest

import nnef_lsp

pytestmark = pytest.mark.xdist_group("pytorch")  # One worker imports torch, not each.


@pytest.fixture
def network(torch):
    nn = torch.nn

    class Listener(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(nn.Conv1d(4, 8, 3, padding=1), nn.BatchNorm1d(8), nn.ReLU(inplace=True))
            self.drop, self.gru = nn.Dropout(0.5), nn.GRU(8, 8, batch_first=True)
            self.mix, self.act, self.head = nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 3)

        def forward(self, sound):
            frames, state = self.gru(self.drop(self.stem(sound)).transpose(1, 2))
            return self.head(self.act(self.mix(self.act(frames)))), state

    return Listener()


def test_it_records_every_result_in_order_and_leaves_the_module_as_it_was(torch, network):
    network.drop.eval()
    arrays = nnef_lsp.record(network, torch.randn(2, 4, 9, requires_grad=True))
    assert " ".join(arrays) == "input_0 stem.0 stem.1 stem.2 stem drop gru gru:1 act mix act#2 head output_0 output_1"
    assert arrays["stem.1"].min() < 0 == arrays["stem.2"].min()
    assert (network.stem[1].training, network.drop.training, network.stem[1].num_batches_tracked) == (True, False, 0)
    assert not any(part._forward_hooks for part in network.modules())


def test_a_call_that_fails_leaves_no_hook(torch, network):
    with pytest.raises(RuntimeError):
        nnef_lsp.record(network, torch.randn(2, 5, 9))
    assert network.training and not any(part._forward_hooks for part in network.modules())
    with pytest.raises(TypeError, match=r"torch\.nn\.Module"):
        nnef_lsp.record(torch.relu, torch.ones(1))


def test_nested_arguments_and_types_that_numpy_lacks(torch):
    class Odd(torch.nn.Module):
        def forward(self, pair, scale, mask):
            pair[0].mul_(scale)
            return {"half": pair[0].bfloat16(), "none": None, "rest": [torch.complex(*pair), mask.to_sparse()]}

    arrays = nnef_lsp.record(Odd(), (torch.ones(1), torch.zeros(1)), 2, mask=torch.tensor([True]))
    assert {key: array.tolist() for key, array in arrays.items()} == {
        "input_0": [1],
        "input_1": [0],
        "input_2=mask": [True],
        "output_0": [2],
        "output_1": [[2, 0]],
        "output_2": [True],
    }


def test_keywords_are_numbered_as_forward_declares_them(torch):
    class Masked(torch.nn.Module):
        def forward(self, batch, scale, mask):
            return batch["sound"] * scale * mask

    one = torch.ones(1)
    arrays = nnef_lsp.record(Masked(), {"sound": one}, mask=one, scale=one)
    assert " ".join(arrays) == "input_0=sound input_1=scale input_2=mask output_0"


def test_an_export_agrees_and_a_planted_fault_is_named(torch, network, export, tmp_path):
    sound = torch.randn(2, 4, 9)
    folder = export(network, sound, input_names=["sound"], output_names=["scores", "state"])
    arrays = nnef_lsp.record(network, sound)
    nnef_lsp.assert_agrees(folder, arrays)
    np.savez(tmp_path / "io.npz", **arrays)
    assert not nnef_lsp.load(folder).run(expect=np.load(tmp_path / "io.npz")).diagnostics

    graph = folder / "graph.nnef"
    start, _, end = graph.read_text().rpartition("= tanh(")
    graph.write_text(f"{start}= sigmoid({end}")
    with pytest.raises(AssertionError, match=rf"departs from `act#2`.*\n.*graph\.nnef:{start.count(chr(10)) + 1}:"):
        nnef_lsp.assert_agrees(folder, arrays)
