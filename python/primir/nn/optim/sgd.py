"""Gradient descent with momentum."""

from collections.abc import Sequence

from primir import ops
from primir._base import dtype as dtypes
from primir._base.errors import UsageError
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn.optim.optimizer import Optimizer, Parameters, Rate, at_least_zero, is_zero, like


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
        gradients = self.scale_grad(self.gradients_centralization(self.decay_weight(self._checked(gradients))))
        for x, g, moment, rate in zip(self.parameters, gradients, self.moments, self._begin_step(), strict=True):
            momentum = like(self.momentum, x)
            ops.assign(moment, moment * momentum + g)
            ops.assign_sub(x, (g + moment * momentum if self.use_nesterov else moment) * rate)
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
        gradients = self.scale_grad(self.gradients_centralization(self._checked(gradients)))
        decays, has_momentum = self._at_this_step(self._decays), self.momentum > 0
        rows = zip(self.parameters, gradients, self.accum, self.stat, decays, self._begin_step(), strict=True)
        for x, gradient, accum, stat, decay, rate in rows:
            g = gradient if is_zero(decay) else gradient + like(decay, x) * x
            # The momentum is a parameter, so whether there is any is known only when the step runs.
            momentum, used = like(self.momentum, x), like(has_momentum, x)
            added = g if self.dampening == 0 else g * (1 - self.dampening * used * (1 - stat))
            total = accum * momentum + added
            ops.assign_sub(x, (g + total * momentum if self.nesterov else total) * rate)
            ops.assign(accum, total * used)
            ops.assign(stat, stat * (1 - used))
        return True
