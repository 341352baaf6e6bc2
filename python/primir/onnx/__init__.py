"""primir behind the interfaces of the `onnx` package."""

from primir.onnx import backend
from primir.onnx._shape_inference import infer_shapes, infer_shapes_path
from primir.onnx._simplify import simplify

__all__ = ["backend", "infer_shapes", "infer_shapes_path", "simplify"]
