"""Names that models written for MindSpore 1 use."""

from primir.ops._activation import FastGeLU as FastGelu
from primir.ops._casting import ScalarToTensor as ScalarToArray
from primir.ops._casting import TensorShape as DynamicShape
from primir.ops._casting import scalar_to_tensor as scalar_to_array
from primir.ops._gathering import Gather as GatherV2
from primir.ops._joining import Stack as Pack
from primir.ops._joining import Unstack as Unpack

__all__ = [
    "DynamicShape",
    "FastGelu",
    "GatherV2",
    "Pack",
    "ScalarToArray",
    "Unpack",
    "scalar_to_array",
]
