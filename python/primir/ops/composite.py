"""MindSpore's `ops.composite`, which models import as `C`. All its names are those of `ops`."""

from primir.ops._names import *  # noqa: F403
