"""The rules that users give for functions of PyTorch. Giving one does not import torch."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

USER_RULES: dict[int, tuple[object, Callable[..., Any]]] = {}
"""By the id of the function, which is held so that the id stays its own."""


def torch_rule(function: object) -> Callable[[F], F]:
    """Decorates what is traced in place of `function`. It takes the same arguments, and is written in PyTorch.

    `function` may be one of PyTorch's, a method such as `torch.Tensor.i0`, an op in `torch.ops`, or any other that a
    model calls. The rule also gives the values when the model is compiled or exported.
    """

    def register(rule: F) -> F:
        USER_RULES[id(function)] = function, rule
        return rule

    return register
