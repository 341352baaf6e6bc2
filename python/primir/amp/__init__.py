"""Mixed precision, and the scaling of the loss that it needs."""

from primir.amp._managers import DynamicLossScaleManager, FixedLossScaleManager, LossScaleManager
from primir.amp._networks import (
    auto_mixed_precision,
    build_train_network,
    custom_mixed_precision,
    get_black_list,
    get_white_list,
)
from primir.amp._scalers import DynamicLossScaler, LossScaler, StaticLossScaler
from primir.nn.loss_scale import all_finite

__all__ = [
    "DynamicLossScaleManager",
    "DynamicLossScaler",
    "FixedLossScaleManager",
    "LossScaleManager",
    "LossScaler",
    "StaticLossScaler",
    "all_finite",
    "auto_mixed_precision",
    "build_train_network",
    "custom_mixed_precision",
    "get_black_list",
    "get_white_list",
]
