"""Functions of `primir.ops` as methods of Tensor, which that package imports."""

from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")


class Borrowed(Generic[P, R]):
    """A method that is the function which `find` gives. On first use, that function takes its place in the class."""

    def __init__(self, find: Callable[[], Callable[Concatenate[Any, P], R]]) -> None:
        self._find = find

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: object, owner: type | None = None) -> Callable[P, R]:
        function = self._find()
        setattr(self._owner, self._name, function)
        return cast("Callable[P, R]", function.__get__(instance, owner))
