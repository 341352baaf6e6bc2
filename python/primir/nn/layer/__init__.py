"""The layers."""

from primir.nn.layer.activation import *  # noqa: F403
from primir.nn.layer.attention import *  # noqa: F403
from primir.nn.layer.basic import *  # noqa: F403
from primir.nn.layer.bilinear import *  # noqa: F403
from primir.nn.layer.combined import *  # noqa: F403
from primir.nn.layer.container import *  # noqa: F403
from primir.nn.layer.conv import *  # noqa: F403
from primir.nn.layer.embedding import *  # noqa: F403
from primir.nn.layer.graph import *  # noqa: F403
from primir.nn.layer.image import *  # noqa: F403
from primir.nn.layer.math import *  # noqa: F403
from primir.nn.layer.normalization import *  # noqa: F403
from primir.nn.layer.padding import *  # noqa: F403
from primir.nn.layer.pooling import *  # noqa: F403
from primir.nn.layer.rnn_cells import *  # noqa: F403
from primir.nn.layer.rnns import *  # noqa: F403
from primir.nn.layer.transformer import *  # noqa: F403
