"""primir behind the interfaces of the `onnx` and `onnxruntime` packages."""

from typing import TYPE_CHECKING

from primir._base.lazy import offer_lazily
from primir.onnx import backend
from primir.onnx._shape_inference import infer_shapes, infer_shapes_path
from primir.onnx._simplify import simplify

if TYPE_CHECKING:
    from primir.onnx._io_binding import *  # noqa: F403
    from primir.onnx._metadata import *  # noqa: F403
    from primir.onnx._options import *  # noqa: F403
    from primir.onnx._providers import *  # noqa: F403
    from primir.onnx._session import *  # noqa: F403
else:
    offer_lazily(
        globals(),
        [
            "primir.onnx._providers",
            "primir.onnx._options",
            "primir.onnx._metadata",
            "primir.onnx._io_binding",
            "primir.onnx._session",
        ],
        ["rules"],
    )

__version__ = "1.32.0"
"""That of the ONNX Runtime whose interface this follows, since programs test it for features."""

__all__ = ["backend", "infer_shapes", "infer_shapes_path", "simplify"]
