"""A small vision transformer in plain PyTorch."""

import torch
from torch import nn


class Net(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, stride=16)
        self.positions = nn.Parameter(torch.zeros(196, width))
        self.block = nn.TransformerEncoderLayer(width, 4, 128, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = self.patches(x).flatten(2).transpose(1, 2)
        return self.block(tokens + self.positions[: tokens.size(1)])
