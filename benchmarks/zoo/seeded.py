"""Weights and images that any implementation can make again with NumPy alone."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BATCH = 2
STATISTICS = ("moving_mean", "moving_variance")
SCALES = ("gamma", "moving_variance", "layer_scale", "logit_scale", "temperature")
SHIFTS = ("beta", "bias", "moving_mean")


def is_seeded(path: str, dtype: str, trainable: bool) -> bool:
    """False for indices, masks and fixed tables, which keep the model's own values."""
    return dtype.startswith("float") and (trainable or path.endswith(STATISTICS))


def weight(path: str, shape: Sequence[int], gain: float) -> NDArray[np.float32]:
    """The value of a parameter. `gain` scales the matrices and filters, since no one scale suits every depth."""
    leaf = path.rpartition(".")[2]
    if leaf.startswith(SCALES):
        mean, deviation = 1.0, 0.15
    elif leaf in SHIFTS:
        mean, deviation = 0.0, 0.05
    elif leaf == "weight":
        mean, deviation = 0.0, gain / math.sqrt(math.prod(shape[1:]))
    else:  # Tokens, position tables and gates.
        mean, deviation = 0.0, 0.5
    # Uniform noise is bounded, which keeps variances positive.
    noise = np.random.default_rng(zlib.crc32(path.encode())).random(tuple(shape), dtype=np.float32)
    return (noise - np.float32(0.5)) * np.float32(deviation * math.sqrt(12)) + np.float32(mean)


def images(batch: int, height: int, width: int) -> NDArray[np.float32]:
    """Images that differ in colour and have coarse patches, because pooling would average plain noise away."""
    random = np.random.default_rng(0)
    colour = random.uniform(-1.5, 1.5, (batch, 3, 1, 1))
    patches = random.uniform(-1, 1, (batch, 3, 5, 5))
    patches = patches[:, :, np.arange(height) * 5 // height][:, :, :, np.arange(width) * 5 // width]
    return np.asarray(colour + patches + random.uniform(-1, 1, (batch, 3, height, width)), np.float32)
