"""Compiled functions."""

from primir._jit.compiled import jit

ms_function = jit

__all__ = ["jit", "ms_function"]
