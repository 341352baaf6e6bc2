"""`Model`, with its callbacks and metrics."""

from primir import amp as amp
from primir.amp import DynamicLossScaleManager, FixedLossScaleManager, LossScaleManager, build_train_network
from primir.nn import metrics as metrics
from primir.nn._saving.checkpoints import load_checkpoint, load_param_into_net, save_checkpoint
from primir.nn._saving.graph import load
from primir.nn.metrics import *  # noqa: F403
from primir.train import callback as callback
from primir.train.callback import *  # noqa: F403
from primir.train.model import Model

__all__ = [
    "DynamicLossScaleManager",
    "FixedLossScaleManager",
    "LossScaleManager",
    "Model",
    "build_train_network",
    "load",
    "load_checkpoint",
    "load_param_into_net",
    "save_checkpoint",
]
__all__ += callback.__all__
__all__ += metrics.__all__
