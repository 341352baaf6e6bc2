"""Loads a model into the native checker, and turns what that finds into a report or an exception."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from primir._advice import advice_on_sizes
from primir._errors import DTypeError, Error, ModelError, ShapeError, UsageError
from primir._native import MindirModel, OnnxModel, TracedModel
from primir._report import Coverage, Diagnostic, Report, Requirement, value_of

if TYPE_CHECKING:
    from primir._traced_model import FailedModel
    from primir._tracing.program import Program

MAX_SIZE = 2**63 - 1


class ModelProto(Protocol):
    """What primir needs of `onnx.ModelProto`, so that it need not import onnx."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802
    def ParseFromString(self, serialized: bytes, /) -> object: ...  # noqa: N802


Model: TypeAlias = str | os.PathLike[str] | bytes | ModelProto | Callable[..., Any]


def encodable(text: str) -> str:
    """A command line can hold bytes that are no text. They name nothing, and the checker then says so."""
    return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class Loaded:
    checked: "OnnxModel | MindirModel | TracedModel | FailedModel"
    program: "Program | None" = None
    """For a Python model without a fault."""
    advice: tuple[str, ...] = ()
    """Further lines for the first error, if the caller's sizes break a requirement."""


def _sizes(dims: Mapping[str, int] | None) -> dict[str, int]:
    for name, size in (dims or {}).items():
        if not hasattr(size, "__index__") or not 0 <= size <= MAX_SIZE:
            raise UsageError(f"the size {encodable(name)} must be an integer from 0 to 2**63 - 1, not {size!r}")
    return {encodable(name): int(size) for name, size in (dims or {}).items()}


def names_python_model(model: object) -> bool:
    """`file.py:Name` or `package.module:Name`, unless a file is called that."""
    pattern = r"(?s).*\.py(:.*)?|[\w.]+:[\w.]+(\(.*\))?"
    return (
        isinstance(model, str)
        and bool(re.fullmatch(pattern, model))
        and (model.endswith(".py") or not os.path.exists(model))
    )


def load(
    model: Model, specs: Sequence[object] = (), dims: Mapping[str, int] | None = None, *, for_inference: bool = False
) -> Loaded:
    """With `for_inference`, cells are traced as they run outside training."""
    loaded = _load(model, specs, dims, for_inference)
    if loaded.checked.ok or not dims:
        return loaded
    is_python = callable(model) or names_python_model(model)
    advice = advice_on_sizes(
        lambda kept: _load(model, specs, kept, for_inference), _sizes(dims), may_need_numbers=is_python
    )
    return replace(loaded, advice=advice)


def _load(model: Model, specs: Sequence[object], dims: Mapping[str, int] | None, for_inference: bool) -> Loaded:
    if callable(model) or names_python_model(model):
        from primir._traced_model import FailedModel, load_python_model

        specs = [encodable(x) if isinstance(x, str) else x for x in specs]
        traced = load_python_model(model, specs, _sizes(dims), for_inference)
        return Loaded(traced) if isinstance(traced, FailedModel) else Loaded(traced.model, traced)
    if isinstance(model, str | os.PathLike) and os.fsdecode(model).lower().endswith(".mindir"):
        return Loaded(MindirModel.load(model, _input_types(specs), _sizes(dims)))
    return Loaded(load_onnx(model, specs, dims))


def _input_types(specs: Sequence[object]) -> list[tuple[str, str]]:
    inputs = []
    for spec in specs:
        text = spec._type_text() if hasattr(spec, "_type_text") else spec
        if not isinstance(text, str):
            raise UsageError(f"an input's type is a string like 'f32[batch,3,H,W]', not {spec!r}")
        name, _, type_text = encodable(text).rpartition("=")
        inputs.append((name.strip(), type_text))
    return inputs


def load_onnx(model: object, specs: Sequence[object] = (), dims: Mapping[str, int] | None = None) -> OnnxModel:
    inputs, sizes = _input_types(specs), _sizes(dims)
    if isinstance(model, str | os.PathLike):
        return OnnxModel.load(model, inputs, sizes)
    if isinstance(model, bytes):
        return OnnxModel.parse(model, inputs, sizes)
    if hasattr(model, "SerializeToString"):
        return OnnxModel.parse(model.SerializeToString(), inputs, sizes)
    raise UsageError(
        f"a model is a path, an onnx.ModelProto or its bytes, a Cell or a function, not {type(model).__name__}"
    )


def report_of(model: "OnnxModel | MindirModel | TracedModel | FailedModel", advice: Sequence[str] = ()) -> Report:
    diagnostics = [Diagnostic(severity, message, where) for severity, message, where, _ in model.diagnostics()]
    if advice:
        i, first = next((i, found) for i, found in enumerate(diagnostics) if found.severity == "error")
        diagnostics[i] = replace(first, message="\n".join([first.message, *advice]))
    report = Report(
        inputs=tuple(value_of(*row) for row in model.inputs()),
        outputs=tuple(value_of(*row) for row in model.outputs()),
        requires=tuple(Requirement(*row) for row in model.requirements()),
        diagnostics=tuple(diagnostics),
        coverage=Coverage(*model.coverage()),
        assumes=tuple(Requirement(*row) for row in model.assumptions()),
    )
    if "IPython" in sys.modules:  # Elsewhere nothing would display the graph.
        from primir._show.flow import flow_of

        vars(report)["_flow"] = flow_of(model)
    return report


def raise_if_faulty(model: "OnnxModel | MindirModel | TracedModel | FailedModel", advice: Sequence[str] = ()) -> None:
    if model.ok:
        return
    report = report_of(model, advice)
    about_dtype = next(about_dtype for severity, _, _, about_dtype in model.diagnostics() if severity == "error")
    cause = getattr(model, "error", None)
    kind = type(cause) if isinstance(cause, ModelError) else DTypeError if about_dtype else ShapeError
    error = kind("\n".join(error.message for error in report.errors))
    error.report = report
    raise error from (None if isinstance(cause, Error) else cause)


def check(model: Model, *specs: object, dims: Mapping[str, int] | None = None, raise_on_error: bool = True) -> Report:
    """Infer the type of every value of a model, and the input sizes for which it runs. No weights are read.

    Args:
        model: The path of an ONNX or .mindir file, an `onnx.ModelProto` or its bytes; or a Cell, a function,
            or `"net.py:Net"`.
        specs: Types that replace those of the model's inputs: `"f32[batch,3,H,W]"` in order, or `"x=f32[1,3]"`.
            A Tensor stands for its type. For a Python model they may be nested in tuples, lists and dicts, and any
            other value is passed as it is.
        dims: Numbers for the inputs' symbols, such as `{"seq": 512}`.
        raise_on_error: If false, a faulty model gives a report whose `ok` is false.

    Raises:
        ShapeError, DTypeError, TraceError: The model is at fault. The exception's `report` has all that was found.
        FileError: The file cannot be read, or is no model.
        UsageError: A spec or a size is malformed, or names something that the model lacks.
    """
    loaded = load(model, specs, dims)
    if raise_on_error:
        raise_if_faulty(loaded.checked, loaded.advice)
    return report_of(loaded.checked, loaded.advice)
