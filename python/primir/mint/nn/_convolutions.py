"""Convolutions."""

from collections.abc import Sequence

from primir._base.dtype import Type, float32
from primir._base.errors import ShapeError, UsageError
from primir._tensors.tensor import Tensor
from primir._torchlike.operands import Ints, each_axis
from primir._tracing.size import require
from primir.mint.nn import functional
from primir.nn._checks import bias_or_default, parameter, positive, require_divides, weight_or_default
from primir.nn.cell import Cell
from primir.ops._operands import choice

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose2d"]


class _Convolution(Cell):
    _axes: int
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        dtype: Type | None = None,
    ) -> None:
        super().__init__()
        self.in_channels = positive("in_channels", in_channels)
        self.out_channels = positive("out_channels", out_channels)
        self.groups = positive("groups", groups)
        require_divides("groups", groups, "in_channels", in_channels)
        require_divides("groups", groups, "out_channels", out_channels)
        self.kernel_size = self._positives("kernel_size", kernel_size)
        self.stride, self.dilation = self._positives("stride", stride), self._positives("dilation", dilation)
        if isinstance(padding, str) and padding != "valid" and (padding != "same" or set(self.stride) != {1}):
            raise UsageError(f"padding must be numbers, 'valid', or 'same' with a stride of 1, but is {padding!r}")
        self.padding = padding if isinstance(padding, str) else each_axis("padding", padding, self._axes)
        self.padding_mode = choice("padding_mode", padding_mode, ("zeros", "reflect", "replicate", "circular"))
        self.output_padding = (0,) * self._axes
        whole, grouped = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        shape, dtype = (whole, grouped // groups, *self.kernel_size), dtype or float32
        self.weight = parameter("weight", weight_or_default(None), shape, dtype)
        self.bias = parameter("bias", bias_or_default(None, shape), (out_channels,), dtype) if bias else None

    def _positives(self, name: str, value: Ints) -> tuple[int, ...]:
        return tuple(positive(name, entry) for entry in each_axis(name, value, self._axes))

    def _widths(self) -> list[int]:
        """As `pad` takes them."""
        if isinstance(self.padding, str):
            windows = zip(self.dilation, self.kernel_size, strict=True)
            totals = [rate * (size - 1) if self.padding == "same" else 0 for rate, size in windows]
        else:
            totals = [2 * width for width in self.padding]
        return [width for total in reversed(totals) for width in (total // 2, total - total // 2)]

    def construct(self, input: Tensor) -> Tensor:
        convolve = (functional.conv1d, functional.conv2d, functional.conv3d)[self._axes - 1]
        if self.padding_mode == "zeros":
            return convolve(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)
        padded = functional.pad(input, self._widths(), self.padding_mode)
        return convolve(padded, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)

    def extend_repr(self) -> str:
        names = "in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "groups"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class Conv1d(_Convolution):
    """Convolves sequences. Unlike `nn.Conv1d`, it has a bias and no padding by default."""

    _axes = 1


class Conv2d(_Convolution):
    """Convolves images. Unlike `nn.Conv2d`, it has a bias and no padding by default."""

    _axes = 2


class Conv3d(_Convolution):
    """Convolves volumes. Unlike `nn.Conv3d`, it has a bias and no padding by default."""

    _axes = 3


class ConvTranspose2d(_Convolution):
    """The transpose of `Conv2d`. `output_size` chooses among the sizes that the stride leaves open."""

    _axes = 2
    transposed = True
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        dtype: Type | None = None,
    ) -> None:
        mode, padding = choice("padding_mode", padding_mode, ("zeros",)), each_axis("padding", padding, 2)
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, mode, dtype)
        self.output_padding = each_axis("output_padding", output_padding, 2)

    def _convolved(self, x: Tensor, extra: Ints) -> Tensor:
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return functional.conv_transpose2d(x, self.weight, self.bias, *settings)

    def construct(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        if output_size is None:
            return self._convolved(input, self.output_padding)
        if len(output_size) not in (2, input.ndim):
            raise ShapeError(f"output_size must have 2 or {input.ndim} entries, but is {list(output_size)}")
        # The sizes may be symbolic, and `output_padding` may not, so the largest result is cut.
        largest = self._convolved(input, [step - 1 for step in self.stride])
        height, width = output_size[-2:]
        for size, most, step in zip((height, width), largest.shape[-2:], self.stride, strict=True):
            message = f"an output size must be from {most - step + 1} to {most}, but is {size}"
            require(size > most - step, message)
            require(size <= most, message)
        return largest[..., :height, :width]
