"""The functions of `torch`."""

from primir._torchlike.arithmetic import *  # noqa: F403
from primir._torchlike.comparison import *  # noqa: F403
from primir._torchlike.creation import *  # noqa: F403
from primir._torchlike.indexing import *  # noqa: F403
from primir._torchlike.joining import *  # noqa: F403
from primir._torchlike.ordering import *  # noqa: F403
from primir._torchlike.products import *  # noqa: F403
from primir._torchlike.reductions import *  # noqa: F403
from primir._torchlike.shapes import *  # noqa: F403
from primir._torchlike.unary import *  # noqa: F403
