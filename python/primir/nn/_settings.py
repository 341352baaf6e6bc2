"""Checks of the numbers that set up optimizers and schedules."""

import numbers
from typing import Any

from primir._base.errors import DTypeError, UsageError


def at_least_zero(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise DTypeError(f"{name} must be a number, not {type(value).__name__}")
    if not float(value) >= 0:
        raise UsageError(f"{name} must be 0 or more, but is {value}")
    return float(value)


def above_zero(name: str, value: Any) -> float:
    if at_least_zero(name, value) == 0:
        raise UsageError(f"{name} must be above 0")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not 0 < at_least_zero(name, value) < 1:
        raise UsageError(f"{name} must be between 0 and 1, but is {value}")
    return float(value)


def require_ordered(low_name: str, low: float, high_name: str, high: float) -> None:
    if not low < high:
        raise UsageError(f"{low_name} must be below {high_name}, but they are {low} and {high}")
