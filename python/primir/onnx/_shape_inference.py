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
