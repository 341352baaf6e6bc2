"""NumPy's interface on tensors, as `mindspore.numpy` has it. Python numbers give int32 and float32."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from primir._base.dtype import bool_ as bool_
from primir._base.dtype import float16 as float16
from primir._base.dtype import float32 as float32
from primir._base.dtype import float64 as float64
from primir._base.dtype import int8 as int8
from primir._base.dtype import int16 as int16
from primir._base.dtype import int32 as int32
from primir._base.dtype import int64 as int64
from primir._base.dtype import uint8 as uint8
from primir.numpy._arrays import *  # noqa: F403
from primir.numpy._creation import *  # noqa: F403
from primir.numpy._math import *  # noqa: F403
from primir.numpy._reduce import *  # noqa: F403

newaxis = None
