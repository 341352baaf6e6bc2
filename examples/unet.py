"""A U-Net. Its skip connections fit only images whose sides halve evenly, which the check works out.

primir check examples/unet.py:UNet --input 'x=f32[batch,3,H,W]'
"""

from primir import Tensor, nn, ops


def double_convolution(channels: int, out_channels: int) -> nn.SequentialCell:
    return nn.SequentialCell(
        nn.Conv2d(channels, out_channels, 3),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
        nn.Conv2d(out_channels, out_channels, 3),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
    )


class Up(nn.Cell):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enlarge = nn.Conv2dTranspose(2 * channels, channels, 2, stride=2)
        self.mix = double_convolution(2 * channels, channels)

    def construct(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.mix(ops.concat((skip, self.enlarge(x)), axis=1))


class UNet(nn.Cell):
    def __init__(self, classes: int = 2, width: int = 64, depth: int = 4) -> None:
        super().__init__()
        self.stem = double_convolution(3, width)
        self.pool = nn.MaxPool2d(2, stride=2)
        self.down = nn.CellList([double_convolution(width << i, 2 * width << i) for i in range(depth)])
        self.up = nn.CellList([Up(width << i) for i in reversed(range(depth))])
        self.head = nn.Conv2d(width, classes, 1, has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x, skips = self.stem(x), []
        for down in self.down:
            skips.append(x)
            x = down(self.pool(x))
        for up in self.up:
            x = up(x, skips.pop())
        return self.head(x)
