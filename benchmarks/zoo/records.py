"""What a recording holds: `NAME.json` for every model, and `NAME.values.json` for the smallest of each file."""

import json
import re
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from benchmarks.zoo import seeded


class Run(TypedDict):
    """One call in eager mode, with a batch of one."""

    height: int
    width: int
    shape: list[int] | None
    """The output's shape, or None after an error."""
    error: str | None


class Model(TypedDict):
    name: str
    file: str
    parameter_count: int | None
    """The number of elements, or None if the model cannot be built."""
    own: Run
    """The run at the size that the model is built for."""
    others: list[Run]
    """The attempts at a second size, up to the first that ran."""


class Parameter(TypedDict):
    path: str
    name: str
    shape: list[int]
    dtype: str
    seeded: bool


class Values(TypedDict):
    """The output for `seeded.BATCH` seeded images under seeded weights."""

    gain: float
    magnitude: float
    """The root mean square of the output."""
    dependence: float
    """The root mean square of the difference between the outputs for the two images."""
    noise: float
    """The largest change of the output when the input changes by about one rounding error."""
    parameters: list[Parameter]
    output: list[list[float]]


def describe_parameters(net: Any) -> list[Parameter]:
    def describe(path: str, parameter: Any) -> Parameter:
        dtype = str(parameter.dtype).lower()
        return Parameter(
            path=path,
            name=parameter.name,
            shape=list(parameter.shape),
            dtype=dtype,
            seeded=seeded.is_seeded(path, dtype, parameter.requires_grad),
        )

    return [describe(path, parameter) for path, parameter in net.parameters_and_names()]


def set_weights(net: Any, tensor: Any, parameters: list[Parameter], gain: float) -> None:
    """Give `net` the seeded weights. `tensor` is the Tensor class of the implementation at hand."""
    actual = dict(net.parameters_and_names())
    for parameter in parameters:
        if parameter["seeded"]:
            value = seeded.weight(parameter["path"], parameter["shape"], gain)
            actual[parameter["path"]].set_data(tensor(np.asarray(value, parameter["dtype"])))


def describe_error(error: Exception) -> str:
    """One line, without the native stack that MindSpore appends."""
    message = " ".join(re.sub(r"-{10,}", "", str(error).partition("- C++ Call Stack")[0]).split())
    return f"{type(error).__name__}: {message}"[:400]


def write(path: Path, contents: object) -> None:
    """Write JSON so that an interruption leaves no partial file."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(contents))
    partial.replace(path)


def model_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.json"


def values_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.values.json"


def load_model(folder: Path, name: str) -> Model | None:
    path = model_path(folder, name)
    return json.loads(path.read_bytes()) if path.exists() else None


def load_values(folder: Path, name: str) -> Values | None:
    path = values_path(folder, name)
    return json.loads(path.read_bytes()) if path.exists() else None
