"""Traces a PyTorch model. Importing this module imports torch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from primir._driver.tracing import FailedModel, arguments_of, traced
from primir._torch import models
from primir._torch.frontend import TorchFrontend
from primir._torch.tensors import torch_tensor
from primir._tracing import trees
from primir._tracing.program import Program, Tracer
from primir.nn._saving.checkpoints import load_checkpoint


def load_weights(model: Any, path: str) -> None:
    if path.endswith(".safetensors"):
        state = {name: torch_tensor(values.asnumpy()) for name, values in load_checkpoint(path).items()}
        models.load_state(model, state, path)
    else:
        models.load_state(model, models.read_state(path), path)


def trace_torch_model(
    model: Callable[..., Any], specs: Sequence[object], dims: Mapping[str, int], for_inference: bool
) -> Program | FailedModel:
    frontend = TorchFrontend(for_inference)
    function = models.traceable(model, frontend)
    args, kwargs = arguments_of(function, frontend, trees.mapped(models.type_of, list(specs)), {})
    return traced(Tracer(function, frontend, dims), args, kwargs)
