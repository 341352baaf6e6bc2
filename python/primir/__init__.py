"""A type checker and ahead-of-time compiler for tensor programs, with exact symbolic shapes."""

from typing import TYPE_CHECKING

from primir import onnx
from primir._base.errors import (
    AllocationError,
    CheckpointError,
    DTypeError,
    Error,
    FileError,
    ModelError,
    ShapeError,
    TraceError,
    UnsupportedError,
    UsageError,
)
from primir._base.lazy import offer_lazily
from primir._base.report import Container, Coverage, Diagnostic, Report, Requirement, SizeLimits, Value
from primir._driver.check import check
from primir._driver.compile import Executable, MemoryUse, compile
from primir._driver.export import export
from primir._torch.user_rules import torch_rule

if TYPE_CHECKING:
    from primir import amp as amp
    from primir import common as common
    from primir import compat as compat
    from primir import context as context
    from primir import dataset as dataset
    from primir import experimental as experimental
    from primir import mint as mint
    from primir import nn as nn
    from primir import numpy as numpy
    from primir import ops as ops
    from primir import testing as testing
    from primir import train as train
    from primir._api import *  # noqa: F403
    from primir._base.dtype import *  # noqa: F403
    from primir._driver.profile import Profile, ProfiledStep
    from primir.train import *  # noqa: F403
else:
    offer_lazily(
        globals(),
        ["primir._driver.profile", "primir._base.dtype", "primir._api", "primir.train"],
        [
            "amp",
            "common",
            "compat",
            "context",
            "dataset",
            "experimental",
            "mint",
            "nn",
            "numpy",
            "ops",
            "testing",
            "train",
        ],
    )

__all__ = [
    "AllocationError",
    "CheckpointError",
    "Container",
    "Coverage",
    "DTypeError",
    "Diagnostic",
    "Error",
    "Executable",
    "FileError",
    "MemoryUse",
    "ModelError",
    "Profile",
    "ProfiledStep",
    "Report",
    "Requirement",
    "ShapeError",
    "SizeLimits",
    "TraceError",
    "UnsupportedError",
    "UsageError",
    "Value",
    "check",
    "compile",
    "export",
    "onnx",
    "torch_rule",
]
