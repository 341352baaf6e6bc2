"""Optimizers that give each element a step size of its own, without Adam's first moment."""

from collections.abc import Sequence

from primir import ops
from primir._base.errors import UsageError
from primir._jit.compiled import jit
from primir._tensors.tensor import Tensor
from primir.nn._settings import above_zero, at_least_zero, fraction, require_ordered
from primir.nn.optim._updates import adadelta_direction, blend, stored
from primir.nn.optim.optimizer import Optimizer, Parameters, Rate


def _shrunk(x: Tensor, amount: Tensor | float) -> Tensor:
    """Each element moved towards 0 by `amount`, and no further."""
    return ops.sign(x) * ops.maximum(ops.abs(x) - amount, 0.0)


class Adagrad(Optimizer):
    """Divides by the root of the sum of all squared gradients, which starts at `accum`."""

    def __init__(
        self,
        params: Parameters,
        accum: float = 0.1,
        learning_rate: Rate = 0.001,
        update_slots: bool = True,
        loss_scale: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.accum = self.parameters.clone("accum", at_least_zero("accum", accum))
        self.update_slots = update_slots

    @jit
    def construct(self, grads: Sequence[Tensor]) -> bool:
        for x, g, sums, rate in zip(
            self.parameters, self._prepared(grads), self.accum, self._begin_step(), strict=True
        ):
            total = stored(sums, sums + g * g) if self.update_slots else sums
            ops.assign_sub(x, g / ops.sqrt(total) * rate)
        return True


class ProximalAdagrad(Optimizer):
    """`Adagrad`, after whose step the penalties `l1` and `l2` shrink the parameter."""

    def __init__(
        self,
        params: Parameters,
        accum: float = 0.1,
        learning_rate: Rate = 0.001,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.accum = self.parameters.clone("accum", at_least_zero("accum", accum))
        self.l1, self.l2 = at_least_zero("l1", l1), at_least_zero("l2", l2)

    @jit
    def construct(self, grads: Sequence[Tensor]) -> bool:
        for x, g, sums, rate in zip(
            self.parameters, self._prepared(grads), self.accum, self._begin_step(), strict=True
        ):
            size = rate / ops.sqrt(stored(sums, sums + g * g))
            ops.assign(x, _shrunk(x - g * size, size * self.l1) / (1 + size * self.l2))
        return True


class FTRL(Optimizer):
    """Follows the regularised leader. It takes one fixed learning rate, and its weight decay spares no name."""

    def __init__(
        self,
        params: Parameters,
        initial_accum: float = 0.1,
        learning_rate: float = 0.001,
        lr_power: float = -0.5,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(above_zero("learning_rate", learning_rate), params, weight_decay, loss_scale)
        if self.is_group_lr:
            raise UsageError("FTRL takes one learning rate for all groups")
        if lr_power > 0:
            raise UsageError(f"lr_power must be 0 or less, but is {lr_power}")
        self.l1, self.l2, self.lr_power = at_least_zero("l1", l1), at_least_zero("l2", l2), lr_power
        self.moments = self.parameters.clone("moments", at_least_zero("initial_accum", initial_accum))
        self.linear = self.parameters.clone("linear", "zeros")
        if not self.is_group:
            self.decay_flags = (True,) * len(self.parameters)

    @jit
    def construct(self, grads: Sequence[Tensor]) -> bool:
        rows = zip(self.parameters, self._prepared(grads), self.moments, self.linear, self._begin_step(), strict=True)
        for x, g, sums, linear, rate in rows:
            before = sums.astype(g.dtype) ** -self.lr_power
            after = stored(sums, sums + g * g) ** -self.lr_power
            total = stored(linear, linear + g - (after - before) / rate * x)
            leader = -_shrunk(total, self.l1) / (after / rate + 2 * self.l2)
            ops.assign(x, ops.where(ops.abs(total) <= self.l1, 0.0, leader))
        return True


class Adadelta(Optimizer):
    """Scales the gradient by the ratio of the recent steps' size to the recent gradients' size."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 1.0,
        rho: float = 0.9,
        epsilon: float = 1e-6,
        loss_scale: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if at_least_zero("rho", rho) > 1:
            raise UsageError(f"rho must be 1 or less, but is {rho}")
        self.rho, self.epsilon = rho, at_least_zero("epsilon", epsilon)
        self.accum = self.parameters.clone("accum", "zeros")
        self.accum_update = self.parameters.clone("accum_update", "zeros")

    @jit
    def construct(self, grads: Sequence[Tensor]) -> bool:
        grads = self._prepared(grads)
        rows = zip(self.parameters, grads, self.accum, self.accum_update, self._begin_step(), strict=True)
        for x, g, squares, step_squares, rate in rows:
            ops.assign_sub(x, adadelta_direction(g, squares, step_squares, self.rho, self.epsilon) * rate)
        return True


class RMSProp(Optimizer):
    """Divides by the root of the recent mean square, which starts at 1, or if `centered` of the recent variance."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 0.1,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        loss_scale: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.decay, self.momentum = at_least_zero("decay", decay), at_least_zero("momentum", momentum)
        self.epsilon, self.centered = above_zero("epsilon", epsilon), centered
        if centered:
            self.mg = self.parameters.clone("mean_grad", "zeros")
        self.ms = self.parameters.clone("mean_square", "ones")
        self.moment = self.parameters.clone("moment", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        rows = zip(self.parameters, self._prepared(gradients), self.ms, self.moment, self._begin_step(), strict=True)
        for position, (x, g, squares, moment, rate) in enumerate(rows):
            spread = blend(squares, g * g, self.decay)
            if self.centered:
                # Rounding can take the variance of a steady gradient below 0.
                spread = ops.maximum(spread - ops.square(blend(self.mg[position], g, self.decay)), 0.0)
            ops.assign_sub(x, stored(moment, moment * self.momentum + g * rate / ops.sqrt(spread + self.epsilon)))
        return True


class Rprop(Optimizer):
    """Steps by the gradient's sign. `etas` shrink an element's step when that sign flips, and grow it when it holds."""

    def __init__(
        self,
        params: Parameters,
        learning_rate: Rate = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50.0),
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        (self.etaminus, self.etaplus), (self.step_size_min, self.step_size_max) = etas, step_sizes
        fraction("etas[0]", self.etaminus)
        require_ordered("1", 1, "etas[1]", self.etaplus)
        if self.step_size_min > self.step_size_max:
            raise UsageError(f"step_sizes must give the smaller first, but is {step_sizes}")
        self.prev = self.parameters.clone("prev", "zeros")
        self.step_size = self.parameters.clone("step_size", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> bool:
        gradients = self._prepared(gradients)
        rows = zip(self.parameters, gradients, self.prev, self.step_size, self._begin_step(), strict=True)
        is_first = self.global_step.reshape(()) == 1
        for x, g, previous, sizes, rate in rows:
            agreement, size = g * previous, ops.where(is_first, rate, sizes)
            size = ops.where(agreement > 0, size * self.etaplus, ops.where(agreement < 0, size * self.etaminus, size))
            size = stored(sizes, ops.clamp(size, self.step_size_min, self.step_size_max))
            ops.assign_sub(x, ops.sign(stored(previous, ops.where(agreement < 0, 0.0, g))) * size)
        return True
