"""What `Model` calls before and after each run, epoch and step."""

from primir.train.callback._callback import Callback, LambdaCallback, RunContext
from primir.train.callback._checkpoint import CheckpointConfig, ModelCheckpoint
from primir.train.callback._monitors import History, LossMonitor, TimeMonitor
from primir.train.callback._steering import EarlyStopping, LearningRateScheduler, ReduceLROnPlateau

__all__ = [
    "Callback",
    "CheckpointConfig",
    "EarlyStopping",
    "History",
    "LambdaCallback",
    "LearningRateScheduler",
    "LossMonitor",
    "ModelCheckpoint",
    "ReduceLROnPlateau",
    "RunContext",
    "TimeMonitor",
]
