"""Traces a PyTorch model. Importing this module imports torch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from primir._driver.tracing import FailedModel, arguments_of, traced
from primir._torch import models
from primir._torch.frontend import TorchFrontend
from primir._torch.tensors import torch_tensor
from primir._tracing import trees
from primir._tracing.conditions import relations_in
from primir._tracing.program import Program, Tracer
from primir.nn._saving.checkpoints import load_checkpoint

_MAX_CASES = 3


def load_weights(model: Any, path: str) -> None:
    if path.endswith(".safetensors"):
        state = {name: torch_tensor(values.asnumpy()) for name, values in load_checkpoint(path).items()}
        models.load_state(model, state, path)
    else:
        models.load_state(model, models.read_state(path), path)


def trace_torch_model(
    model: Callable[..., Any], specs: Sequence[object], dims: Mapping[str, int], for_inference: bool
) -> Program | FailedModel:
    """Where a branch on sizes gives None on one side and a tensor on the other, the whole model becomes the branch."""

    def attempt(cases: list[str]) -> Program | FailedModel:
        frontend = TorchFrontend(for_inference)
        function = models.traceable(model, frontend, cases)
        args, kwargs = arguments_of(function, frontend, trees.mapped(models.type_of, list(specs)), {})
        return traced(Tracer(function, frontend, dims), args, kwargs)

    cases: list[str] = []
    first = result = attempt(cases)
    while isinstance(result, FailedModel):
        test = result.trace.unjoined if result.trace else None
        if test is None or test.depends_on_data or "on one path and" not in result.fault.message:
            return first
        more = [text for text in relations_in(test) if text not in cases]
        if not more or len(cases := cases + more) > _MAX_CASES:
            return first
        result = attempt(cases)
    return result
