"""Optimizers."""

from primir.nn.optim.adam import Adam, AdaMax, AdamWeightDecay, Lamb
from primir.nn.optim.adaptive import FTRL, Adadelta, Adagrad, ProximalAdagrad, RMSProp, Rprop
from primir.nn.optim.optimizer import Optimizer
from primir.nn.optim.sgd import ASGD, SGD, Momentum

__all__ = [
    "ASGD",
    "FTRL",
    "SGD",
    "AdaMax",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamWeightDecay",
    "Lamb",
    "Momentum",
    "Optimizer",
    "ProximalAdagrad",
    "RMSProp",
    "Rprop",
]
