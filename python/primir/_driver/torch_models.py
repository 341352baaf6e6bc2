"""Traces a PyTorch model. Importing this module imports torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from primir._driver.tracing import FailedModel, arguments_of, traced
from primir._torch import models
from primir._torch.frontend import Plan, TorchFrontend
from primir._torch.tensors import torch_tensor
from primir._tracing import trees
from primir._tracing.conditions import is_of_inputs
from primir._tracing.program import Program, Tracer
from primir._tracing.trace import Trace
from primir.nn._saving.checkpoints import load_checkpoint

_MAX_CASES = 3


def load_weights(model: Any, path: str) -> None:
    if path.endswith(".safetensors"):
        found = load_checkpoint(path)  # The file's metadata is among them, as text.
        state = {name: torch_tensor(x.asnumpy()) for name, x in found.items() if not isinstance(x, str)}
        models.load_state(model, state, path)
    else:
        models.load_state(model, models.read_state(path), path)


def _with_cases(plan: Plan, conditions: Sequence[str], trace: Trace) -> Plan:
    more = [text for text in dict.fromkeys(conditions) if text not in plan.cases]
    is_possible = len(plan.cases) + len(more) <= _MAX_CASES and all(is_of_inputs(text, trace) for text in more)
    return replace(plan, cases=(*plan.cases, *more)) if is_possible else plan


def _better(plan: Plan, result: Program | FailedModel, frontend: TorchFrontend) -> Plan:
    """The same plan if no other promises more."""
    if (trace := result.trace) is None:
        return plan
    if isinstance(result, Program):
        return _with_cases(plan, trace.doubts.get("kind") or trace.doubts.get("parts", []), trace)
    if frontend.assigns_to_constant:
        return replace(plan, keeps_all_tensors=True)
    conditions = vars(result.error).get("_conditions", [])
    if not all(is_of_inputs(text, trace) for text in conditions):
        return replace(plan, splits_at_flags=True)
    return _with_cases(plan, conditions, trace)


def trace_torch_model(
    model: Callable[..., Any], specs: Sequence[object], dims: Mapping[str, int], for_inference: bool
) -> Program | FailedModel:
    """Where the two sides of a branch cannot be joined, it tries again with a branch that holds more of the model."""
    plan = Plan()
    best: Program | FailedModel | None = None
    while True:
        frontend = TorchFrontend(for_inference, plan)
        function = models.traceable(model, frontend)
        args, kwargs = arguments_of(function, frontend, trees.mapped(models.type_of, list(specs)), {})
        result = traced(Tracer(function, frontend, dims), args, kwargs)
        # A model that requires all the parts of a `chunk` is right as far as it goes.
        if isinstance(result, Program) or not isinstance(best, Program) or "kind" in best.trace.doubts:
            best = result
        if (better := _better(plan, result, frontend)) == plan:
            return best
        plan = better
