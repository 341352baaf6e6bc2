"""The methods of Tensor that change it in place. On a parameter, each is an update."""

from typing import Any, Self

from primir._base.errors import DTypeError, UnsupportedError
from primir._tensors import initializer as initializers
from primir._tensors.tensor import Tensor
from primir._tracing.trace import current
from primir.ops import _names as ops


class UpdateMethods(Tensor):
    def _is_unmade(self) -> bool:
        """Whether an update of all the elements can wait until they are needed, as their first values still do."""
        return current.trace is None and self._fill is not None and self._array is None

    def copy_(self, src: Tensor) -> Self:
        """Takes the values of `src`, broadcast and converted."""
        if self._is_unmade() and isinstance(src, Tensor) and src._is_unmade() and src.shape == self.shape:
            self._refill(ops.cast(src, self.dtype)._fill)
        else:
            self[...] = src
        return self

    def assign_value(self, value: Tensor) -> Self:
        """The same as `copy_`."""
        return self.copy_(value)

    def fill_(self, value: Tensor | float) -> Self:
        """Sets every element to `value`."""
        return self.copy_(ops.fill(self.dtype, self.shape, value))

    def zero_(self) -> Self:
        """Sets every element to 0."""
        return self.fill_(0)

    def normal_(self, mean: float = 0, std: float = 1) -> Self:
        """Draws every element from a normal distribution."""
        if not self._is_unmade():
            return self.copy_(ops.normal(self.shape, mean, std))
        return self.copy_(initializers.initializer(initializers.Normal(std, mean), self.shape, self.dtype))

    def uniform_(self, from_: float = 0, to: float = 1) -> Self:
        """Draws every element evenly from `from_` to `to`."""
        if not self._is_unmade() or from_ != -to:
            return self.copy_(ops.uniform(self.shape, from_, to))
        return self.copy_(initializers.initializer(initializers.Uniform(to), self.shape, self.dtype))

    def uniform(self, from_: float = 0.0, to: float = 1.0, generator: object = None) -> Tensor:
        """`uniform_`, giving a new tensor."""
        if generator is not None:
            raise UnsupportedError("a generator is not supported\nthere is one stream of numbers, which set_seed seeds")
        return ops.zeros_like(self).uniform_(from_, to)

    def _updated(self, method: str, *args: object, **kwargs: object) -> Self:
        # As a plain tensor, a parameter keeps its precision under `Cell.to_float`.
        result = getattr(self.copy(), method)(*args, **kwargs)
        if result.dtype is not self.dtype:
            raise DTypeError(
                f"{method}_ must keep the dtype of {self._type_text()}, but its result is {result.dtype.name}\n"
                f"use {method}, which gives a new tensor"
            )
        return self.copy_(result)

    def add_(self, other: Tensor | float, *, alpha: float = 1) -> Self:
        """`add` in place."""
        return self._updated("add", other, alpha=alpha)

    def sub_(self, other: Tensor | float, *, alpha: float = 1) -> Self:
        """`sub` in place."""
        return self._updated("sub", other, alpha=alpha)

    def mul_(self, other: Tensor | float) -> Self:
        """`mul` in place."""
        return self._updated("mul", other)

    def div_(self, other: Tensor | float, *, rounding_mode: str | None = None) -> Self:
        """`div` in place."""
        return self._updated("div", other, rounding_mode=rounding_mode)

    def clamp_(self, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Self:
        """`clamp` in place."""
        return self._updated("clamp", min, max)

    def masked_fill_(self, mask: Tensor, value: Tensor | float) -> Self:
        """`masked_fill` in place."""
        return self._updated("masked_fill", mask, value)

    def index_add_(self, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Any:
        """Adds the slices of `alpha * source` to those along `dim` that `index` names."""
        ops.index_add(self, index, source if type(alpha) is int and alpha == 1 else source * alpha, dim)
        return self

    def index_add(self, dim: Any, index: Any, source: Any, *, alpha: float = 1) -> Tensor:
        """`index_add_`, giving a copy: MindSpore on the CPU changes this tensor too. The axis may also come last."""
        if isinstance(source, int):
            dim, index, source = source, dim, index
        return ops.identity(self.index_add_(dim, index, source, alpha=alpha))
