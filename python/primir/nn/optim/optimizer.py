"""What all optimizers share: groups of parameters, learning rates, weight decay and the count of steps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from primir import ops
from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.nn.cell import Cell

Parameters = Iterable[Parameter] | Iterable[Mapping[str, Any]]
Rate = float | Tensor | Iterable[float] | Cell

_GROUP_KEYS = ("params", "lr", "weight_decay", "order_params", "grad_centralization")


def at_least_zero(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise DTypeError(f"{name} must be a number, not {type(value).__name__}")
    if not value >= 0:
        raise UsageError(f"{name} must be 0 or more, but is {value}")
    return float(value)


class _ListedRates(Cell):
    """A rate for each step. The last serves all later ones."""

    def __init__(self, rates: Tensor, name: str) -> None:
        super().__init__(auto_prefix=False)
        self.learning_rate = Parameter(rates, name)

    def construct(self, global_step: Tensor) -> Tensor:
        return ops.gather(self.learning_rate, ops.minimum(global_step, self.learning_rate.shape[0] - 1), 0)


def _rate_of(given: Rate, name: str) -> Parameter | Cell:
    if isinstance(given, Cell):
        return given
    rates = Tensor(
        given
        if isinstance(given, Tensor)
        else list(given)
        if isinstance(given, Iterable)
        else at_least_zero(name, given),
        dtypes.float32,
    )
    if rates.ndim > 1 or rates.size == 0:
        raise ShapeError(f"{name} must be one rate or a list of them, but is {rates._type_text()}")
    return _ListedRates(rates, name) if rates.ndim else Parameter(rates, name)


def _members(groups: Sequence[Mapping[str, Any]]) -> list[tuple[Parameter, int]]:
    """Each parameter with the position of its group, in the order of the gradients."""
    members: dict[int, tuple[Parameter, int]] = {}
    order = None
    for position, group in enumerate(groups):
        if unknown := [key for key in group if key not in _GROUP_KEYS]:
            raise UsageError(f"a group has the key {unknown[0]!r}, but can only have {', '.join(_GROUP_KEYS)}")
        if "order_params" in group:
            order = ParameterTuple(group["order_params"])
            continue
        if not (parameters := ParameterTuple(group.get("params", ()))):
            raise UsageError("an optimizer needs parameters, and so does each of its groups")
        for parameter in parameters:
            if id(parameter) in members:
                raise UsageError(f"the parameter '{parameter.name}' is given to the optimizer twice")
            members[id(parameter)] = parameter, position
    if order is not None and sorted(map(id, order)) != sorted(members):
        raise UsageError("order_params must list each parameter of the groups once")
    return [members[id(parameter)] for parameter in order] if order else list(members.values())


class Optimizer(Cell):
    """The base of optimizers. Calling one with a gradient for each of `parameters` updates them in place.

    Args:
        learning_rate: A number, a list with one for each step, or a cell that computes it from the step.
        parameters: Parameters, or groups: dicts with `params`, and perhaps their own `lr`, `weight_decay` and
            `grad_centralization`. A dict with `order_params` alone gives the order of the gradients.
        weight_decay: A number, or a cell that computes it from the step.
        loss_scale: What the gradients are divided by.
    """

    def __init__(
        self, learning_rate: Rate, parameters: Parameters, weight_decay: float | Cell = 0.0, loss_scale: float = 1.0
    ) -> None:
        super().__init__(auto_prefix=False)
        if not isinstance(parameters, Iterable) or isinstance(parameters, Tensor):
            raise DTypeError(f"an optimizer takes a list of parameters or of groups, not {type(parameters).__name__}")
        given: list[Any] = list(parameters)
        self.is_group = bool(given) and all(isinstance(entry, Mapping) for entry in given)
        groups = given if self.is_group else [{"params": given}]
        members = _members(groups)
        if not members:
            raise UsageError("an optimizer needs parameters")
        if at_least_zero("loss_scale", loss_scale) == 0:
            raise UsageError("loss_scale must be above 0")
        self.loss_scale = float(loss_scale)
        self.global_step = Parameter(Tensor([0], dtypes.int32), "global_step")
        self.global_step_increase_tensor = Tensor([1], dtypes.int32)

        default = _rate_of(learning_rate, "learning_rate")
        own = {i: _rate_of(x["lr"], f"learning_rate_group_{i}") for i, x in enumerate(groups) if "lr" in x}
        self._rates = [own.get(position, default) for _, position in members]
        self.is_group_lr = bool(own)
        self.dynamic_lr = any(isinstance(rate, Cell) for rate in self._rates)
        if not own:
            self.learning_rate: Any = default
        elif self.dynamic_lr:
            self.learning_rate = tuple(self._rates)
            for i, rate in enumerate({id(rate): rate for rate in self._rates}.values()):
                setattr(self, f"_rate_{i}", rate)
        else:
            self.learning_rate = ParameterTuple(self._rates)  # type: ignore[arg-type]

        decays = (groups[position].get("weight_decay", weight_decay) for _, position in members)
        self._decays = [x if isinstance(x, Cell) else at_least_zero("weight_decay", x) for x in decays]
        self._centralized = [bool(groups[position].get("grad_centralization")) for _, position in members]
        self.parameters = self._parameters = ParameterTuple(parameter for parameter, _ in members)

    @property
    def target(self) -> str:
        """The device that updates the parameters. Subclasses that were written for MindSpore extend this property."""
        return "CPU"

    def _at_this_step(self, values: Sequence[Any]) -> tuple[Any, ...]:
        distinct = {id(x): x for x in values}
        now = {key: x(self.global_step).reshape(()) if isinstance(x, Cell) else x for key, x in distinct.items()}
        return tuple(now[id(x)] for x in values)

    def get_lr(self) -> Any:
        """This step's learning rate, or with rates by group one for each parameter."""
        rates = self._at_this_step(self._rates)
        return rates if self.is_group_lr else rates[0]

    def get_lr_parameter(self, param: Parameter | Sequence[Parameter]) -> Any:
        """The parameter or the cell that holds the learning rate of `param`, or a list for a list."""
        if not isinstance(param, Parameter):
            return [self.get_lr_parameter(each) for each in param]
        for parameter, rate in zip(self.parameters, self._rates, strict=True):
            if parameter is param:
                return rate
        raise UsageError(f"the optimizer does not update '{param.name}'")

    def get_weight_decay(self) -> Any:
        """This step's weight decay, or with groups one for each parameter."""
        decays = self._at_this_step(self._decays)
        return decays if self.is_group else decays[0]

    def decay_weight(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Adds the decay times its parameter to each gradient, before `scale_grad`."""
        rows = zip(gradients, self.parameters, self._at_this_step(self._decays), strict=True)
        return tuple(g if is_zero(decay) else g + like(decay * self.loss_scale, x) * x for g, x, decay in rows)

    def gradients_centralization(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Takes each filter's mean off the gradients of convolutions, in the groups that ask for it."""
        rows = zip(gradients, self._centralized, strict=True)
        return tuple(g - g.mean((1, 2, 3), True) if wanted and g.ndim == 4 else g for g, wanted in rows)

    def scale_grad(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Undoes `loss_scale`."""
        return tuple(g if self.loss_scale == 1 else g * (1 / self.loss_scale) for g in gradients)

    def flatten_gradients(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Gives them back: parameters are never fused into one."""
        return gradients

    def assignadd(self, variable: Parameter, value: Tensor) -> Tensor:
        """`ops.assign_add`, with which subclasses count their steps."""
        return ops.assign_add(variable, value)

    def _checked(self, gradients: Sequence[Tensor]) -> list[Tensor]:
        if not isinstance(gradients, tuple | list) or not all(isinstance(g, Tensor) for g in gradients):
            raise DTypeError("an optimizer takes a tuple of tensors, the gradients of its parameters")
        if len(gradients) != len(self.parameters):
            raise ShapeError(
                f"the optimizer has {len(self.parameters)} parameters, but gets {len(gradients)} gradients"
            )
        for gradient, parameter in zip(gradients, self.parameters, strict=True):
            message = f"'{parameter.name}' is {parameter._type_text()}, but its gradient is {gradient._type_text()}"
            require(gradient.ndim == parameter.ndim, message)
            for given, own in zip(gradient.shape, parameter.shape, strict=True):
                require(given == own, message)
        return [g if g.dtype is x.dtype else g.astype(x.dtype) for g, x in zip(gradients, self.parameters, strict=True)]

    def _begin_step(self) -> list[Tensor]:
        """Counts the step, and gives its learning rate for each parameter."""
        rates = [like(rate, x) for rate, x in zip(self._at_this_step(self._rates), self.parameters, strict=True)]
        ops.assign_add(self.global_step, self.global_step_increase_tensor)
        return rates


def is_zero(value: object) -> bool:
    return isinstance(value, float) and value == 0


def like(value: Any, parameter: Tensor) -> Any:
    """A number as it is, or a tensor in the dtype of `parameter`."""
    return value.astype(parameter.dtype) if isinstance(value, Tensor) and value.dtype is not parameter.dtype else value
