"""The rule of `com.example.Frames`, which cuts signals into frames of equal length."""

from primir.onnx.rules import TensorInfo, register, require


@register("com.example", "Frames")
def frames(signal: TensorInfo, *, length: int) -> TensorInfo:
    require(len(signal.shape) == 2, "signal must have rank 2")
    batch, samples = signal.shape
    require(samples % length == 0, f"{samples} samples cannot form frames of {length}")
    return TensorInfo(signal.dtype, (batch, samples // length, length))
