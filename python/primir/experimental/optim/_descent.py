"""Gradient descent, with momentum or with a step size for each element."""

from collections.abc import Sequence

from primir import ops
from primir._base.errors import UsageError
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.experimental.optim.optimizer import Optimizer
from primir.nn.optim._updates import adadelta_direction, blend, momentum_direction, stored
from primir.nn.optim.optimizer import Parameters


class SGD(Optimizer):
    """Gradient descent with momentum. After the first step, only `1 - dampening` of the gradient is added."""

    def __init__(
        self,
        params: Parameters,
        lr: float,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "momentum": momentum,
                "dampening": dampening,
                "weight_decay": weight_decay,
                "nesterov": nesterov,
                "maximize": maximize,
            },
        )
        if nesterov and (momentum == 0 or dampening != 0):
            raise UsageError("nesterov needs a momentum above 0, and no dampening")
        self.accum = self.parameters.clone("accum", "zeros")
        self.stat = self.parameters.clone("stat", "ones")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        for group, x, g, accum, stat in self._rows(gradients, self.accum, self.stat):
            momentum = Tensor(group["momentum"], g.dtype)
            direction = momentum_direction(g, accum, stat, momentum, group["dampening"], group["nesterov"])
            ops.assign_sub(x, direction * group["lr"])
        return True


class Adagrad(Optimizer):
    """Divides by the root of the sum of all squared gradients."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-2,
        lr_decay: float = 0.0,
        weight_decay: float = 0.0,
        initial_accumulator_value: float = 0.0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "lr_decay": lr_decay,
                "weight_decay": weight_decay,
                "initial_accumulator_value": initial_accumulator_value,
                "eps": eps,
                "maximize": maximize,
            },
        )
        self.accum = self.parameters.clone("accum", initial_accumulator_value)
        self.step_t = Parameter(0, "step_t")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        earlier = self._counted(self.step_t) - 1
        for group, x, g, sums in self._rows(gradients, self.accum):
            rate = group["lr"] / (1 + earlier * group["lr_decay"])
            ops.assign_sub(x, g / (ops.sqrt(stored(sums, sums + g * g)) + group["eps"]) * rate)
        return True


class Adadelta(Optimizer):
    """Scales the gradient by the ratio of the recent steps' size to the recent gradients' size."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0.0,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay, "maximize": maximize})
        self.accum = self.parameters.clone("accum", "zeros")
        self.accum_update = self.parameters.clone("accum_update", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        for group, x, g, squares, step_squares in self._rows(gradients, self.accum, self.accum_update):
            ops.assign_sub(x, adadelta_direction(g, squares, step_squares, group["rho"], group["eps"]) * group["lr"])
        return True


class RMSprop(Optimizer):
    """Divides by the root of the recent mean square, or if `centered` of the recent variance."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "alpha": alpha,
                "eps": eps,
                "weight_decay": weight_decay,
                "momentum": momentum,
                "centered": centered,
                "maximize": maximize,
            },
        )
        self.mean_grad = self.parameters.clone("mean_grad", "zeros")
        self.mean_square = self.parameters.clone("mean_square", "zeros")
        self.moment = self.parameters.clone("moment", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        for group, x, g, means, squares, moment in self._rows(gradients, self.mean_grad, self.mean_square, self.moment):
            spread = blend(squares, g * g, group["alpha"])
            if group["centered"]:
                spread = spread - ops.square(blend(means, g, group["alpha"]))
            direction = g / (ops.sqrt(spread) + group["eps"])
            if group["momentum"]:
                direction = stored(moment, moment * group["momentum"] + direction)
            ops.assign_sub(x, direction * group["lr"])
        return True
