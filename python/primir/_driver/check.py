"""Checks a model of any kind."""

from collections.abc import Mapping

from primir._base.report import Report
from primir._checking.reports import raise_if_faulty, report_of
from primir._checking.values import Values
from primir._driver.loading import Model, load


def check(
    model: Model,
    *specs: object,
    dims: Mapping[str, int] | None = None,
    values: Values | None = None,
    raise_on_error: bool = True,
) -> Report:
    """Infer the type of every value of a model, and the input sizes for which it runs. No weights are read.

    Args:
        model: The path of an ONNX or .mindir file, an `onnx.ModelProto` or its bytes; or a Cell, a function,
            or `"net.py:Net"`.
        specs: Types that replace those of the model's inputs: `"f32[batch,3,H,W]"` in order, or `"x=f32[1,3]"`.
            A Tensor stands for its type. For a Python model they may be nested in tuples, lists and dicts, and any
            other value is passed as it is.
        dims: Numbers for the inputs' symbols, such as `{"seq": 512}`.
        values: Values for small inputs of an ONNX model, such as `{"sr": 16000}`. Those become constants.
        raise_on_error: If false, a faulty model gives a report whose `ok` is false.

    Raises:
        ShapeError, DTypeError, TraceError: The model is at fault. The exception's `report` has all that was found.
        FileError: The file cannot be read, or is no model.
        UsageError: A spec or a size is malformed, or names something that the model lacks.
    """
    loaded = load(model, specs, dims, values=values)
    if raise_on_error:
        raise_if_faulty(loaded.checked, loaded.advice)
    return report_of(loaded.checked, loaded.advice)
