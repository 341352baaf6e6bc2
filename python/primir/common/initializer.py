"""Ways to fill a parameter."""

from primir._tensors.initializer import *  # noqa: F403
from primir._tensors.initializer import __all__ as __all__

# Models that fill their own weights import these.
from primir._tensors.initializer import _calculate_correct_fan as _calculate_correct_fan
from primir._tensors.initializer import _calculate_fan_in_and_fan_out as _calculate_fan_in_and_fan_out
from primir._tensors.initializer import _calculate_gain as _calculate_gain
