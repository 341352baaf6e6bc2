"""The base of the primitive classes, and decorators for code that runs while a model is traced."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self, TypeVar

from primir._base.errors import UsageError

__all__ = ["Primitive", "constexpr", "prim_attr_register"]

F = TypeVar("F", bound=Callable[..., Any])


class Primitive:
    """An op as an object: the constructor takes its attributes, and a call takes its operands."""

    instance_name = ""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and type(self).__init__ is Primitive.__init__ and type(self) is not Primitive:
            raise UsageError(f"{self.name} is built without arguments\npass the operands in a call: {self.name}()(...)")
        if name is not None:
            self._name = name

    @property
    def name(self) -> str:
        return self.__dict__.get("_name") or type(self).__name__

    @property
    def attrs(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key[0] != "_" and key != "instance_name"}

    def add_prim_attr(self, name: str, value: object) -> Self:
        """Sets an attribute."""
        setattr(self, name, value)
        return self

    def del_prim_attr(self, name: str) -> Self:
        """Removes an attribute, if it is set."""
        self.__dict__.pop(name, None)
        return self

    def set_prim_instance_name(self, instance_name: str) -> Self:
        """Labels this object."""
        self.instance_name = instance_name
        return self

    def shard(self, in_strategy: object = None, out_strategy: object = None) -> Self:
        """Changes nothing: how operands are spread over devices has no bearing on the result."""
        return self

    def recompute(self, mode: bool = True) -> Self:
        """Changes nothing: it trades time for memory in a backward pass."""
        return self

    def set_device(self, device_target: str) -> Self:
        """Changes nothing: every op runs on the CPU."""
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise UsageError(f"the primitive {self.name} has no implementation\ngive its class a __call__ that uses ops")

    def __repr__(self) -> str:
        attrs = ", ".join(f"{key}={value}" for key, value in self.attrs.items())
        return f"Prim[{self.name}]" + (f"<{attrs}>" if attrs else "")


def prim_attr_register(fn: F) -> F:
    """Makes a primitive's `__init__` keep each of its arguments as an attribute."""
    signature = inspect.signature(fn)

    @functools.wraps(fn)
    def init(self: Primitive, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        for name, value in list(bound.arguments.items())[1:]:
            self.add_prim_attr(name, value)
        fn(self, *args, **kwargs)

    return init  # type: ignore[return-value]


def constexpr(
    fn: Callable[..., Any] | None = None,
    get_instance: bool = True,
    name: str | None = None,
    reuse_result: bool = True,
    check: bool = True,
) -> Any:
    """Marks a function that runs while the model is traced. All Python code does, so the function stays as it is.

    Without `get_instance`, the result must be called once to give the function.
    """

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        return function if get_instance else lambda: function

    return mark if fn is None else mark(fn)


_primexpr = constexpr
