"""Which ops pass a gradient to integers and bools. MindSpore gives those one, in their own dtype.

It starts at a cast that the program writes, or at an argument or a weight that is differentiated by.
"""

from collections.abc import Sequence
from typing import Any

_OF_FIRST = """
    Abs Cast CumProd CumSum Gather Identity Neg ReLU ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Reshape Square
    StridedSlice Tile Transpose UnsortedSegmentSum onnx.CastLike onnx.Compress onnx.DepthToSpace onnx.Expand
    onnx.Flatten onnx.GatherElements onnx.GatherND onnx.MaxPool onnx.Slice onnx.SpaceToDepth onnx.Split onnx.Squeeze
    onnx.TopK onnx.Trilu onnx.Unsqueeze
"""
_OF_ALL = """
    Add BiasAdd Concat Maximum Minimum Mul Pow Sub onnx.Clip onnx.Div onnx.Einsum onnx.Gemm onnx.MatMul onnx.Mod
    onnx.Sum
"""
_DATA = {
    **dict.fromkeys(_OF_FIRST.split(), slice(1)),
    **dict.fromkeys(_OF_ALL.split(), slice(None)),
    **dict.fromkeys(("onnx.Pad", "onnx.ScatterElements", "onnx.ScatterND"), slice(0, 3, 2)),
    "Where": slice(1, 3),
}


def name_of(op: Any) -> str:
    return op if isinstance(op, str) else op.name


def is_discrete(dtype: str) -> bool:
    return dtype.startswith(("int", "uint", "bool"))


def data_positions(op: Any, operands: Sequence[object]) -> range:
    """The operands whose elements make up the result. Indices, masks and what is only compared are not among them."""
    return range(len(operands))[_DATA.get(name_of(op), slice(0))]


def data_count(op: Any, results: Sequence[object]) -> int:
    """How many of the first results are made of those elements."""
    return len(results) if name_of(op) == "onnx.Split" else 1
