"""Optimizers with `param_groups`, whose learning rates `lr_scheduler` can change."""

from primir.experimental.optim import lr_scheduler as lr_scheduler
from primir.experimental.optim._adam import Adam, Adamax, AdamW, NAdam, RAdam
from primir.experimental.optim._descent import SGD, Adadelta, Adagrad, RMSprop
from primir.experimental.optim.optimizer import Optimizer

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "Optimizer", "RAdam", "RMSprop"]
