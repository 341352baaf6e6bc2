"""A model that was read from a file."""

import os
from collections.abc import Mapping

from primir import _check
from primir._errors import UsageError, refuse_encryption
from primir._native import TracedModel
from primir._report import Report
from primir.common.parameter import Parameter


def parameters_of(model: TracedModel) -> list[Parameter]:
    """They share the model's weights, which are read when they are needed."""
    return [Parameter._sharing(name, storage) for name, storage in model.weights()]


class Graph:
    """A checked model from `primir.load`. `nn.GraphCell` makes a cell of it."""

    report: Report

    def __init__(self, model: TracedModel, report: Report) -> None:
        self._model, self.report = model, report


def load(
    file_name: str | os.PathLike[str],
    *specs: str,
    dims: Mapping[str, int] | None = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
) -> Graph:
    """Reads and checks a `.mindir` or an ONNX file, with its weights. `specs` and `dims` are as for `primir.check`."""
    refuse_encryption(dec_key)
    if not isinstance(file_name, str | os.PathLike) or _check.names_python_model(file_name):
        raise UsageError(f"load takes the path of a .mindir or an ONNX file, not {file_name!r}")
    loaded = _check.load(file_name, specs, dims)
    _check.raise_if_faulty(loaded.checked, loaded.advice)
    model = loaded.checked.as_graph()  # type: ignore[union-attr]
    model.read_tensors()
    return Graph(model, _check.report_of(loaded.checked))
