"""Optimizers that scale each element's step by the size of its recent gradients."""

from collections.abc import Sequence

from primir import ops
from primir._base import dtype as dtypes
from primir._base.errors import UsageError
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn.optim.optimizer import Optimizer, Parameters, Rate, at_least_zero, is_zero, like


def _checked_settings(beta1: float, beta2: float, eps: float) -> tuple[float, float, float]:
    for name, beta in (("beta1", beta1), ("beta2", beta2)):
        if not 0 < at_least_zero(name, beta) < 1:
            raise UsageError(f"{name} must be between 0 and 1, but is {beta}")
    if at_least_zero("eps", eps) == 0:
        raise UsageError("eps must be above 0")
    return beta1, beta2, eps


def _blend(average: Parameter, value: Tensor, beta: float) -> None:
    ops.assign(average, average * beta + value * (1 - beta))


class Adam(Optimizer):
    """Adam, with weight decay added to the gradient. See `Optimizer` for the arguments that it shares.

    Args:
        eps: Added to the root of the second moment before that is corrected for its bias, as in MindSpore.
        use_amsgrad: Divides by the largest second moment so far.
        use_locking, use_lazy, use_offload: They change nothing here.
    """

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        use_locking: bool = False,
        use_nesterov: bool = False,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_amsgrad: bool = False,
        use_lazy: bool = False,
        use_offload: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.beta1, self.beta2, self.eps = _checked_settings(beta1, beta2, eps)
        self.use_nesterov, self.use_amsgrad = use_nesterov, use_amsgrad
        self.beta1_power = Parameter(Tensor(1, dtypes.float32), "beta1_power")
        self.beta2_power = Parameter(Tensor(1, dtypes.float32), "beta2_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")
        self.vhat = self.parameters.clone("vhat", "zeros") if use_amsgrad else self.moment2

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        gradients = self.scale_grad(self.gradients_centralization(self.decay_weight(self._checked(gradients))))
        ops.assign(self.beta1_power, self.beta1_power * self.beta1)
        ops.assign(self.beta2_power, self.beta2_power * self.beta2)
        correction = ops.sqrt(1 - self.beta2_power) / (1 - self.beta1_power)
        rows = zip(self.parameters, gradients, self.moment1, self.moment2, self.vhat, self._begin_step(), strict=True)
        for x, g, mean, square, divisor, rate in rows:
            _blend(mean, g, self.beta1)
            _blend(square, g * g, self.beta2)
            if self.use_amsgrad:
                ops.assign(divisor, ops.maximum(divisor, square))
            ahead = self.use_nesterov and not self.use_amsgrad
            direction = mean * self.beta1 + g * (1 - self.beta1) if ahead else mean
            ops.assign_sub(x, direction / (ops.sqrt(divisor) + self.eps) * (rate * like(correction, x)))
        return True


class AdamWeightDecay(Optimizer):
    """Adam with the decay applied to the parameter itself and, as in MindSpore, no correction of the moments' bias."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.beta1, self.beta2, self.eps = _checked_settings(beta1, beta2, eps)
        self.moments1 = self.parameters.clone("adam_m", "zeros")
        self.moments2 = self.parameters.clone("adam_v", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        decays, gradients = self._at_this_step(self._decays), self._checked(gradients)
        rows = zip(self.parameters, gradients, self.moments1, self.moments2, decays, self._begin_step(), strict=True)
        for x, g, mean, square, decay, rate in rows:
            _blend(mean, g, self.beta1)
            _blend(square, g * g, self.beta2)
            step = mean / (ops.sqrt(square) + self.eps) * rate
            ops.assign(x, (x if is_zero(decay) else x * (1 - rate * like(decay, x))) - step)
        return True
