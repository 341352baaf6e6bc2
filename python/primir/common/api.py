"""Compiled functions."""

from primir._jit.compiled import jit
from primir._tensors.own_gradient import NoGradients

ms_function = jit
_no_grad = NoGradients

__all__ = ["jit", "ms_function"]
