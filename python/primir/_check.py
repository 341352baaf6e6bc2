"""Loads a model into the native checker, and turns what that finds into a report or an exception."""

import os
from collections.abc import Iterable, Mapping
from typing import Protocol, TypeAlias

from primir._errors import DTypeError, ShapeError, UsageError
from primir._native import OnnxModel
from primir._report import Coverage, Diagnostic, Report, Requirement, Value

MAX_SIZE = 2**63 - 1


class ModelProto(Protocol):
    """What primir needs of `onnx.ModelProto`, so that it need not import onnx."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802
    def ParseFromString(self, serialized: bytes, /) -> object: ...  # noqa: N802


Model: TypeAlias = str | os.PathLike[str] | bytes | ModelProto


def encodable(text: str) -> str:
    """A command line can hold bytes that are no text. They name nothing, and the checker then says so."""
    return text.encode(errors="backslashreplace").decode()


def load(model: Model, specs: Iterable[str] = (), dims: Mapping[str, int] | None = None) -> OnnxModel:
    inputs = []
    for spec in specs:
        if not isinstance(spec, str):
            raise UsageError(f"an input's type is a string like 'f32[batch,3,H,W]', not {spec!r}")
        name, _, type_text = encodable(spec).rpartition("=")
        inputs.append((name.strip(), type_text))
    sizes = {encodable(name): size for name, size in (dims or {}).items()}
    for name, size in sizes.items():
        if not hasattr(size, "__index__") or not 0 <= size <= MAX_SIZE:
            raise UsageError(f"the size {name} must be an integer from 0 to 2**63 - 1, not {size!r}")

    if isinstance(model, str | os.PathLike):
        return OnnxModel.load(model, inputs, sizes)
    if isinstance(model, bytes):
        return OnnxModel.parse(model, inputs, sizes)
    if hasattr(model, "SerializeToString"):
        return OnnxModel.parse(model.SerializeToString(), inputs, sizes)
    raise UsageError(f"a model is a path, an onnx.ModelProto or its bytes, not {type(model).__name__}")


def report_of(model: OnnxModel) -> Report:
    return Report(
        inputs=tuple(Value(*row) for row in model.inputs()),
        outputs=tuple(Value(*row) for row in model.outputs()),
        requires=tuple(Requirement(*row) for row in model.requirements()),
        diagnostics=tuple(Diagnostic(severity, message, where) for severity, message, where, _ in model.diagnostics()),
        coverage=Coverage(*model.coverage()),
    )


def raise_if_faulty(model: OnnxModel) -> None:
    if model.ok:
        return
    report = report_of(model)
    about_dtype = next(about_dtype for severity, _, _, about_dtype in model.diagnostics() if severity == "error")
    error = (DTypeError if about_dtype else ShapeError)("\n".join(error.message for error in report.errors))
    error.report = report
    raise error


def check(model: Model, *specs: str, dims: Mapping[str, int] | None = None, raise_on_error: bool = True) -> Report:
    """Infer the type of every value of a model, and the input sizes for which it runs. No weights are read.

    Args:
        model: The path of an ONNX file, an `onnx.ModelProto`, or its bytes.
        specs: Types that replace those of the model's inputs: `"f32[batch,3,H,W]"` in order, or `"x=f32[1,3]"`.
        dims: Numbers for the inputs' symbols, such as `{"seq": 512}`.
        raise_on_error: If false, a faulty model gives a report whose `ok` is false.

    Raises:
        ShapeError, DTypeError: The model is at fault. The exception's `report` has all that was found.
        FileError: The file cannot be read, or is no model.
        UsageError: A spec or a size is malformed, or names something that the model lacks.
    """
    loaded = load(model, specs, dims)
    if raise_on_error:
        raise_if_faulty(loaded)
    return report_of(loaded)
