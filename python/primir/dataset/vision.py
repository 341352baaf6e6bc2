"""Functions of images that are arrays already, for `Dataset.map`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import ShapeError, UsageError

__all__ = ["HWC2CHW", "Normalize", "Rescale"]


class Rescale:
    """`image * rescale + shift`, in float32."""

    def __init__(self, rescale: float, shift: float) -> None:
        self.rescale, self.shift = rescale, shift

    def __call__(self, image: Any) -> NDArray[Any]:
        return np.asarray(np.asarray(image, np.float32) * self.rescale + self.shift, np.float32)


class Normalize:
    """`(image - mean) / std` for each channel, in float32. An image of rank 2 has one channel."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], is_hwc: bool = True) -> None:
        if len(mean) != len(std) or min(std) <= 0:
            raise UsageError(f"mean and std need one length, and std must be above 0, but they are {mean} and {std}")
        self.mean, self.std, self.is_hwc = np.array(mean, np.float32), np.array(std, np.float32), is_hwc

    def __call__(self, image: Any) -> Any:
        pixels = np.asarray(image, np.float32)
        shape = (-1,) if self.is_hwc or pixels.ndim < 3 else (-1, 1, 1)
        if pixels.ndim < 2 or len(self.mean) not in (1, pixels.shape[-len(shape)] if pixels.ndim > 2 else 1):
            raise ShapeError(f"an image of the shape {pixels.shape} does not have {len(self.mean)} channels")
        return (pixels - self.mean.reshape(shape)) / self.std.reshape(shape)


class HWC2CHW:
    """Moves the channels to the front. An image of rank 2 stays as it is."""

    def __call__(self, image: Any) -> NDArray[Any]:
        pixels = np.asarray(image)
        if pixels.ndim not in (2, 3):
            raise ShapeError(f"an image must be [height, width] or [height, width, channels], not {pixels.shape}")
        return np.ascontiguousarray(np.moveaxis(pixels, 2, 0)) if pixels.ndim == 3 else pixels
