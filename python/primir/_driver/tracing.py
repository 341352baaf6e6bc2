"""Gives a tracer the inputs that a caller describes, and keeps what it has found if it fails."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from primir._base.checked import ConditionRow, DiagnosticRow
from primir._base.errors import Error, ModelError, UsageError
from primir._native import Formula, Node
from primir._tensors.frontend import MINDSPORE
from primir._tensors.tensor import Tensor
from primir._tracing import faults, trees
from primir._tracing.contracts import hints_of
from primir._tracing.frames import definition_prefix
from primir._tracing.frontend import Frontend
from primir._tracing.hints import type_text
from primir._tracing.program import Input, Program, Tracer, entry_point, title_of

ValueRow = tuple[str, str | None, tuple[int | str, ...] | None]


def _row(name: str, node: Node) -> ValueRow:
    sizes = node.shape
    return name, node.dtype, None if sizes is None else tuple(str(x) if isinstance(x, Formula) else x for x in sizes)


class FailedModel:
    """A model that raised `error` while it was built or traced. It answers as a checked model does."""

    ok = False

    def __init__(self, error: BaseException, tracer: Tracer | None = None) -> None:
        self.error, self._tracer = error, tracer
        self.trace = tracer.trace if tracer else None
        self.fault = faults.describe(error, self.trace.frontend if self.trace else MINDSPORE, self.trace)
        faults.hide_our_frames(error)

    def inputs(self) -> list[ValueRow]:
        return [_row(*entry) for entry in self._tracer.inputs.declared] if self._tracer else []

    def outputs(self) -> list[ValueRow]:
        return []

    def requirements(self) -> list[ConditionRow]:
        return self._tracer.trace.root.draft.requirements() if self._tracer else []

    def assumptions(self) -> list[ConditionRow]:
        return []

    def diagnostics(self) -> list[DiagnosticRow]:
        return [("error", self.fault.message, self.fault.where, isinstance(self.error, TypeError))]

    def flow_to_fault(self) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
        """The values and the steps that were traced, and a last step for the op that failed."""
        trace, fault = self.trace, self.fault
        values, steps, operands = trace.root.draft.flow_to(trace.refused_operands) if trace else ([], [], [])
        return values, [*steps, (fault.op or "error", fault.path, fault.where, operands, [], None, [])]

    def coverage(self) -> tuple[int, int, int, int]:
        return self._tracer.trace.root.draft.node_count() if self._tracer else 0, 0, 0, 0


def arguments_of(
    function: Callable[..., Any], frontend: Frontend, specs: Sequence[object], by_name: Mapping[str, object]
) -> tuple[Sequence[object], Mapping[str, object]]:
    signature = inspect.signature(entry := entry_point(function, frontend))
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    args: list[object] = []
    kwargs = dict(by_name)
    for spec in specs:
        name, _, text = spec.rpartition("=") if isinstance(spec, str) else ("", "", spec)
        name = name.strip()
        if name in kwargs:
            raise UsageError(f"the input '{name}' is given two types")
        if not name:
            args.append(text)
        elif name not in signature.parameters and inspect.Parameter.VAR_POSITIONAL in kinds:
            args.append(Input(text, name))  # type: ignore[arg-type]
        else:
            kwargs[name] = text

    # Types without a name go to the arguments that the others have left.
    named = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    for position, name in enumerate(named):
        if name in kwargs and position <= len(args):
            args.insert(position, kwargs.pop(name))
    entry = inspect.unwrap(entry)
    hints = hints_of(inspect.unwrap(getattr(entry, "__func__", entry)))
    for name, parameter in list(signature.parameters.items())[len(args) :]:
        if name not in kwargs and parameter.default is parameter.empty and (stated := type_text(hints.get(name))):
            kwargs[name] = stated
    try:
        signature.bind_partial(*args, **kwargs)  # A misspelt name is the cause of the input that is missing.
        signature.bind(*args, **kwargs)
    except TypeError as error:
        example = next((name for name in named[len(args) :] if name not in kwargs), named[0] if named else "x")
        takes = f"{title_of(function)} takes ({', '.join(signature.parameters)})"
        raise UsageError(
            f"{definition_prefix(inspect.unwrap(entry_point(function, frontend)))}{takes}, but: {error}\n"
            f"give each input its type, as in --input '{example}=f32[batch,3,H,W]'"
        ) from None
    typed: tuple[Sequence[object], Mapping[str, object]] = trees.mapped(
        lambda leaf: Input(leaf) if isinstance(leaf, str | Tensor) else leaf, (args, kwargs)
    )
    return typed


def traced(tracer: Tracer, args: Sequence[object], kwargs: Mapping[str, object]) -> Program | FailedModel:
    try:
        return tracer.run(args, kwargs)
    except Exception as error:
        if not tracer.has_started and isinstance(error, Error) and not isinstance(error, ModelError):
            raise
        return FailedModel(error, tracer)
