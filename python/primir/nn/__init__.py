"""Cells: layers, containers and losses. Optimizers, schedules and metrics are here too."""

from primir.nn import layer as layer
from primir.nn import loss as loss
from primir.nn.accumulation import *  # noqa: F403
from primir.nn.cell import Cell as Cell
from primir.nn.dynamic_lr import *  # noqa: F403
from primir.nn.layer import *  # noqa: F403
from primir.nn.learning_rate_schedule import *  # noqa: F403
from primir.nn.loss import *  # noqa: F403
from primir.nn.loss_scale import *  # noqa: F403
from primir.nn.metrics import *  # noqa: F403
from primir.nn.optim import *  # noqa: F403
from primir.nn.wrap import *  # noqa: F403
