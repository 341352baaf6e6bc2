"""MindSpore's PyTorch-like interface: its names and signatures, over the functions of `_torchlike`."""

from primir.mint import distributed as distributed
from primir.mint import linalg as linalg
from primir.mint import nn as nn
from primir.mint._binary import *  # noqa: F403
from primir.mint._creation import *  # noqa: F403
from primir.mint._products import *  # noqa: F403
from primir.mint._reductions import *  # noqa: F403
from primir.mint._shapes import *  # noqa: F403
from primir.mint._unary import *  # noqa: F403
