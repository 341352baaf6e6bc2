"""The losses."""

from primir.nn.loss.loss import *  # noqa: F403
