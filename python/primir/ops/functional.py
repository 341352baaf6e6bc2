"""MindSpore's `ops.functional`, which models import as `F`. All its names are those of `ops`."""

from primir.ops import *  # noqa: F403
