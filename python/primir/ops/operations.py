"""MindSpore's `ops.operations`, which models import as `P`. All its names are those of `ops`."""

from primir.ops import *  # noqa: F403
