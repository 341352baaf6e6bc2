"""A model that was read from a file."""

import os
from collections.abc import Mapping

from primir._base.errors import UsageError, refuse_encryption
from primir._base.report import Report
from primir._checking.advice import advice_on_sizes
from primir._checking.files import load_file, names_python_model
from primir._checking.reports import raise_if_faulty, report_of
from primir._native import TracedModel
from primir._tensors.parameter import Parameter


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
    if not isinstance(file_name, str | os.PathLike) or names_python_model(file_name):
        raise UsageError(f"load takes the path of a .mindir or an ONNX file, not {file_name!r}")
    checked = load_file(file_name, specs, dims)
    raise_if_faulty(checked, advice_on_sizes(checked, lambda kept: load_file(file_name, specs, kept), dims))
    model = checked.as_graph()
    model.read_tensors()
    return Graph(model, report_of(checked))
