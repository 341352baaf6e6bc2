"""Uses of what surrounds a training step, which run on primir and on MindSpore alike. This package imports neither.

Each module has a dict `USES` of functions that take the framework. `tests.python.training.record` stores their results.
"""

import importlib
import pkgutil
from pathlib import Path

import numpy as np

RECORDS = Path(__file__).parents[3] / "data/training"


def families():
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def uses_of(family):
    return importlib.import_module(f"{__name__}.{family}").USES


def inner(ms, name):
    return importlib.import_module(f"{ms.__name__}.{name}")


def drawn(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")  # Its stream is the same in every NumPy.


def plain(value):
    """In JSON's types. A tensor or an array is its dtype and its elements."""
    if hasattr(value, "asnumpy") or isinstance(value, np.ndarray):
        array = np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value)
        return {"dtype": "text" if array.dtype.kind == "U" else array.dtype.name, "elements": array.tolist()}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
