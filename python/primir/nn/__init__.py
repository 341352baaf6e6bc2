"""Cells: layers, containers and losses."""

from primir.nn import layer as layer
from primir.nn import loss as loss
from primir.nn.cell import Cell as Cell
from primir.nn.layer import *  # noqa: F403
from primir.nn.loss import *  # noqa: F403
from primir.nn.optim import *  # noqa: F403
from primir.nn.wrap import *  # noqa: F403
