"""The tensor class."""

from primir._tensors.tensor import Tensor

__all__ = ["Tensor"]
