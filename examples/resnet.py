"""Residual networks of 18 to 152 layers, for images of any size.

primir show 'examples/resnet.py:ResNet(depth=50)' --input 'x=f32[batch,3,H,W]'
"""

from primir import Tensor, nn, ops

BLOCKS_PER_STAGE = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def convolution(channels: int, out_channels: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(channels, out_channels, size, stride, pad_mode="pad", padding=size // 2)


class Block(nn.Cell):
    """Two convolutions, or as a bottleneck three, beside a shortcut."""

    def __init__(self, channels: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.out_channels = 4 * width if bottleneck else width
        self.conv1 = convolution(channels, width, 1) if bottleneck else convolution(channels, width, 3, stride)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = convolution(width, width, 3, stride if bottleneck else 1)
        self.bn2 = nn.BatchNorm2d(width)
        self.bottleneck = bottleneck
        if bottleneck:
            self.conv3 = convolution(width, self.out_channels, 1)
            self.bn3 = nn.BatchNorm2d(self.out_channels)
        self.downsample = None
        if stride != 1 or channels != self.out_channels:
            self.downsample = nn.SequentialCell(
                convolution(channels, self.out_channels, 1, stride), nn.BatchNorm2d(self.out_channels)
            )

    def construct(self, x: Tensor) -> Tensor:
        y = ops.relu(self.bn1(self.conv1(x)))
        y = self.bn2(self.conv2(y))
        if self.bottleneck:
            y = self.bn3(self.conv3(ops.relu(y)))
        return ops.relu(y + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Cell):
    def __init__(self, depth: int = 50, classes: int = 1000) -> None:
        super().__init__()
        self.conv1 = convolution(3, 64, 7, stride=2)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool = nn.MaxPool2d(3, stride=2, pad_mode="pad", padding=1)
        channels, stages = 64, []
        for stage, count in enumerate(BLOCKS_PER_STAGE[depth]):
            blocks = []
            for i in range(count):
                blocks.append(Block(channels, 64 << stage, 2 if stage > 0 and i == 0 else 1, bottleneck=depth >= 50))
                channels = blocks[-1].out_channels
            stages.append(nn.SequentialCell(blocks))
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.fc = nn.Dense(channels, classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.pool(ops.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))
