"""Weights."""

from primir._tensors.parameter import Parameter, ParameterTuple

__all__ = ["Parameter", "ParameterTuple"]
