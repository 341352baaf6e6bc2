"""Reads an ONNX or a MindIR model into the checker."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from primir._base.errors import UsageError
from primir._base.report import encodable
from primir._checking.values import Values, flattened_values, refuse_values
from primir._native import MindirModel, OnnxModel

MAX_SIZE = 2**63 - 1


class ModelProto(Protocol):
    """What primir needs of `onnx.ModelProto`, so that it need not import onnx."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802
    def ParseFromString(self, serialized: bytes, /) -> object: ...  # noqa: N802


def names_python_model(model: object) -> bool:
    """`file.py:Name` or `package.module:Name`, unless a file is called that."""
    pattern = r"(?s).*\.py(:.*)?|[\w.]+:[\w.]+(\(.*\))?"
    return (
        isinstance(model, str)
        and bool(re.fullmatch(pattern, model))
        and (model.endswith(".py") or not os.path.exists(model))
    )


def valid_sizes(dims: Mapping[str, int] | None) -> dict[str, int]:
    for name, size in (dims or {}).items():
        if not hasattr(size, "__index__") or not 0 <= size <= MAX_SIZE:
            raise UsageError(f"the size {encodable(name)} must be an integer from 0 to 2**63 - 1, not {size!r}")
    return {encodable(name): int(size) for name, size in (dims or {}).items()}


def typed_inputs(specs: Sequence[object]) -> list[tuple[str, str]]:
    inputs = []
    for spec in specs:
        text = spec._type_text() if hasattr(spec, "_type_text") else spec
        if not isinstance(text, str):
            raise UsageError(f"an input's type is a string like 'f32[batch,3,H,W]', not {spec!r}")
        name, _, type_text = encodable(text).rpartition("=")
        inputs.append((name.strip(), type_text))
    return inputs


def load_onnx(
    model: object, specs: Sequence[object] = (), dims: Mapping[str, int] | None = None, values: Values | None = None
) -> OnnxModel:
    inputs, sizes, constants = typed_inputs(specs), valid_sizes(dims), flattened_values(values)
    if isinstance(model, str | os.PathLike):
        return OnnxModel.load(model, inputs, sizes, constants)
    if isinstance(model, bytes):
        return OnnxModel.parse(model, inputs, sizes, constants)
    if hasattr(model, "SerializeToString"):
        return OnnxModel.parse(model.SerializeToString(), inputs, sizes, constants)
    raise UsageError(
        f"a model is a path, an onnx.ModelProto or its bytes, a Cell or a function, not {type(model).__name__}"
    )


def load_file(
    model: object, specs: Sequence[object], dims: Mapping[str, int] | None, values: Values | None = None
) -> OnnxModel | MindirModel:
    if isinstance(model, str | os.PathLike) and os.fsdecode(model).lower().endswith(".mindir"):
        refuse_values(values)
        return MindirModel.load(model, typed_inputs(specs), valid_sizes(dims))
    return load_onnx(model, specs, dims, values)
