"""MindSpore's `ops.operations`, which models import as `P`. All its names are those of `ops`."""

from primir.ops._names import *  # noqa: F403
