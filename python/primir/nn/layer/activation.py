"""Activations as cells."""

from collections.abc import Callable, Sequence
from typing import overload

from primir import ops
from primir._base.dtype import float32
from primir._base.errors import UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, require_layout
from primir.nn.cell import Cell
from primir.ops._operands import choice

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "FastGelu",
    "HShrink",
    "HSigmoid",
    "HSwish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "ReLU",
    "ReLU6",
    "SeLU",
    "SiLU",
    "Sigmoid",
    "SoftShrink",
    "Softmax",
    "Softmax2d",
    "Softmin",
    "Softsign",
    "Tanh",
    "Tanhshrink",
    "Threshold",
    "get_activation",
]


class _Elementwise(Cell):
    """Its result does not depend on how the elements are arranged."""

    def __init__(self) -> None:
        super().__init__()


class ReLU(_Elementwise):
    """`max(x, 0)`."""

    def __init__(self) -> None:
        super().__init__()
        self.relu = ops.ReLU()

    def construct(self, input: Tensor) -> Tensor:
        return self.relu(input)


class ReLU6(_Elementwise):
    """`x`, clipped to the range from 0 to 6."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu6(x)


class SeLU(_Elementwise):
    """The ELU with the constants that make a network normalise itself."""

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.selu(input_x)


class SiLU(_Elementwise):
    """`x * sigmoid(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.silu(x)


class Sigmoid(_Elementwise):
    """`1 / (1 + exp(-x))`."""

    def __init__(self) -> None:
        super().__init__()
        self.sigmoid = ops.Sigmoid()

    def construct(self, x: Tensor) -> Tensor:
        return self.sigmoid(x)


class LogSigmoid(_Elementwise):
    """`log(sigmoid(x))`."""

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.logsigmoid(input_x)


class HSigmoid(_Elementwise):
    """`relu6(x + 3) / 6`."""

    def construct(self, input: Tensor) -> Tensor:
        return ops.hardsigmoid(input)


class HSwish(_Elementwise):
    """`x * relu6(x + 3) / 6`."""

    def construct(self, input: Tensor) -> Tensor:
        return ops.hardswish(input)


class Tanh(_Elementwise):
    """The hyperbolic tangent."""

    def __init__(self) -> None:
        super().__init__()
        self.tanh = ops.Tanh()

    def construct(self, x: Tensor) -> Tensor:
        return self.tanh(x)


class Tanhshrink(_Elementwise):
    """`x - tanh(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.tanhshrink(x)


class Softsign(_Elementwise):
    """`x / (1 + abs(x))`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.softsign(x)


class Mish(_Elementwise):
    """`x * tanh(softplus(x))`."""

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.mish(input_x)


class FastGelu(_Elementwise):
    """`x * sigmoid(1.702 * x)`, which is close to GELU."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.fast_gelu(x)


class LeakyReLU(_Elementwise):
    """`x` where it is positive, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = alpha

    def construct(self, x: Tensor) -> Tensor:
        return ops.leaky_relu(x, self.alpha)


class ELU(_Elementwise):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = alpha

    def construct(self, x: Tensor) -> Tensor:
        return ops.elu(x, self.alpha)


class CELU(_Elementwise):
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = alpha

    def construct(self, x: Tensor) -> Tensor:
        return ops.celu(x, self.alpha)


class SoftShrink(_Elementwise):
    """Moves `x` towards 0 by `lambd`, and no further than 0."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def construct(self, input: Tensor) -> Tensor:
        return ops.softshrink(input, self.lambd)


class HShrink(_Elementwise):
    """0 where `abs(x)` is at most `lambd`, and `x` elsewhere."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def construct(self, input: Tensor) -> Tensor:
        return ops.hardshrink(input, self.lambd)


class Softmax(Cell):
    """`exp(x)`, scaled to sum to 1 along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis, self.softmax = axis, ops.Softmax(axis)

    def construct(self, input: Tensor) -> Tensor:
        return self.softmax(input)


class Softmin(Cell):
    """The softmax of `-x`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, x: Tensor) -> Tensor:
        return ops.softmin(x, self.axis)


class LogSoftmax(Cell):
    """The logarithm of the softmax."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, x: Tensor) -> Tensor:
        return ops.log_softmax(x, self.axis)


class GLU(Cell):
    """The first half along `axis`, times the sigmoid of the second."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, x: Tensor) -> Tensor:
        return ops.glu(x, self.axis)


class Softmax2d(Cell):
    """The softmax over the channels of an image."""

    def construct(self, x: Tensor) -> Tensor:
        require_layout(x, {4: "batch, channels, height, width", 3: "channels, height, width"})
        return ops.softmax(x, -3)


class GELU(_Elementwise):
    """`x` times the normal distribution function of `x`. The default is the approximation by tanh."""

    def __init__(self, approximate: bool = True) -> None:
        super().__init__()
        if not isinstance(approximate, bool):
            raise UsageError(f"approximate must be True (tanh) or False (erf), but is {approximate!r}")
        self.approximate = "tanh" if approximate else "none"

    def construct(self, x: Tensor) -> Tensor:
        return ops.gelu(x, self.approximate)


class Hardtanh(_Elementwise):
    """`x`, clipped to a range."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__()
        if min_val >= max_val:
            raise UsageError(f"min_val must be below max_val, but they are {min_val} and {max_val}")
        self.min_val, self.max_val = min_val, max_val

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardtanh(x, self.min_val, self.max_val)


class Threshold(_Elementwise):
    """`x` where it is above `threshold`, and `value` elsewhere."""

    def __init__(self, threshold: float, value: float) -> None:
        super().__init__()
        self.threshold, self.value = threshold, value

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.threshold(input_x, self.threshold, self.value)


class PReLU(Cell):
    """A leaky ReLU whose slope `w` is learned: one for each channel on axis 1, or one for all."""

    def __init__(self, channel: int = 1, w: float | Sequence[float] | Tensor = 0.25) -> None:
        super().__init__()
        slopes = Tensor(w, float32) if isinstance(w, Sequence) else w
        self.w = parameter("a", slopes, (positive("channel", channel),), float32)

    def construct(self, x: Tensor) -> Tensor:
        return ops.prelu(x, as_tensor(self.w, x.dtype))


_NAMED: dict[str, Callable[[], Cell]] = {
    "fast_gelu": FastGelu,
    **{kind.__name__.lower(): kind for kind in (ReLU, ReLU6, LeakyReLU, PReLU, ELU, GELU, SiLU, Mish, HSwish)},
    **{kind.__name__.lower(): kind for kind in (Sigmoid, LogSigmoid, HSigmoid, Tanh, Tanhshrink, Hardtanh, Softsign)},
    **{kind.__name__.lower(): kind for kind in (Softmax, Softmax2d, Softmin, LogSoftmax, SoftShrink, HShrink)},
}


@overload
def get_activation(name: str, prim_name: str | None = None) -> Cell: ...
@overload
def get_activation(name: None, prim_name: str | None = None) -> None: ...
def get_activation(name: str | None, prim_name: str | None = None) -> Cell | None:
    """A new cell for a name such as `"relu"`, `"gelu"` or `"hswish"`. `prim_name` says who asks, for the error."""
    subject = f"the activation of {prim_name}" if prim_name else "the activation"
    return None if name is None else _NAMED[choice(subject, name, sorted(_NAMED))]()
