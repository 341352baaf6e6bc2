"""Checks a cell or a function for the inputs that a caller describes."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from primir._base.errors import UsageError
from primir._driver.frameworks import is_torch
from primir._driver.model_files import builder_of
from primir._driver.tracing import FailedModel, arguments_of, traced
from primir._tensors.frontend import MINDSPORE
from primir._tracing.program import Program, Tracer
from primir.nn.cell import Cell


def load_python_model(
    model: Any,
    specs: Sequence[object],
    dims: Mapping[str, int],
    for_inference: bool,
    with_weights: bool = True,
    checkpoint: str | None = None,
) -> Program | FailedModel:
    """`model` is a cell, a module, a function, or a text like `net.py:Net(depth=50)`.

    The last two arguments concern PyTorch, whose weights are made with the model and must be loaded before a trace.
    """
    if isinstance(model, str):
        build = builder_of(model)
        try:
            model = _built(build, with_weights or checkpoint is not None)
        except Exception as error:
            return FailedModel(error)
    if isinstance(model, type):
        raise UsageError(f"{model.__name__} is a class: give an instance of it")
    if not is_torch(model, specs):
        return (_trace_for_inference if for_inference else _trace_model)(model, specs, dims)

    from primir._driver.torch_models import load_weights, trace_torch_model

    if checkpoint is not None:
        load_weights(model, checkpoint)
    return trace_torch_model(model, specs, dims, for_inference)


def _built(build: Callable[[], Any], with_weights: bool) -> Any:
    if "torch" not in sys.modules:
        return build()

    from primir._torch.models import built

    return built(build, with_weights)


def _trace_for_inference(
    function: Callable[..., Any], specs: Sequence[object], dims: Mapping[str, int]
) -> Program | FailedModel:
    """Each cell gets its mode back afterwards."""
    modes: dict[Cell, bool] = {}

    def leave_training(candidates: Iterable[object]) -> bool:
        cells = [cell for x in candidates if isinstance(x, Cell) for _, cell in x.cells_and_names()]
        training = [cell for cell in cells if cell.training and cell not in modes]
        modes.update({cell: cell.training for cell in cells if cell not in modes})
        for cell in training:
            if cell.training:
                cell.set_train(False)
        return bool(training)

    try:
        leave_training([function, getattr(function, "__self__", None)])
        result = _trace_model(function, specs, dims)
        # Only a run shows which cells a function calls.
        if leave_training(cell for cell, _ in (result.trace.paths.layers.values() if result.trace else ())):
            result = _trace_model(function, specs, dims)
        return result
    finally:
        for cell, mode in modes.items():
            cell.training = mode


def _trace_model(
    function: Callable[..., Any], specs: Sequence[object], dims: Mapping[str, int]
) -> Program | FailedModel:
    declared = getattr(function, "_declared_inputs", None)
    args, kwargs = arguments_of(function, MINDSPORE, *(declared if declared and not specs else (specs, {})))
    return traced(Tracer(function, MINDSPORE, dims), args, kwargs)
