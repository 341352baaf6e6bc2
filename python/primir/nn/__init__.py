"""Cells: layers, containers and losses."""

from primir.nn import layer as layer
from primir.nn.cell import Cell as Cell
from primir.nn.layer import *  # noqa: F403
