"""The base of optimizers whose settings lie in `param_groups`."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from primir import ops
from primir._base.dtype import float32
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.tensor import Tensor
from primir.nn._settings import at_least_zero
from primir.nn.cell import Cell
from primir.nn.optim._updates import checked_gradients
from primir.nn.optim.optimizer import Parameters


class Group(dict[str, Any]):
    """Settings whose changes reach compiled steps. A new `lr` goes into the parameter that holds it."""

    _on_change: Callable[[], None] | None = None

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "lr" and self._on_change:
            if isinstance(value, Tensor):
                raise UsageError("MindSpore ignores a tensor that is assigned to a group's lr, so assign a float")
            ops.assign(self[name], value)
            return
        super().__setitem__(name, value)
        if self._on_change:
            self._on_change()

    def update(self, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return Group, (dict(self),), vars(self)


class Optimizer(Cell):
    """Calling one with a gradient for each of `parameters` updates them in place.

    Args:
        params: Parameters, or groups: dicts with `params`, and any settings of their own.
        defaults: The settings of the groups that lack them. `weight_decay` spares no parameter.
    """

    def __init__(self, params: Parameters, defaults: Mapping[str, Any]) -> None:
        super().__init__(auto_prefix=False)
        given: list[Any] = list(params)
        if not given:
            raise UsageError("an optimizer needs parameters")
        groups = given if isinstance(given[0], Mapping) else [{"params": given}]
        self.defaults = dict(defaults)
        self.param_groups = [self._group(position, group) for position, group in enumerate(groups)]
        self.lrs = [group["lr"] for group in self.param_groups]
        self.parameters = ParameterTuple(x for group in self.param_groups for x in group["params"])
        if len(set(map(id, self.parameters))) < len(self.parameters):
            raise UsageError("a parameter is given to the optimizer twice")
        self.group_start_id = [0, *itertools.accumulate(len(group["params"]) for group in self.param_groups)]
        self.map_, self.hyper_map = ops.Map(), ops.HyperMap()

    def _group(self, position: int, given: Mapping[str, Any]) -> Group:
        group = Group({"weight_decay": 0.0, **self.defaults, **given})
        members, rate = group["params"], group["lr"]
        group["params"] = [members] if isinstance(members, Parameter) else list(members)
        rate = rate if isinstance(rate, Tensor) else at_least_zero("lr", rate)
        group["lr"] = Parameter(Tensor(rate, float32).reshape(()), f"learning_rate_group_{position}")
        for name in group.keys() & {"weight_decay", "eps", "momentum", "alpha", "rho", "lr_decay"}:
            if isinstance(group[name], int | float):
                at_least_zero(name, group[name])
        if not all(0 <= beta < 1 for beta in group.get("betas", ())):
            raise UsageError(f"betas must be 0 or more and below 1, but are {group['betas']}")
        group._on_change = self._touch
        return group

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        raise UnsupportedError("an optimizer's state is made with it, so give it all its groups at once")

    def _decay_weight(self, weight_decay: float, params: Sequence[Tensor], gradients: Sequence[Tensor]) -> Any:
        return tuple(g + weight_decay * x if weight_decay else g for x, g in zip(params, gradients, strict=True))

    def _rows(self, gradients: Sequence[Tensor], *states: Sequence[Parameter], decays: bool = True) -> Iterator[Any]:
        """For each parameter its group, itself, its gradient to descend by, and its part of each state."""
        groups = [group for group in self.param_groups for _ in group["params"]]
        gradients = checked_gradients(gradients, self.parameters)
        for group, x, gradient, *own in zip(groups, self.parameters, gradients, *states, strict=True):
            g = -gradient if group.get("maximize") else gradient
            yield group, x, *self._decay_weight(group["weight_decay"] if decays else 0, [x], [g]), *own

    def _counted(self, counter: Parameter) -> Tensor:
        """Counts a step, and gives its number from 1."""
        return ops.assign_add(counter, 1).astype(float32)
