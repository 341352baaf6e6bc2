"""The losses."""

from primir.nn.loss.ctc import *  # noqa: F403
from primir.nn.loss.loss import *  # noqa: F403
