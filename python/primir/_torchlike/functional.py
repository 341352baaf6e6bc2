"""The functions of `torch.nn.functional`."""

from primir._torchlike.activations import *  # noqa: F403
from primir._torchlike.attention import *  # noqa: F403
from primir._torchlike.layers import *  # noqa: F403
from primir._torchlike.losses import *  # noqa: F403
from primir._torchlike.resampling import *  # noqa: F403
from primir._torchlike.windows import *  # noqa: F403
