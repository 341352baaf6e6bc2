"""The arithmetic that several optimizers share, MindSpore's experimental ones among them."""

from collections.abc import Sequence

from primir import ops
from primir._base.dtype import float32, float64
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import as_tensor
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing.size import require


def checked_gradients(gradients: Sequence[Tensor], parameters: Sequence[Parameter]) -> list[Tensor]:
    """They come back in float32 or wider, since a square or an epsilon would vanish in half precision."""
    if not isinstance(gradients, tuple | list) or not all(isinstance(g, Tensor) for g in gradients):
        raise DTypeError("an optimizer takes a tuple of tensors, the gradients of its parameters")
    if len(gradients) != len(parameters):
        raise ShapeError(f"the optimizer has {len(parameters)} parameters, but gets {len(gradients)} gradients")
    for gradient, parameter in zip(gradients, parameters, strict=True):
        message = f"'{parameter.name}' is {parameter._type_text()}, but its gradient is {gradient._type_text()}"
        require(gradient.ndim == parameter.ndim, message)
        for given, own in zip(gradient.shape, parameter.shape, strict=True):
            require(given == own, message)
    pairs = zip(gradients, parameters, strict=True)
    return [as_tensor(g, float64 if x.dtype is float64 else float32) for g, x in pairs]


def stored(state: Parameter, value: Tensor) -> Tensor:
    """Assigns `value`, and gives it back as it was before it was rounded to the state's dtype."""
    ops.assign(state, value)
    return value


def blend(average: Parameter, value: Tensor, beta: float) -> Tensor:
    return stored(average, as_tensor(average, value.dtype) * beta + value * (1 - beta))


def momentum_direction(
    g: Tensor, accum: Parameter, is_first: Parameter, momentum: Tensor, dampening: float, nesterov: bool
) -> Tensor:
    # The momentum may be a parameter, so whether there is any is known only when the step runs.
    used = (momentum > 0).astype(g.dtype)
    added = g if dampening == 0 else g * (1 - dampening * used * (1 - is_first))
    total = accum * momentum + added
    ops.assign(accum, total * used)
    ops.assign(is_first, is_first * (1 - used))
    return g + total * momentum if nesterov else total


def adadelta_direction(g: Tensor, squares: Parameter, step_squares: Parameter, rho: float, eps: float) -> Tensor:
    direction = ops.sqrt(as_tensor(step_squares, g.dtype) + eps) / ops.sqrt(blend(squares, g * g, rho) + eps) * g
    blend(step_squares, direction * direction, rho)
    return direction
