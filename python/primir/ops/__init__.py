"""Functions and primitives."""

from typing import TYPE_CHECKING

from primir._lazy import offer_lazily
from primir.ops import _indexing as _indexing
from primir.ops._activation import *  # noqa: F403
from primir.ops._arithmetic import *  # noqa: F403
from primir.ops._blocks import *  # noqa: F403
from primir.ops._casting import *  # noqa: F403
from primir.ops._comparison import *  # noqa: F403
from primir.ops._convolution import *  # noqa: F403
from primir.ops._creation import *  # noqa: F403
from primir.ops._einsum import *  # noqa: F403
from primir.ops._extremes import *  # noqa: F403
from primir.ops._functions import *  # noqa: F403
from primir.ops._gathering import *  # noqa: F403
from primir.ops._gradients import *  # noqa: F403
from primir.ops._joining import *  # noqa: F403
from primir.ops._linear import *  # noqa: F403
from primir.ops._loss import *  # noqa: F403
from primir.ops._normalization import *  # noqa: F403
from primir.ops._old_names import *  # noqa: F403
from primir.ops._padding import *  # noqa: F403
from primir.ops._pooling import *  # noqa: F403
from primir.ops._random import *  # noqa: F403
from primir.ops._reduce import *  # noqa: F403
from primir.ops._reshaping import *  # noqa: F403
from primir.ops._resize import *  # noqa: F403
from primir.ops._sampling import *  # noqa: F403
from primir.ops._scattering import *  # noqa: F403
from primir.ops._segments import *  # noqa: F403
from primir.ops._slicing import *  # noqa: F403
from primir.ops._sorting import *  # noqa: F403
from primir.ops._state import *  # noqa: F403
from primir.ops._statistics import *  # noqa: F403
from primir.ops._unary import *  # noqa: F403
from primir.ops.custom import *  # noqa: F403
from primir.ops.primitive import *  # noqa: F403

if TYPE_CHECKING:
    from primir.ops import composite as composite
    from primir.ops import functional as functional
    from primir.ops import operations as operations
else:
    offer_lazily(globals(), [], ["composite", "functional", "operations"])
