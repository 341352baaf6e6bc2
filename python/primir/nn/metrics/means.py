"""Metrics that average an error or a score."""

import math
from typing import Any

import numpy as np

from primir._base.errors import ShapeError
from primir.nn._settings import above_zero
from primir.nn.metrics.metric import Array, Sums


def _errors(predicted: Array, target: Array) -> Array:
    if predicted.size != target.size:
        raise ShapeError(f"the predictions have the shape {predicted.shape}, but the targets {target.shape}")
    return target.reshape(predicted.shape).astype(np.float64) - predicted


class MAE(Sums):
    """The mean over samples of the sum of each sample's absolute errors."""

    def _measure(self, predicted: Array, target: Array) -> tuple[Any, int]:
        return np.abs(_errors(predicted, target)).sum(), len(target)


class MSE(Sums):
    """The mean over samples of the sum of each sample's squared errors."""

    def _measure(self, predicted: Array, target: Array) -> tuple[Any, int]:
        return np.square(_errors(predicted, target)).sum(), len(target)


class Loss(Sums):
    """The mean of the batches' losses, whatever their sizes."""

    _input_count = 1

    def _measure(self, loss: Array) -> tuple[Any, int]:
        if loss.ndim > 1:
            raise ShapeError(f"a loss must be a number or a vector, but has the shape {loss.shape}")
        return loss.mean(dtype=np.float64), 1


class Dice(Sums):
    """The sum of the batches' Dice coefficients over the number of samples, so it is meant for batches of one."""

    def __init__(self, smooth: float = 1e-5) -> None:
        super().__init__()
        self.smooth = above_zero("smooth", smooth)

    def _measure(self, predicted: Array, target: Array) -> tuple[float, int]:
        if predicted.shape != target.shape:
            raise ShapeError(f"the predictions have the shape {predicted.shape}, but the targets {target.shape}")
        a, b = (x.astype(np.float64).ravel() for x in (predicted, target))
        return float(2 * (a @ b) / (a @ a + b @ b + self.smooth)), len(target)


class Perplexity(Sums):
    """Of probabilities whose last axis is the class. Labels that equal `ignore_label` do not count."""

    def __init__(self, ignore_label: int | None = None) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def _measure(self, predicted: Array, labels: Array) -> tuple[float, int]:
        rows, labels = predicted.reshape(-1, predicted.shape[-1]), labels.ravel().astype(int)
        if len(rows) != len(labels):
            raise ShapeError(f"there are {len(rows)} rows of probabilities, but {len(labels)} labels")
        counted = np.flatnonzero(labels != self.ignore_label)
        return -float(np.log(np.maximum(rows[counted, labels[counted]], 1e-10, dtype=np.float64)).sum()), len(counted)

    def eval(self) -> float:
        return math.exp(super().eval())
