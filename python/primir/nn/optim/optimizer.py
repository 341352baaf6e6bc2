"""What all optimizers share: groups of parameters, learning rates, weight decay and the count of steps."""

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from primir import ops
from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError, UnsupportedError, UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.tensor import Tensor
from primir._tracing.control import truth
from primir._tracing.size import require
from primir.nn._settings import above_zero, at_least_zero
from primir.nn.cell import Cell
from primir.nn.layer.container import CellList
from primir.nn.learning_rate_schedule import LearningRateSchedule
from primir.nn.optim._updates import checked_gradients

Parameters = Iterable[Parameter] | Iterable[Mapping[str, Any]]
Rate = float | Tensor | Iterable[float] | Cell

F = TypeVar("F", bound=Callable[..., None])

_GROUP_KEYS = ("params", "lr", "weight_decay", "order_params", "grad_centralization")

_stepped: "weakref.WeakSet[Optimizer]" = weakref.WeakSet()


class _StoredRates(LearningRateSchedule):
    """One rate for all steps, or one for each."""

    def __init__(self, rates: Parameter) -> None:
        super().__init__()
        self.learning_rate = rates

    def construct(self, global_step: Tensor) -> Tensor:
        if self.learning_rate.ndim == 0:
            return self.learning_rate.value()
        step, count = as_tensor(global_step), self.learning_rate.shape[0]
        require(
            truth(step < count), f"the optimizer needs a learning rate for each step, but its list has only {count}"
        )
        return ops.gather(self.learning_rate, step, 0)


class _ScaledDecay(Cell):
    def __init__(self, weight_decay: Cell, loss_scale: float) -> None:
        super().__init__()
        self.weight_decay, self.loss_scale = weight_decay, loss_scale

    def construct(self, global_step: Tensor) -> Tensor:
        return as_tensor(self.weight_decay(global_step), dtypes.float32) * self.loss_scale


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
    return _StoredRates(Parameter(rates, name)) if rates.ndim else Parameter(rates, name)


def _members(groups: Sequence[Mapping[str, Any]]) -> list[tuple[Parameter, int]]:
    """Each parameter with the position of its group, in the order of the gradients."""
    members: dict[int, tuple[Parameter, int]] = {}
    order = None
    for position, group in enumerate(groups):
        if unknown := [key for key in group if key not in _GROUP_KEYS]:
            raise UsageError(f"a group has the key {unknown[0]!r}, but can only have {', '.join(_GROUP_KEYS)}")
        if "order_params" in group:
            if len(group) > 1:
                raise UsageError("order_params needs a dict of its own, without other keys")
            order = ParameterTuple(group["order_params"])
            continue
        if not (parameters := ParameterTuple(group.get("params", ()))):
            raise UsageError("an optimizer needs parameters, and so does each of its groups")
        for parameter in parameters:
            if id(parameter) in members:
                raise UsageError(f"the parameter '{parameter.name}' is given to the optimizer twice")
            members[id(parameter)] = parameter, position
    if order and sorted(map(id, order)) != sorted(members):
        raise UsageError("order_params must list each parameter of the groups once")
    return [members[id(parameter)] for parameter in order] if order else list(members.values())


def opt_init_args_register(fn: F) -> F:
    """Makes an optimizer's constructor keep its arguments in `init_params`, `init_learning_rate` and `init_args`."""

    @functools.wraps(fn)
    def constructor(self: Any, *args: Any, **kwargs: Any) -> None:
        bound = inspect.signature(fn).bind(self, *args, **kwargs)
        bound.apply_defaults()
        given = dict(list(bound.arguments.items())[1:])
        fn(self, *args, **kwargs)
        if "params" in given:
            self.init_params = {"params": given.pop("params")}
        if "learning_rate" in given:
            rate = given.pop("learning_rate")
            plain = rate.tolist() if isinstance(rate, Tensor) else rate
            self.init_learning_rate = None if isinstance(rate, Cell) else plain
        self.init_args = given

    return constructor  # type: ignore[return-value]


class Optimizer(Cell):
    """The base of optimizers. Calling one with a gradient for each of `parameters` updates them in place.

    Args:
        learning_rate: A number, a list with one for each step, or a cell that computes it from the step.
        parameters: Parameters, or groups: dicts with `params`, and perhaps their own `lr`, `weight_decay` and
            `grad_centralization`. A dict with `order_params` alone gives the order of the gradients.
        weight_decay: A number, or a cell that computes it from the step. Without groups, it spares the parameters
            that have "gamma" or "beta" in their names.
        loss_scale: What the gradients are divided by.
    """

    learning_rate: Any
    weight_decay: Any
    """It includes `loss_scale`, since it is added to gradients that do."""
    use_parallel = False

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
        positions = [position for _, position in members]

        self.loss_scale = above_zero("loss_scale", loss_scale)
        self.need_scale, self.reciprocal_scale = loss_scale != 1, Tensor(1 / loss_scale, dtypes.float32)
        self.global_step = Parameter(Tensor([0], dtypes.int32), "global_step")
        self.global_step_increase_tensor = Tensor([1], dtypes.int32)
        self._set_rates(learning_rate, groups, positions)
        self.parameters = self._parameters = ParameterTuple(parameter for parameter, _ in members)
        self._set_decays([group.get("weight_decay", weight_decay) for group in groups], positions)
        self.grad_centralization_flags = tuple(bool(groups[i].get("grad_centralization")) for i in positions)

        # Subclasses that were written for MindSpore use these.
        self.param_length, self.optim_filter = len(members), (True,) * len(members)
        self.map_, self.map_reverse = ops.Map(), ops.Map(None, True)
        self.hyper_map, self.hyper_map_reverse = ops.HyperMap(), ops.HyperMap(None, True)

    def __setattr__(self, name: str, value: object) -> None:
        # A plain tensor goes into the parameter that is there.
        if (
            name == "learning_rate"
            and self in _stepped
            and type(value) is not Tensor
            and value is not self.learning_rate
        ):
            raise UnsupportedError(
                "after its first step an optimizer cannot get another learning_rate, which MindSpore would ignore\n"
                "change the one that it has, with ops.assign(optimizer.learning_rate, rate)"
            )
        super().__setattr__(name, value)

    def _set_rates(self, learning_rate: Rate, groups: Sequence[Mapping[str, Any]], positions: list[int]) -> None:
        default = _rate_of(learning_rate, "learning_rate")
        own = {i: _rate_of(x["lr"], f"learning_rate_group_{i}") for i, x in enumerate(groups) if "lr" in x}
        rates: list[Any] = [own.get(position, default) for position in positions]
        self.is_group_lr = bool(own)
        self.dynamic_lr = any(isinstance(rate, Cell) for rate in (default, *rates))
        if not own:
            self.learning_rate = default
        elif self.dynamic_lr:
            cells = {id(x): x if isinstance(x, Cell) else _StoredRates(x) for x in rates}
            self.learning_rate = CellList([cells[id(x)] for x in rates], auto_prefix=False)
        else:
            self.learning_rate = ParameterTuple(rates)

    def _set_decays(self, given: Sequence[Any], positions: list[int]) -> None:
        scaled = [
            _ScaledDecay(x, self.loss_scale)
            if isinstance(x, Cell)
            else Tensor(at_least_zero("weight_decay", x) * self.loss_scale, dtypes.float32)
            for x in given
        ]
        wanted = tuple(isinstance(given[i], Cell) or given[i] > 0 for i in positions)
        self.exec_weight_decay = any(wanted)
        self.dynamic_weight_decay = any(isinstance(given[i], Cell) for i in positions)
        if self.is_group:
            self.weight_decay, self.decay_flags = tuple(scaled[i] for i in positions), wanted
        else:
            self.weight_decay = scaled[0]
            self.decay_flags = tuple("gamma" not in x.name and "beta" not in x.name for x in self.parameters)

    @property
    def target(self) -> str:
        """The device that updates the parameters. Subclasses that were written for MindSpore extend this property."""
        return "CPU"

    def _at_this_step(self, values: Sequence[Any]) -> tuple[Any, ...]:
        distinct = {id(x): x for x in values}
        now = {
            key: as_tensor(x(self.global_step)).reshape(()) if isinstance(x, Cell) else x for key, x in distinct.items()
        }
        return tuple(now[id(x)] for x in values)

    def get_lr(self) -> Any:
        """This step's learning rate, or with rates by group one for each parameter."""
        if self.is_group_lr:
            return self._at_this_step(list(self.learning_rate))
        return self._at_this_step([self.learning_rate])[0]

    def get_lr_parameter(self, param: Parameter | Sequence[Parameter]) -> Any:
        """The parameter or the cell that holds the learning rate of `param`, or a list for a list."""
        if not isinstance(param, Parameter):
            return [self.get_lr_parameter(each) for each in param]
        for position, parameter in enumerate(self.parameters):
            if parameter is param:
                rate = self.learning_rate[position] if self.is_group_lr else self.learning_rate
                return rate.learning_rate if isinstance(rate, _StoredRates) else rate
        raise UsageError(f"the optimizer does not update '{param.name}'")

    def get_weight_decay(self) -> Any:
        """This step's weight decay times `loss_scale`, or with groups one for each parameter."""
        return self._at_this_step(self.weight_decay) if self.is_group else self._at_this_step([self.weight_decay])[0]

    def _decays(self) -> list[Tensor | None]:
        """For each parameter this step's decay, or None if it has none."""
        if not self.exec_weight_decay:
            return [None] * len(self.parameters)
        decays = self.get_weight_decay() if self.is_group else [self.get_weight_decay()] * len(self.parameters)
        return [as_tensor(decay) if wanted else None for decay, wanted in zip(decays, self.decay_flags, strict=True)]

    def decay_weight(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Adds the decay times its parameter to each gradient, before `scale_grad`."""
        rows = zip(gradients, self.parameters, self._decays(), strict=True)
        return tuple(g if decay is None else g + as_tensor(decay, g.dtype) * x for g, x, decay in rows)

    def gradients_centralization(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Takes the mean off each row or filter, in the groups that ask for it, if 16 divides the second size."""
        return tuple(
            g - g.mean(tuple(range(1, g.ndim)), True) if wanted and g.ndim > 1 and g.shape[1] % 16 == 0 else g
            for g, wanted in zip(gradients, self.grad_centralization_flags, strict=True)
        )

    def scale_grad(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Undoes `loss_scale`."""
        return tuple(g * as_tensor(self.reciprocal_scale, g.dtype) if self.need_scale else g for g in gradients)

    def flatten_gradients(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Gives them back: parameters are never fused into one."""
        return gradients

    def _grad_sparse_indices_deduplicate(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        return gradients  # All are dense.

    def _is_dynamic_lr_or_weight_decay(self) -> bool:
        return self.dynamic_lr or self.dynamic_weight_decay

    def assignadd(self, variable: Parameter, value: Tensor) -> Tensor:
        """`ops.assign_add`, with which subclasses count their steps."""
        return ops.assign_add(variable, value)

    def _prepared(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        gradients = checked_gradients(gradients, self.parameters)
        return self.scale_grad(self.gradients_centralization(self.decay_weight(gradients)))

    def _begin_step(self) -> list[Tensor]:
        """Counts the step, and gives its learning rate for each parameter."""
        _stepped.add(self)
        rates = self.get_lr() if self.is_group_lr else [self.get_lr()] * len(self.parameters)
        ops.assign_add(self.global_step, self.global_step_increase_tensor)
        return list(rates)
