"""The tensor class."""

from typing import Any

from primir._tracing.tensor_base import TensorBase


class Tensor(TensorBase):
    """An array of numbers. While a model is traced, it has a type but no values."""

    __hash__ = object.__hash__

    def __add__(self, other: object) -> "Tensor":
        from primir._tracing.apply import apply, promote

        return apply("Add", *promote(self, other))
