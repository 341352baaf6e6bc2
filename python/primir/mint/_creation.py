"""New tensors. There is one device, so `device` and `pin_memory` change nothing."""

from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir._torchlike import functions
from primir._torchlike.operands import Ints, Operand
from primir.mint._operands import needs_no_generator

__all__ = [
    "arange", "bernoulli", "empty", "empty_like", "eye", "full", "full_like", "linspace", "multinomial", "normal",
    "ones", "ones_like", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm", "zeros",
    "zeros_like",
]  # fmt: skip


def zeros(size: Ints, *, dtype: Type | None = None) -> Tensor:
    """Zeros, by default of float32."""
    return functions.zeros(size, dtype=dtype)


def ones(size: Ints, *, dtype: Type | None = None) -> Tensor:
    """Ones, by default of float32."""
    return functions.ones(size, dtype=dtype)


def full(size: Sequence[int], fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    """One value everywhere. By default the dtype is bool, int64 or float32, as the value is."""
    return functions.full(size, fill_value, dtype=dtype)


def empty(*size: Any, dtype: Type | None = None, device: str | None = None, pin_memory: bool = False) -> Tensor:
    """A tensor whose elements are to be assigned. They start as zeros."""
    return functions.empty(*size, dtype=dtype)


def zeros_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    """Zeros in the shape of `input`."""
    return functions.zeros_like(input, dtype=dtype)


def ones_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    """Ones in the shape of `input`."""
    return functions.ones_like(input, dtype=dtype)


def full_like(input: Tensor, fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    """One value in the shape of `input`."""
    return functions.full_like(input, fill_value, dtype=dtype)


def empty_like(
    input: Tensor, *, dtype: Type | None = None, device: str | None = None, pin_memory: bool = False
) -> Tensor:
    """`empty` in the shape of `input`."""
    return functions.empty_like(input, dtype=dtype)


def arange(start: Operand = 0, end: Operand | None = None, step: Operand = 1, *, dtype: Type | None = None) -> Tensor:
    """From `start` up to but without `end`. A single bound is the end."""
    return functions.arange(start, end, step, dtype=dtype)


def linspace(start: Operand, end: Operand, steps: int, *, dtype: Type | None = None) -> Tensor:
    """Evenly spaced values that include both ends."""
    return functions.linspace(start, end, steps, dtype=dtype)


def eye(n: int, m: int | None = None, dtype: Type | None = None) -> Tensor:
    """A matrix with ones on its diagonal."""
    return functions.eye(n, m, dtype=dtype)


def rand(*size: Any, generator: object = None, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """Draws evenly from 0 up to 1."""
    needs_no_generator(generator)
    return functions.rand(*size, dtype=dtype)


def randn(*size: Any, generator: object = None, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """Draws from the standard normal distribution."""
    needs_no_generator(generator)
    return functions.randn(*size, dtype=dtype)


def rand_like(input: Tensor, *, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """`rand` in the shape of `input`."""
    return functions.rand_like(input, dtype=dtype)


def randn_like(input: Tensor, *, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """`randn` in the shape of `input`."""
    return functions.randn_like(input, dtype=dtype)


def randint(*args: Any, generator: object = None, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """`randint(high, size)` or `randint(low, high, size)` draws integers below `high`."""
    needs_no_generator(generator)
    return functions.randint(*args, dtype=dtype)


def randint_like(*args: Any, dtype: Type | None = None, device: str | None = None) -> Tensor:
    """`randint_like(input, high)` or `randint_like(input, low, high)` draws them in the shape of `input`."""
    return functions.randint_like(*args, dtype=dtype)


def randperm(n: int, *, generator: object = None, dtype: Type = dtypes.int64) -> Tensor:
    """The integers below `n`, shuffled."""
    needs_no_generator(generator)
    return functions.randperm(n, dtype=dtype)


def normal(
    mean: Operand = 0.0, std: Operand = 1.0, size: Sequence[int] | None = None, generator: object = None
) -> Tensor:
    """Draws from normal distributions. `size` counts only if both settings are numbers."""
    needs_no_generator(generator)
    return functions.normal(mean, std, None if isinstance(mean, Tensor) or isinstance(std, Tensor) else size)


def bernoulli(input: Tensor, *, generator: object = None) -> Tensor:
    """Ones with these probabilities, and otherwise zeros."""
    needs_no_generator(generator)
    return functions.bernoulli(input)


def multinomial(input: Tensor, num_samples: int, replacement: bool = False, *, generator: object = None) -> Tensor:
    """Draws indices by the weights in each row."""
    needs_no_generator(generator)
    return functions.multinomial(input, num_samples, replacement)
