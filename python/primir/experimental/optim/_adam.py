"""Adam and its relatives."""

from collections.abc import Sequence

from primir import ops
from primir._base.errors import UnsupportedError
from primir._jit.compiled import jit
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.experimental.optim.optimizer import Optimizer
from primir.nn.optim._updates import blend, stored
from primir.nn.optim.optimizer import Parameters


class Adam(Optimizer):
    """Adam, with weight decay added to the gradient, and `eps` added before the correction of the bias."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "amsgrad": amsgrad,
                "maximize": maximize,
            },
        )
        if any(group["amsgrad"] for group in self.param_groups):
            raise UnsupportedError("MindSpore's experimental Adam ignores amsgrad: use AdamW, or nn.Adam's use_amsgrad")
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")
        self.max_exp_avg_sq = self.parameters.clone("max_exp_avg_sq", "zeros")
        self.state_step = Parameter(0, "state_step")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        step = self._counted(self.state_step)
        for group, x, g, means, squares in self._rows(gradients, self.exp_avg, self.exp_avg_sq):
            beta1, beta2 = group["betas"]
            rate = group["lr"] * ops.sqrt(1 - beta2**step) / (1 - beta1**step)
            ops.assign_sub(x, blend(means, g, beta1) / (ops.sqrt(blend(squares, g * g, beta2)) + group["eps"]) * rate)
        return True


class AdamW(Optimizer):
    """Adam with the decay applied to the parameter itself. Unlike `nn.AdamWeightDecay`, it corrects the bias."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "amsgrad": amsgrad,
                "maximize": maximize,
            },
        )
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")
        self.max_exp_avg_sq = self.parameters.clone("max_exp_avg_sq", "zeros")
        self.state_step = Parameter(0, "state_step")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        step, states = self._counted(self.state_step), (self.exp_avg, self.exp_avg_sq, self.max_exp_avg_sq)
        for group, x, g, means, squares, largest in self._rows(gradients, *states, decays=False):
            (beta1, beta2), rate = group["betas"], group["lr"]
            square = blend(squares, g * g, beta2)
            if group["amsgrad"]:
                square = stored(largest, ops.maximum(largest, square))
            direction = blend(means, g, beta1) / (ops.sqrt(square / (1 - beta2**step)) + group["eps"])
            ops.assign(x, x * (1 - rate * group["weight_decay"]) - direction * (rate / (1 - beta1**step)))
        return True


class Adamax(Optimizer):
    """Adam that divides by the largest recent magnitude of the gradient."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "maximize": maximize}
        )
        self.step_t = Parameter(0, "step_t")
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_inf = self.parameters.clone("exp_inf", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        step = self._counted(self.step_t)
        for group, x, g, means, peaks in self._rows(gradients, self.exp_avg, self.exp_inf):
            beta1, beta2 = group["betas"]
            peak = stored(peaks, ops.maximum(peaks * beta2, ops.abs(g) + group["eps"]))
            ops.assign_sub(x, blend(means, g, beta1) / peak * (group["lr"] / (1 - beta1**step)))
        return True


class NAdam(Optimizer):
    """Adam with Nesterov's momentum, which rises from half of the first beta."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum_decay: float = 4e-3,
    ) -> None:
        super().__init__(
            params,
            {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "momentum_decay": momentum_decay},
        )
        self.step_t = Parameter(0, "step_t")
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")
        self.mu_product = [Parameter(1.0, f"mu_product_{x.name}") for x in self.parameters]

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        step, states = self._counted(self.step_t), (self.exp_avg, self.exp_avg_sq, self.mu_product)
        for group, x, g, means, squares, products in self._rows(gradients, *states):
            beta1, beta2 = group["betas"]
            now, ahead = (beta1 * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (step, step + 1))
            product = stored(products, products * now)
            direction = g * ((1 - now) / (1 - product)) + blend(means, g, beta1) * (ahead / (1 - product * ahead))
            size = ops.sqrt(blend(squares, g * g, beta2) / (1 - beta2**step)) + group["eps"]
            ops.assign_sub(x, direction / size * group["lr"])
        return True


class RAdam(Optimizer):
    """Adam that divides by the second moment only once enough steps have estimated it."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay})
        self.step_t = Parameter(0, "step_t")
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        step = self._counted(self.step_t)
        for group, x, g, means, squares in self._rows(gradients, self.exp_avg, self.exp_avg_sq):
            beta1, beta2 = group["betas"]
            filled, limit = 1 - beta2**step, 2 / (1 - beta2) - 1
            length = limit - 2 * step * beta2**step / filled
            damping = ops.sqrt(filled * (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length))
            scale = ops.where(length > 5, damping / (ops.sqrt(blend(squares, g * g, beta2)) + group["eps"]), 1.0)
            ops.assign_sub(x, blend(means, g, beta1) * scale * (group["lr"] / (1 - beta1**step)))
        return True
