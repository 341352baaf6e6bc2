"""MindSpore's `ops.functional`, which models import as `F`. All its names are those of `ops`."""

from primir.ops._names import *  # noqa: F403
