"""Simplifies an ONNX model, and compares the results of the two."""

import contextlib
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from primir._base.errors import Error, ModelError, UsageError
from primir._base.report import Value, encodable
from primir._checking.files import load_onnx, typed_inputs, valid_sizes
from primir._checking.reports import report_of
from primir._checking.values import Values, flattened_values
from primir._native import Simplified, SimplifyOptions, sample_shapes

Encoded = str | os.PathLike[str] | bytes

TOLERANCE = 1e-3
"""Of the largest magnitude in an output."""
NARROW_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Comparison:
    samples: tuple[str, ...] = ()
    """The input shapes for which the results were the same."""
    obstacle: str = ""
    """Why there are none."""


@dataclass(frozen=True)
class Request:
    """The arguments of `primir.onnx.simplify`."""

    specs: Sequence[object] = ()
    dims: Mapping[str, int] | None = None
    values: Values | None = None
    skip: Sequence[str] = ()
    keep: Sequence[str] = ()
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    trust_labels: bool = False


def simplified(model: Encoded, request: Request) -> Simplified:
    lists = (request.skip, request.keep, request.inputs, request.outputs)
    if any(isinstance(names, str) for names in lists):
        raise UsageError("skip, keep, inputs and outputs are lists of names")
    skip, keep, inputs, outputs = ([encodable(name) for name in names] for names in lists)
    given = typed_inputs(request.specs), valid_sizes(request.dims), flattened_values(request.values)
    options = SimplifyOptions(*given, skip, keep, inputs, outputs, request.trust_labels)
    return Simplified.parse(model, options) if isinstance(model, bytes) else Simplified.load(model, options)


def _feed(inputs: Sequence[Value], shapes: Sequence[Sequence[int]], seed: int) -> dict[str, Any]:
    import numpy as np

    random = np.random.default_rng(seed)
    feed = {}
    for value, shape in zip(inputs, shapes, strict=True):
        dtype = np.dtype(value.dtype)
        # As an index, a length or a mask, 0 and 1 are the likeliest to be valid.
        whole = np.asarray(random.integers(0, 2, shape) if seed else np.ones(shape))
        if dtype.kind == "b" and whole.size == 1:
            whole[...] = seed % 2 == 0  # It may choose a branch, and each should run.
        feed[value.name] = np.asarray(random.random(shape) if dtype.kind == "f" else whole).astype(dtype)
    return feed


def _agree(first: Any, second: Any) -> bool:
    import numpy as np

    if isinstance(first, list):
        return isinstance(second, list) and len(first) == len(second) and all(map(_agree, first, second))
    if not isinstance(first, np.ndarray):
        return bool(first == second)
    if not isinstance(second, np.ndarray) or (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    if first.dtype.kind in "biuOSU":
        return bool(np.array_equal(first, second))
    tolerance = TOLERANCE if first.dtype.itemsize > 2 else NARROW_TOLERANCE
    first, second = (array.astype(complex if array.dtype.kind == "c" else float) for array in (first, second))
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    return bool(np.allclose(first, second, rtol=0, atol=tolerance * largest, equal_nan=True))


def _first_line(error: Error) -> str:
    return str(error).partition("\n")[0]


def compare(
    original: Encoded,
    result: Encoded,
    specs: Sequence[object],
    dims: Mapping[str, int] | None,
    values: Values | None = None,
) -> Comparison:
    """Runs both at several sizes that the original accepts. Raises ModelError if the result fails or differs."""
    from primir._driver.compile import compile

    try:
        checked = load_onnx(original, specs, dims, values)
        inputs = report_of(checked).inputs
        samples = sample_shapes(checked)
        # Models without dynamic sizes have one sample, and inputs that choose a branch need more.
        samples += samples[-1:] * (len(samples) == 1 and any(value.dtype == "bool" for value in inputs))
        feeds = [_feed(inputs, shapes, seed) for seed, shapes in enumerate(samples)]
        del checked
        executable = compile(original, *specs, dims=dims, values=values)
    except Error as error:
        return Comparison(obstacle=_first_line(error))
    except TypeError:
        return Comparison(obstacle="NumPy cannot make one of the inputs")
    obstacle = "no valid inputs were found"
    runs = []
    for feed in feeds:
        try:
            runs.append((feed, executable.run(feed)))
        except Error as error:
            obstacle = _first_line(error)
    if not runs:
        return Comparison(obstacle=obstacle)
    del executable  # Only one model has its weights in memory at a time.
    executable = compile(result)
    compared = []
    for feed, wanted in runs:
        shapes = ", ".join(f"{name}{list(array.shape)}" for name, array in feed.items()) or "no inputs"
        try:
            if _agree(wanted, executable.run(feed)):
                compared.append(shapes)
                continue
            problem = "gives other results"
        except ModelError as error:
            problem = f"fails ({error})"
        del executable
        executable = compile(original, *specs, dims=dims, values=values)
        if not all(_agree(wanted, executable.run(feed)) for _ in range(2)):
            return Comparison(obstacle="the results are random")
        raise ModelError(
            f"the simplified model {problem} for {shapes}\nthat is a fault of primir; skip a pass to avoid it"
        )
    return Comparison(tuple(dict.fromkeys(compared)))


def compare_draft(original: Encoded, result: Simplified, request: Request) -> Comparison:
    """The same before the result is saved, so that a wrong one replaces no file.

    A part is compared with the same part as it is without any pass.
    """
    with contextlib.ExitStack() as stack:

        def draft(model: Simplified) -> Encoded:
            if isinstance(original, bytes):
                return model.encoded()
            path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="primir-")), "draft.onnx")
            model.save(path)
            return path

        if request.inputs or request.outputs:
            part = simplified(original, replace(request, skip=Simplified.pass_names()))
            return compare(draft(part), draft(result), (), None)
        return compare(original, draft(result), request.specs, request.dims, request.values)
