from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from primir._base.errors import UsageError
from primir._checking.files import ModelProto
from primir._checking.values import Values

Model = TypeVar("Model", bound=ModelProto | bytes)


def simplify(
    model: Model,
    *specs: object,
    dims: Mapping[str, int] | None = None,
    values: Values | None = None,
    skip: Sequence[str] = (),
    keep: Sequence[str] = (),
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    trust_labels: bool = False,
    compare: bool = True,
) -> Model:
    """A copy of an `onnx.ModelProto` or its bytes with fewer nodes, and the same results for all sizes that it accepts.

    Args:
        model: It is left as it is.
        specs, dims: Types and sizes that the copy's inputs get, as for `primir.check`.
        values: Values for small inputs, which the copy has as constants in their place.
        skip: The names of passes to leave out.
        keep: Values that stay, under their names.
        inputs, outputs: Values at which to cut the model.
        trust_labels: Take axes with one name to be equal, which runtimes do not enforce.
        compare: Run both at several sizes, if primir can run the model.

    Raises:
        ShapeError, DTypeError: The model is at fault.
        ModelError: The results differ.
    """
    from primir._driver.simplify import Request, compare_draft, simplified  # A check starts sooner without it.

    given: Any = model
    if not isinstance(model, bytes) and not hasattr(model, "ParseFromString"):
        raise UsageError(f"simplify takes an onnx.ModelProto or its bytes, not {type(model).__name__}")
    data = model if isinstance(model, bytes) else given.SerializeToString()
    request = Request(specs, dims, values, skip, keep, inputs, outputs, trust_labels)
    result = simplified(data, request)
    if compare:
        compare_draft(data, result, request)
    if isinstance(model, bytes):
        return cast(Model, result.encoded())
    copy = type(given)()
    copy.ParseFromString(result.encoded())
    return cast(Model, copy)
