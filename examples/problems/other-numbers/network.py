"""The PyTorch module of which this folder has a faulty export. See docs/guides/other-numbers.md."""

from pathlib import Path

import numpy
import torch


class Residual(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = torch.nn.Linear(width, width)
        self.act = torch.nn.Tanh()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.act(self.mix(x))


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(Residual(8), Residual(8), Residual(8))
        self.head = torch.nn.Linear(8, 3)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.head(self.layers(features))


def trained() -> Network:
    network = Network()
    with numpy.load(Path(__file__).with_name("checkpoint.npz")) as checkpoint:
        network.load_state_dict({name: torch.from_numpy(array) for name, array in checkpoint.items()})
    return network
