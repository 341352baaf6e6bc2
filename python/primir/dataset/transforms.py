"""Functions of any array, for `Dataset.map`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir.dataset._rows import chained
from primir.nn._checks import positive

__all__ = ["Compose", "OneHot", "TypeCast"]


class Compose:
    """Applies transforms in turn."""

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        self.transforms = list(transforms)

    def __call__(self, *inputs: Any) -> Any:
        results = chained(self.transforms, inputs)
        return results[0] if len(results) == 1 else results


class TypeCast:
    """Converts to a dtype of primir's or of NumPy's."""

    def __init__(self, data_type: Any) -> None:
        self.data_type = data_type.numpy_dtype if isinstance(data_type, Type) else np.dtype(data_type)

    def __call__(self, data: Any) -> NDArray[Any]:
        return np.asarray(data).astype(self.data_type)


class OneHot:
    """A row of flags for each label, in its dtype. With a `smoothing_rate` they are float64."""

    def __init__(self, num_classes: int, smoothing_rate: float = 0.0) -> None:
        self.num_classes, self.smoothing_rate = positive("num_classes", num_classes), smoothing_rate

    def __call__(self, label: Any) -> Any:
        labels = np.squeeze(label)
        if labels.dtype.kind not in "iu" or labels.ndim > 1 or not ((labels >= 0) & (labels < self.num_classes)).all():
            raise UsageError(f"OneHot takes an integer or a vector of them from 0 to {self.num_classes - 1}: {label}")
        flags, rate = labels[..., None] == np.arange(self.num_classes), self.smoothing_rate
        return flags * (1 - rate) + rate / self.num_classes if rate else flags.astype(labels.dtype)
