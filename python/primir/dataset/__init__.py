"""Pipelines of NumPy data. They run in the thread that iterates over them."""

from primir.dataset import config as config
from primir.dataset import transforms as transforms
from primir.dataset import vision as vision
from primir.dataset._batches import BatchInfo
from primir.dataset._pipeline import (
    BatchDataset,
    ConcatDataset,
    Dataset,
    FilterDataset,
    MapDataset,
    PaddedBatchDataset,
    ProjectDataset,
    RenameDataset,
    RepeatDataset,
    ShuffleDataset,
    SkipDataset,
    TakeDataset,
    ZipDataset,
)
from primir.dataset._pipeline import zip_datasets as zip
from primir.dataset._samplers import (
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    SubsetSampler,
    WeightedRandomSampler,
)
from primir.dataset._sources import GeneratorDataset, NumpySlicesDataset
from primir.dataset.config import *  # noqa: F403

__all__ = ["BatchInfo", "Dataset", "GeneratorDataset", "NumpySlicesDataset", "config", "transforms", "vision"]
__all__ += ["BatchDataset", "ConcatDataset", "FilterDataset", "MapDataset", "PaddedBatchDataset", "ProjectDataset"]
__all__ += ["RenameDataset", "RepeatDataset", "ShuffleDataset", "SkipDataset", "TakeDataset", "ZipDataset"]
__all__ += ["RandomSampler", "Sampler", "SequentialSampler", "SubsetRandomSampler", "SubsetSampler"]
__all__ += ["WeightedRandomSampler", "zip"]
__all__ += config.__all__
