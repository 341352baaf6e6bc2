"""Metrics of classifiers. Scores have their classes on axis 1, and labels are indices or one-hot."""

import sys
from typing import Any

import numpy as np

from primir._base.choice import choice
from primir._base.errors import ShapeError, UsageError
from primir.nn._checks import positive
from primir.nn._settings import above_zero
from primir.nn.metrics.metric import Array, Sums

_TINY = sys.float_info.min
"""Added to a count that may be 0, so that 0 of 0 gives 0."""


def _is_binary(values: Array) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _indices(scores: Array, labels: Array, *, flat: bool = False) -> Array:
    """The class of each sample. With `flat`, the labels may have any shape."""
    if labels.ndim == scores.ndim > 1 and _is_binary(labels) and (labels.sum(1) == 1).all():
        labels = labels.argmax(1) if labels.shape == scores.shape else labels
    wanted = (*scores.shape[:1], *scores.shape[2:])
    if scores.ndim < 2 or (labels.size != np.prod(wanted) if flat else labels.shape != wanted):
        raise ShapeError(f"scores of the shape {scores.shape} need labels of {wanted}, not of {labels.shape}")
    return labels.ravel()


def _require_multilabel(predicted: Array, labels: Array) -> None:
    if predicted.shape != labels.shape or labels.ndim < 2:
        raise ShapeError(f"predictions of {predicted.shape} and labels of {labels.shape} must both be [batch, classes]")
    if not (_is_binary(predicted) and _is_binary(labels)):
        raise UsageError("for 'multilabel', the predictions and the labels must be 0 or 1")


def _counts(scores: Array, classes: Array) -> tuple[Array, Array, Array]:
    """For each class, how often it is predicted rightly, is predicted, and is the label."""
    count, chosen = scores.shape[1], scores.argmax(1).ravel()
    if not ((classes >= 0) & (classes < count)).all():
        raise UsageError(
            f"the labels must lie from 0 to {count - 1}, but reach from {classes.min()} to {classes.max()}"
        )
    hits, predicted, actual = (np.bincount(x, minlength=count) for x in (chosen[chosen == classes], chosen, classes))
    return hits, predicted, actual


class Accuracy(Sums):
    """The share of samples whose highest score is the label's, or for "multilabel" whose flags are all right."""

    def __init__(self, eval_type: str = "classification") -> None:
        super().__init__()
        self._type = choice("eval_type", eval_type, ("classification", "multilabel"))

    def _measure(self, scores: Array, labels: Array) -> tuple[Any, int]:
        if self._type == "multilabel":
            _require_multilabel(scores, labels)
            right = (scores == labels).all(1)
        else:
            right = _indices(scores, labels) == scores.argmax(1).ravel()
        return right.sum(), right.size


class _ShareOfHits(Sums):
    _of_predictions: bool

    def __init__(self, eval_type: str = "classification") -> None:
        super().__init__()
        self._type = choice("eval_type", eval_type, ("classification", "multilabel"))

    def _measure(self, scores: Array, labels: Array) -> tuple[Any, Any]:
        if self._type == "multilabel":
            _require_multilabel(scores, labels)
            whole = scores if self._of_predictions else labels
            # Adding lists joins them, which keeps an entry for each sample.
            return (scores * labels).sum(1).ravel().tolist(), whole.sum(1).ravel().tolist()
        hits, predicted, actual = _counts(scores, _indices(scores, labels))
        return hits, predicted if self._of_predictions else actual

    def eval(self, average: bool = False) -> Any:
        hits, whole = (np.asarray(x, np.float64) for x in self._totals())
        shares = hits / (whole + _TINY)
        return shares.mean() if average else shares


class Precision(_ShareOfHits):
    """The share of predictions that are right: for each class, or for "multilabel" for each sample."""

    _of_predictions = True


class Recall(_ShareOfHits):
    """The share of labels that are predicted: for each class, or for "multilabel" for each sample."""

    _of_predictions = False


class Fbeta(Sums):
    """For each class, the harmonic mean of precision and recall, in which recall weighs `beta ** 2` times as much."""

    def __init__(self, beta: float) -> None:
        super().__init__()
        self.beta = above_zero("beta", beta)

    def _measure(self, scores: Array, labels: Array) -> tuple[Array, Array, Array]:
        return _counts(scores, _indices(scores, labels, flat=True))

    def eval(self, average: bool = False) -> Any:
        hits, predicted, actual = self._totals()
        scores = (1 + self.beta**2) * hits / (self.beta**2 * actual + predicted + _TINY)
        return scores.mean() if average else scores


class F1(Fbeta):
    """For each class, the harmonic mean of precision and recall."""

    def __init__(self) -> None:
        super().__init__(1.0)


class TopKCategoricalAccuracy(Sums):
    """The share of samples whose label is among the `k` highest scores."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = positive("k", k)

    def _measure(self, scores: Array, labels: Array) -> tuple[Any, int]:
        if scores.ndim != 2:
            raise ShapeError(f"the scores must be [batch, classes], but have the shape {scores.shape}")
        best = np.argsort(-scores.astype(np.float64), axis=1, kind="stable")[:, : self.k]
        return (best == _indices(scores, labels, flat=True)[:, None]).sum(), len(scores)


class Top1CategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of samples whose label has the highest score."""

    def __init__(self) -> None:
        super().__init__(1)


class Top5CategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of samples whose label is among the five highest scores."""

    def __init__(self) -> None:
        super().__init__(5)


class ConfusionMatrix(Sums):
    """Counts with a row for each label and a column for each prediction.

    Args:
        normalize: Divides by the sums of the rows ("target"), of the columns ("prediction") or of "all".
        threshold: From which a probability counts as class 1, if the predictions have no axis of classes.
    """

    def __init__(self, num_classes: int, normalize: str = "no_norm", threshold: float = 0.5) -> None:
        super().__init__()
        self.num_classes, self.threshold = positive("num_classes", num_classes), threshold
        self.normalize = choice("normalize", normalize, ("no_norm", "target", "prediction", "all"))

    def _measure(self, predicted: Array, labels: Array) -> tuple[Array]:
        if predicted.ndim == labels.ndim + 1:
            predicted = predicted.argmax(1)
        elif predicted.dtype.kind == "f":
            predicted = predicted >= self.threshold
        if predicted.shape != labels.shape:
            raise ShapeError(f"the predictions have the shape {predicted.shape}, but the labels {labels.shape}")
        pairs = np.stack([labels.ravel(), predicted.ravel()]).astype(int)
        if not ((pairs >= 0) & (pairs < self.num_classes)).all():
            raise UsageError(f"the labels and the predictions must lie from 0 to {self.num_classes - 1}")
        matrix = np.zeros((self.num_classes, self.num_classes))
        np.add.at(matrix, tuple(pairs), 1)
        return (matrix,)

    def eval(self) -> Any:
        (matrix,) = self._totals()
        if self.normalize == "no_norm":
            return matrix.copy()
        return matrix / (matrix.sum({"target": 1, "prediction": 0}.get(self.normalize), keepdims=True) + _TINY)
