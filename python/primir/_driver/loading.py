"""Hands a model to the front end that reads its kind."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from primir._base.checked import Checked
from primir._base.report import encodable
from primir._checking.advice import advice_on_sizes
from primir._checking.files import ModelProto, load_file, names_python_model, valid_sizes
from primir._checking.values import Values, refuse_values
from primir.context import any_device

if TYPE_CHECKING:
    from primir._tracing.program import Program

Model: TypeAlias = str | os.PathLike[str] | bytes | ModelProto | Callable[..., Any]


@dataclass(frozen=True)
class Loaded:
    checked: Checked
    program: "Program | None" = None
    """For a Python model without a fault."""
    advice: tuple[str, ...] = ()
    """Further lines for the first error, if the caller's sizes break a requirement."""

    @property
    def is_torch(self) -> bool:
        return self.program is not None and self.program.trace.frontend.entry_name == "forward"


def load(
    model: Model,
    specs: Sequence[object] = (),
    dims: Mapping[str, int] | None = None,
    *,
    values: Values | None = None,
    for_inference: bool = False,
    to_run: bool = False,
    to_export: bool = False,
    file_arguments: Sequence[str] = (),
    checkpoint: str | None = None,
) -> Loaded:
    """`values` concerns an ONNX model, and the other options a Python one.

    Args:
        for_inference: Traces it as it runs outside training.
        to_run: Refuses it if it names a device other than the CPU.
        to_export: Makes it require what it assumes. A file does not show what Python has decided from a formula.
        file_arguments: The command line that its file sees.
        checkpoint: The weights of a PyTorch model. Any other takes them after it is loaded.
    """
    is_python = callable(model) or names_python_model(model)

    def loaded_with(sizes: Mapping[str, int] | None) -> Loaded:
        if is_python:
            refuse_values(values)
            with contextlib.nullcontext() if to_run else any_device(), _command_line(model, file_arguments):
                return _traced(model, specs, valid_sizes(sizes), for_inference, to_run or to_export, checkpoint)
        return Loaded(load_file(model, specs, sizes, values))

    loaded = loaded_with(dims)
    if to_export and loaded.program and (assumed := loaded.checked.assumptions()):
        from primir._tracing.program import requiring

        with requiring([condition for condition, _, _ in assumed]):
            loaded = loaded_with(dims)
    advice = advice_on_sizes(loaded.checked, lambda kept: loaded_with(kept).checked, dims, may_need_numbers=is_python)
    return replace(loaded, advice=advice)


def _command_line(model: Model, arguments: Sequence[str]) -> contextlib.AbstractContextManager[None]:
    from primir._driver.model_files import own_command_line

    return own_command_line(model, arguments) if isinstance(model, str) else contextlib.nullcontext()


def _traced(model: Model, specs: Sequence[object], dims: Mapping[str, int], *options: Any) -> Loaded:
    from primir._driver.python_models import load_python_model  # Checking a file does without NumPy.
    from primir._driver.tracing import FailedModel

    traced = load_python_model(model, [encodable(x) if isinstance(x, str) else x for x in specs], dims, *options)
    return Loaded(traced) if isinstance(traced, FailedModel) else Loaded(traced.model, traced)
