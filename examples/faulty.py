"""A model with a planted fault: the second block halves the image, but its shortcut does not.

primir check examples/faulty.py:Net --input 'x=f32[batch,3,32,32]'
"""

from primir import Tensor, nn, ops


class Block(nn.Cell):
    def __init__(self, channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, out_channels, 3, stride)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3)
        self.shortcut = nn.Conv2d(channels, out_channels, 1)

    def construct(self, x: Tensor) -> Tensor:
        y = ops.relu(self.conv1(x))
        y = self.conv2(y)
        return ops.relu(y + self.shortcut(x))


class Net(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.SequentialCell(Block(3, 16, stride=1), Block(16, 32, stride=2))
        self.fc = nn.Dense(32, 10)

    def construct(self, x: Tensor) -> Tensor:
        return self.fc(self.blocks(x).mean((2, 3)))
