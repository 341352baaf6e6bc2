"""Evaluates what primir reports, and compares it with real tensors."""

import functools

from onnx import TensorProto, helper


def broadcast(*sizes):
    others = set(sizes) - {1}
    assert len(others) <= 1, f"{sizes} do not broadcast"
    return others.pop() if others else 1


@functools.cache
def compiled(formula):
    return compile(formula, "<formula>", "eval")


def evaluate(formula, binding):
    """The value of a size or a condition, and None if it has a symbol that the input sizes do not determine."""
    functions = {"min": min, "max": max, "broadcast": broadcast}
    code = compiled(str(formula))
    if not set(code.co_names) <= {*binding, *functions}:
        return None
    return eval(code, {"__builtins__": functions}, binding)


def sizes_of(value, binding):
    return None if value.shape is None else tuple(evaluate(size, binding) for size in value.shape)


def admits(report, binding):
    return all(evaluate(requirement.condition, binding) for requirement in report.requires)


def dtype_name(element_type):
    """primir's name for a `TensorProto` data type."""
    return "string" if element_type == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(element_type).name


def dtype_of(array):
    return dtype_name(helper.np_dtype_to_tensor_dtype(array.dtype))


def agrees(value, array, binding):
    """Whether all that is inferred about `value` is true of `array`."""
    sizes = sizes_of(value, binding)
    if value.dtype not in (None, dtype_of(array)):
        return False
    return sizes is None or (
        len(sizes) == array.ndim and all(size in (None, real) for size, real in zip(sizes, array.shape, strict=True))
    )


def describes(value, real, binding):
    """Whether all that is inferred about `value` is true of an array, a list of arrays or None."""
    held = value.container
    if held is None:
        return (value.dtype is None and value.shape is None) or agrees(value, real, binding)
    if held.kind == "optional":
        return held.present in (None, real is not None) and (real is None or describes(held.element, real, binding))
    return (
        evaluate(held.length, binding) in (None, len(real))
        and all(describes(held.element, item, binding) for item in real)
        and all(describes(type_, item, binding) for type_, item in zip(held.items or (), real, strict=False))
    )
