"""Simplifies an ONNX model, and compares the results of the two."""

import contextlib
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from primir._base.errors import Error, ModelError, UsageError
from primir._base.report import encodable
from primir._checking.branches import flags_of
from primir._checking.files import load_onnx, typed_inputs, valid_sizes
from primir._checking.reports import report_of
from primir._checking.values import Values, flattened_values
from primir._driver.samples import agree, index_limits, sample_feed
from primir._native import Simplified, SimplifyOptions, sample_shapes

Encoded = str | os.PathLike[str] | bytes

MAX_NAMED_INPUTS = 6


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


def _sampled(
    model: Encoded, specs: Sequence[object], dims: Mapping[str, int] | None, values: Values | None
) -> list[dict[str, Any]]:
    """Where the labels admit no sizes, each axis is tried as a size of its own."""
    checked = load_onnx(model, specs, dims, values)
    inputs = report_of(checked).inputs
    samples = sample_shapes(checked) if checked.ok else []
    if not samples and not specs and all(value.dtype and value.shape is not None for value in inputs):
        sizes = (
            ",".join(str(size) if isinstance(size, int) else "?" for size in value.shape or ()) for value in inputs
        )
        free = [f"{value.name}={value.dtype}[{shape}]" for value, shape in zip(inputs, sizes, strict=True)]
        samples = sample_shapes(load_onnx(model, free, None, values))
    limits = index_limits(checked) if checked.ok else {}
    return [sample_feed(inputs, shapes, seed, limits) for seed, shapes in enumerate(samples)]


def _feeds(
    model: Encoded, specs: Sequence[object], dims: Mapping[str, int] | None, values: Values | None
) -> list[dict[str, Any]]:
    """A single bool may choose a branch, and each branch has requirements of its own."""
    import numpy as np

    report = report_of(load_onnx(model, specs, dims, values))
    flags = {value.name: value.shape for value in flags_of(report)}
    if not flags:
        return _sampled(model, specs, dims, values)
    # With its value, a flag is no longer an input that a type could be given to.
    specs = [f"{value.name}={value.type}" for value in report.inputs if value.name not in flags] if specs else ()
    dims = None if specs else dims
    feeds = []
    for truth in (True, False):
        given = {name: np.full((1,) * len(shape or ()), truth) for name, shape in flags.items()}
        feeds += [feed | given for feed in _sampled(model, specs, dims, {**(values or {}), **given})]
    return feeds


def _shapes_of(feed: Mapping[str, Any]) -> str:
    """Many inputs of one shape, as in a decoder's cache, are named once."""
    shown = dict(feed)
    if len(feed) > MAX_NAMED_INPUTS:
        first = {array.shape: name for name, array in reversed(shown.items())}
        shown = {name: array for name, array in feed.items() if first[array.shape] == name}
    texts = [
        f"{name}={str(array.item()).lower()}"
        if (array.dtype, array.size) == (bool, 1)
        else f"{name}{list(array.shape)}"
        for name, array in shown.items()
    ]
    return (", ".join(texts) or "no inputs") + f" and {len(feed) - len(shown)} more" * (len(shown) < len(feed))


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
        feeds = _feeds(original, specs, dims, values)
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
        shapes = _shapes_of(feed)
        try:
            if agree(wanted, executable.run(feed)):
                compared.append(shapes)
                continue
            problem = "gives other results"
        except ModelError as error:
            problem = f"fails ({error})"
        del executable
        executable = compile(original, *specs, dims=dims, values=values)
        if not all(agree(wanted, executable.run(feed)) for _ in range(2)):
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
