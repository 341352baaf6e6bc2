"""Pipelines of NumPy data. They run in the thread that iterates over them."""

from primir.dataset import config as config
from primir.dataset import transforms as transforms
from primir.dataset import vision as vision
from primir.dataset._batches import BatchInfo
from primir.dataset._pipeline import Dataset
from primir.dataset._sources import GeneratorDataset, NumpySlicesDataset
from primir.dataset.config import *  # noqa: F403

__all__ = ["BatchInfo", "Dataset", "GeneratorDataset", "NumpySlicesDataset", "config", "transforms", "vision"]
__all__ += config.__all__
