"""Gradient descent with momentum."""

from collections.abc import Sequence

from primir import ops
from primir._base import dtype as dtypes
from primir._base.errors import UsageError
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.tensor import Tensor
from primir.nn._settings import at_least_zero
from primir.nn.optim._updates import momentum_direction, stored
from primir.nn.optim.optimizer import Optimizer, Parameters, Rate


class Momentum(Optimizer):
    """`moment = momentum * moment + gradient`, and a step against `moment`. See `Optimizer` for the arguments."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate,
        momentum: float,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.momentum = Parameter(Tensor(at_least_zero("momentum", momentum), dtypes.float32), "momentum")
        self.use_nesterov = use_nesterov
        self.moments = self.parameters.clone("moments", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        rows = zip(self.parameters, self._prepared(gradients), self.moments, self._begin_step(), strict=True)
        for x, g, moment, rate in rows:
            total = stored(moment, moment * self.momentum + g)
            ops.assign_sub(x, (g + total * self.momentum if self.use_nesterov else total) * rate)
        return True


class SGD(Optimizer):
    """Like `Momentum`, but after the first step only `1 - dampening` of the gradient is added."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.momentum = Parameter(Tensor(at_least_zero("momentum", momentum), dtypes.float32), "momentum")
        self.dampening, self.nesterov = at_least_zero("dampening", dampening), nesterov
        if nesterov and (momentum == 0 or dampening != 0):
            raise UsageError("nesterov needs a momentum above 0, and no dampening")
        self.accum = self.parameters.clone("accum", "zeros")
        self.stat = self.parameters.clone("stat", "ones")
        """Ones until the first step with momentum."""

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        rows = zip(self.parameters, self._prepared(gradients), self.accum, self.stat, self._begin_step(), strict=True)
        for x, g, accum, stat, rate in rows:
            ops.assign_sub(x, momentum_direction(g, accum, stat, self.momentum, self.dampening, self.nesterov) * rate)
        return True


class ASGD(Optimizer):
    """Gradient descent with a falling rate, which keeps in `ax` the average of the parameters after step `t0`."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 0.1,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.lambd, self.alpha, self.t0 = lambd, alpha, t0
        self.mu = ParameterTuple(Parameter(1.0, f"mu_{x.name}") for x in self.parameters)
        self.eta = ParameterTuple(Parameter(0.0, f"eta_{x.name}") for x in self.parameters)
        self.ax = self.parameters.clone("ax_", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        gradients, rates = self._prepared(gradients), self._begin_step()
        step = self.global_step.reshape(()).astype(dtypes.float32)
        for x, g, mu, eta, average, rate in zip(
            self.parameters, gradients, self.mu, self.eta, self.ax, rates, strict=True
        ):
            size = ops.where(step == 1, rate, eta)
            new = stored(x, x * (1 - self.lambd * size) - size * g)
            ops.assign(average, ops.where(mu == 1, new, average + (new - average) * mu))
            ops.assign(eta, rate / (1 + self.lambd * rate * step) ** self.alpha)
            ops.assign(mu, 1 / ops.maximum(step - self.t0, 1.0))
        return True
