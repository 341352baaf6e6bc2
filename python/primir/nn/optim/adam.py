"""Optimizers that scale each element's step by the size of its recent gradients."""

from collections.abc import Sequence

from primir import ops
from primir._base import dtype as dtypes
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn._settings import above_zero, fraction
from primir.nn.optim._updates import blend, checked_gradients, stored
from primir.nn.optim.optimizer import Optimizer, Parameters, Rate


def _checked_settings(beta1: float, beta2: float, eps: float) -> tuple[float, float, float]:
    return fraction("beta1", beta1), fraction("beta2", beta2), above_zero("eps", eps)


class Adam(Optimizer):
    """Adam, with weight decay added to the gradient. See `Optimizer` for the arguments that it shares.

    Args:
        eps: Added to the root of the second moment before that is corrected for its bias, as in MindSpore.
        use_amsgrad: Divides by the largest second moment so far.
        use_locking, use_lazy: They change nothing for dense gradients on one device.
        use_offload: As in MindSpore, it turns `grad_centralization` off.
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
        if use_offload:
            self.grad_centralization_flags = (False,) * len(self.parameters)
        self.beta1_power = Parameter(Tensor(1, dtypes.float32), "beta1_power")
        self.beta2_power = Parameter(Tensor(1, dtypes.float32), "beta2_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")
        self.vhat = self.parameters.clone("vhat", "zeros") if use_amsgrad else self.moment2

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        gradients = self._prepared(gradients)
        ops.assign(self.beta1_power, self.beta1_power * self.beta1)
        ops.assign(self.beta2_power, self.beta2_power * self.beta2)
        correction = ops.sqrt(1 - self.beta2_power) / (1 - self.beta1_power)
        rows = zip(self.parameters, gradients, self.moment1, self.moment2, self.vhat, self._begin_step(), strict=True)
        for x, g, means, squares, largest, rate in rows:
            direction, square = blend(means, g, self.beta1), blend(squares, g * g, self.beta2)
            if self.use_amsgrad:
                square = stored(largest, ops.maximum(largest, square))
            elif self.use_nesterov:
                direction = direction * self.beta1 + g * (1 - self.beta1)
            ops.assign_sub(x, direction / (ops.sqrt(square) + self.eps) * (rate * correction))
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
        decays, gradients = self._decays(), checked_gradients(gradients, self.parameters)
        rows = zip(self.parameters, gradients, self.moments1, self.moments2, decays, self._begin_step(), strict=True)
        for x, g, means, squares, decay, rate in rows:
            step = blend(means, g, self.beta1) / (ops.sqrt(blend(squares, g * g, self.beta2)) + self.eps) * rate
            ops.assign(x, (x if decay is None else x * (1 - rate * decay)) - step)
        return True


class AdaMax(Optimizer):
    """Adam that divides by the largest recent magnitude of the gradient."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.beta1, self.beta2, self.eps = _checked_settings(beta1, beta2, eps)
        self.beta1_power = Parameter(Tensor([1], dtypes.float32), "beta1_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        gradients = self._prepared(gradients)
        correction = 1 - stored(self.beta1_power, self.beta1_power * self.beta1).reshape(())
        rows = zip(self.parameters, gradients, self.moment1, self.moment2, self._begin_step(), strict=True)
        for x, g, means, peaks, rate in rows:
            peak = stored(peaks, ops.maximum(peaks * self.beta2, ops.abs(g)))
            ops.assign_sub(x, blend(means, g, self.beta1) / (peak + self.eps) * (rate / correction))
        return True


class Lamb(Optimizer):
    """Adam whose step for each parameter, decay included, is scaled to that parameter's norm."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.beta1, self.beta2, self.eps = _checked_settings(beta1, beta2, eps)
        self.moments1 = self.parameters.clone("lamb_m", "zeros")
        self.moments2 = self.parameters.clone("lamb_v", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        decays, gradients = self._decays(), self.gradients_centralization(checked_gradients(gradients, self.parameters))
        rows = zip(self.parameters, gradients, self.moments1, self.moments2, decays, self._begin_step(), strict=True)
        step = self.global_step.reshape(()).astype(dtypes.float32)
        for x, g, means, squares, decay, rate in rows:
            mean = blend(means, g, self.beta1) / (1 - self.beta1**step)
            square = blend(squares, g * g, self.beta2) / (1 - self.beta2**step)
            direction = mean / (ops.sqrt(square) + self.eps)
            if decay is not None:
                direction = direction + decay * x
            own, moved = (ops.sqrt(ops.square(each).sum()) for each in (x.astype(g.dtype), direction))
            trust = ops.where(ops.logical_and(own > 0, moved > 0), own / moved, 1.0)
            ops.assign_sub(x, direction * (rate * trust))
        return True
