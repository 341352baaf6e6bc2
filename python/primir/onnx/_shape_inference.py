import os
import warnings
from typing import Any, TypeVar, cast

from primir._base.errors import UsageError
from primir._checking.files import ModelProto, load_onnx
from primir._checking.reports import raise_if_faulty

Proto = TypeVar("Proto", bound=ModelProto)


def infer_shapes(
    model: Proto | bytes, check_type: bool = True, strict_mode: bool = True, data_prop: bool = True
) -> Proto:
    """A copy of an `onnx.ModelProto` or its bytes with the dtype and the shape of every value, and all else unchanged.

    This replaces `onnx.shape_inference.infer_shapes`, and takes its options.

    Args:
        model: It is left as it is.
        check_type: Has no effect, since dtypes are always checked.
        strict_mode: If false, a faulty model does not raise, and the values that a fault affects get no type.
        data_prop: Has no effect, since the values of small tensors are always followed.

    Raises:
        ShapeError, DTypeError: The model is at fault.
    """
    if isinstance(model, bytes):
        from onnx import ModelProto as OnnxProto  # The result is one, so the caller has the package.

        annotated: Any = OnnxProto()
    elif hasattr(model, "ParseFromString"):
        annotated = type(model)()
    else:
        raise UsageError(f"infer_shapes takes an onnx.ModelProto or its bytes, not {type(model).__name__}")
    checked = load_onnx(model)
    if strict_mode:
        raise_if_faulty(checked)
    encoded = checked.annotated()
    del checked  # The parser then finds its memory already mapped and in the cache.
    annotated.ParseFromString(encoded)
    return cast(Proto, annotated)


def infer_shapes_path(
    model_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str] = "",
    check_type: bool = True,
    strict_mode: bool = True,
    data_prop: bool = True,
) -> None:
    """`infer_shapes` from file to file, which reads no weights and so takes a model of any size.

    This replaces `onnx.shape_inference.infer_shapes_path`. Without `output_path` the model's own file is replaced,
    atomically. External weights that cannot be reached from the output are copied beside it.
    """
    for path in (model_path, output_path):
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"infer_shapes_path takes paths, not {type(path).__name__}: for a model, use infer_shapes")
    checked = load_onnx(model_path)
    if strict_mode:
        raise_if_faulty(checked)
    if not checked.save_annotated(output_path or model_path):
        warnings.warn("the model's external data files must be copied beside the output", stacklevel=2)
