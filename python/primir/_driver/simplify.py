"""Simplifies an ONNX model, and compares the results of the two."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from primir._base.errors import Error, ModelError, UsageError
from primir._base.report import Value, encodable
from primir._checking.files import load_onnx, typed_inputs, valid_sizes
from primir._checking.reports import report_of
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


def simplified(
    model: Encoded,
    specs: Sequence[object] = (),
    dims: Mapping[str, int] | None = None,
    *,
    skip: Sequence[str] = (),
    keep: Sequence[str] = (),
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    trust_labels: bool = False,
) -> Simplified:
    lists = (skip, keep, inputs, outputs)
    if any(isinstance(names, str) for names in lists):
        raise UsageError("skip, keep, inputs and outputs are lists of names")
    skip, keep, inputs, outputs = ([encodable(name) for name in names] for names in lists)
    options = SimplifyOptions(typed_inputs(specs), valid_sizes(dims), skip, keep, inputs, outputs, trust_labels)
    return Simplified.parse(model, options) if isinstance(model, bytes) else Simplified.load(model, options)


def _feed(inputs: Sequence[Value], shapes: Sequence[Sequence[int]], seed: int) -> dict[str, Any]:
    import numpy as np

    random = np.random.default_rng(seed)
    feed = {}
    for value, shape in zip(inputs, shapes, strict=True):
        dtype = np.dtype(value.dtype)
        # As an index, a length or a mask, 0 and 1 are the likeliest to be valid.
        whole = random.integers(0, 2, shape) if seed else np.ones(shape)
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


def compare(original: Encoded, result: Encoded, specs: Sequence[object], dims: Mapping[str, int] | None) -> Comparison:
    """Runs both at several sizes that the original accepts. Raises ModelError if the result fails or differs."""
    from primir._driver.compile import compile

    try:
        checked = load_onnx(original, specs, dims)
        inputs = report_of(checked).inputs
        samples = sample_shapes(checked)
        before = compile(original, *specs, dims=dims)
        feeds = [_feed(inputs, shapes, seed) for seed, shapes in enumerate(samples)]
    except Error as error:
        return Comparison(obstacle=str(error).partition("\n")[0])
    except TypeError:
        return Comparison(obstacle="NumPy cannot make one of the inputs")
    obstacle = "no valid inputs were found"
    runs = []
    for feed in feeds:
        try:
            runs.append((feed, before.run(feed)))
        except Error as error:
            obstacle = str(error).partition("\n")[0]
    compared = []
    after = compile(result) if runs else None
    for feed, wanted in runs:
        shapes = ", ".join(f"{name}{list(array.shape)}" for name, array in feed.items()) or "no inputs"
        try:
            if after and _agree(wanted, after.run(feed)):
                compared.append(shapes)
                continue
            problem = "gives other results"
        except ModelError as error:
            problem = f"fails ({error})"
        if not _agree(wanted, before.run(feed)):
            return Comparison(obstacle="the results are random")
        raise ModelError(
            f"the simplified model {problem} for {shapes}\nthat is a fault of primir; skip a pass to avoid it"
        )
    return Comparison(tuple(compared), "" if compared else obstacle)


def compare_draft(
    original: Encoded, result: Simplified, specs: Sequence[object], dims: Mapping[str, int] | None
) -> Comparison:
    """The same before the result is saved, so that a wrong one replaces no file."""
    if isinstance(original, bytes):
        return compare(original, result.encoded(), specs, dims)
    with tempfile.TemporaryDirectory(prefix="primir-") as folder:
        draft = os.path.join(folder, "draft.onnx")
        result.save(draft)
        return compare(original, draft, specs, dims)
