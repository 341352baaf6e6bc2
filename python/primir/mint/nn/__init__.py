"""Cells with PyTorch's arguments and names of parameters."""

from primir.mint.nn import functional as functional
from primir.mint.nn._activations import *  # noqa: F403
from primir.mint.nn._convolutions import *  # noqa: F403
from primir.mint.nn._linear import *  # noqa: F403
from primir.mint.nn._losses import *  # noqa: F403
from primir.mint.nn._normalization import *  # noqa: F403
from primir.mint.nn._padding import *  # noqa: F403
from primir.mint.nn._resampling import *  # noqa: F403
from primir.nn.layer import activation as _activation
from primir.nn.layer import basic as _basic

# In MindSpore too, these are the classes of `nn`.
Identity, ReLU = _basic.Identity, _activation.ReLU
Hardshrink, Hardsigmoid, Hardswish = _activation.HShrink, _activation.HSigmoid, _activation.HSwish
Softshrink = _activation.SoftShrink
