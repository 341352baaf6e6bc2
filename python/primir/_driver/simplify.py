"""Simplifies an ONNX model, and compares the results of the two."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from primir._base.errors import Error, ModelError, UsageError
from primir._base.report import encodable
from primir._checking.files import load_onnx, typed_inputs, valid_sizes
from primir._checking.reports import report_of
from primir._driver.samples import agree, index_limits, sample_feed
from primir._native import Simplified, SimplifyOptions, sample_shapes

Encoded = str | os.PathLike[str] | bytes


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


def compare(original: Encoded, result: Encoded, specs: Sequence[object], dims: Mapping[str, int] | None) -> Comparison:
    """Runs both at several sizes that the original accepts. Raises ModelError if the result fails or differs."""
    from primir._driver.compile import compile

    try:
        checked = load_onnx(original, specs, dims)
        inputs = report_of(checked).inputs
        samples = sample_shapes(checked)
        before = compile(original, *specs, dims=dims)
        limits = index_limits(checked)
        feeds = [sample_feed(inputs, shapes, seed, limits) for seed, shapes in enumerate(samples)]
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
            if after and agree(wanted, after.run(feed)):
                compared.append(shapes)
                continue
            problem = "gives other results"
        except ModelError as error:
            problem = f"fails ({error})"
        if not agree(wanted, before.run(feed)):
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
