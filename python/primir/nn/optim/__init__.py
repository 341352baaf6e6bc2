"""Optimizers."""

from primir.nn.optim.adam import Adam, AdamWeightDecay
from primir.nn.optim.optimizer import Optimizer
from primir.nn.optim.sgd import SGD, Momentum

__all__ = ["SGD", "Adam", "AdamWeightDecay", "Momentum", "Optimizer"]
