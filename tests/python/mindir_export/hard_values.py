"""The tests' small models in each dtype, with inputs on which implementations tend to part ways."""

import functools
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import primir
from tests.python.api.cases import cases_of, families
from tests.python.onnx_export.test_api_cases import ASSIGNS, with_tensors_only
from tests.python.runtime.test_samples import RUNNABLE, with_floats_as

OTHER_DTYPES = ("float16", "float64", "int64", "int32", "int16", "int8", "uint8")
# Relative and absolute.
TOLERANCES = {"float16": (4e-3, 1e-3), "float32": (1e-4, 1e-5), "float64": (1e-10, 1e-12)}


def scattered(rng, x, values, share=0.3):
    return np.where(rng.random(x.shape) < share, rng.choice(np.array(values, x.dtype), x.shape), x)


def both_signs(*values):
    return [*values, *(-value for value in values)]


def hard_floats(rng, x):
    half = x.dtype == np.float16
    return {
        "nan": scattered(rng, x, [np.nan], 0.15),
        "infinite": scattered(rng, x, both_signs(np.inf), 0.15),
        "masked": scattered(rng, x, [-np.inf], 0.7),
        "zeros": scattered(rng, x, both_signs(0.0), 0.7),
        "tiny": x * (1e-3 if half else 1e-12),
        "large": x * 60,
        "huge": scattered(rng, x, both_signs(300, 6e4) if half else both_signs(1e3, 2**24 + 2, 3e9, 1e15)),
        "mean": x + (300 if half else 1e4),
        "ties": np.round(x * 2) / 2,
    }


def hard_integers(rng, x):
    limits = np.iinfo(x.dtype)
    beyond_floats = [n for n in both_signs(2**24 + 1, 2**31 + 3, 2**53 + 1, 2**53 + 3) if limits.min < n < limits.max]
    return {
        "large": scattered(rng, x, beyond_floats or [limits.max // 2], 0.5),
        "huge": scattered(rng, x, [limits.max, limits.max - 1, limits.min + 1, limits.min + 2], 0.5),
    }


@dataclass(frozen=True)
class Trial:
    id: str
    build: Callable
    specs: tuple
    ordinary: list
    free: list
    """For each input, whether it may hold any value."""
    widened: "Trial | None" = None
    """For a model in float16, the same in float32, which its ops compute in."""

    def feeds(self, draws=2):
        """Pairs of a kind of values and the inputs, which all have the same sizes."""
        rng = np.random.default_rng(zlib.crc32(self.id.encode()))
        yield "ordinary", self.ordinary
        for draw in range(draws):
            # Later draws leave all but the first input ordinary, so that less of the result is lost to NaN.
            kinds = [
                {"f": hard_floats, "i": hard_integers, "u": hard_integers}[x.dtype.kind](rng, x)
                if free and x.dtype.kind in "fiu" and (draw == 0 or i == 0)
                else {}
                for i, (x, free) in enumerate(zip(self.ordinary, self.free, strict=True))
            ]
            for kind in dict.fromkeys(kind for hard in kinds for kind in hard):
                name = f"{kind} in {'all inputs' if draw == 0 else 'the first input'}"
                yield name, [np.array(hard.get(kind, x), x.dtype) for hard, x in zip(kinds, self.ordinary, strict=True)]


def of_sample(sample, dtype):
    model = with_floats_as(sample.model, dtype)
    if dtype != "float32" and (model == sample.model or not primir.check(model, raise_on_error=False).ok):
        return None
    feed = sample.feed(next((sizes for sizes in sample.bindings if all(sizes.values())), sample.bindings[0]))
    is_float = np.dtype(dtype).kind == "f"
    ordinary = [np.array(x if is_float else np.ceil(abs(x) * 3), dtype) if x.dtype == "f" else x for x in feed.values()]
    free = [i == 0 or name not in sample.values for i, name in enumerate(feed)]
    widened = of_sample(sample, "float32") if dtype == "float16" else None
    return Trial(f"onnx: {sample.id} {dtype}", lambda: model, (), ordinary, free, widened)


def of_case(family, case):
    ordinary = list(case.arrays(case.bindings[0]).values())
    free = [" in " not in spec or spec.startswith("f") for spec in case.inputs.values()]
    build = lambda: with_tensors_only(case.build(primir)[0])  # noqa: E731
    return Trial(f"{family}: {case.id}", build, tuple(case.specs), ordinary, free)


def trials(pattern=""):
    """Those whose id matches. Models that assign are left out, since each run would change the next."""
    for dtype in ("float32", *OTHER_DTYPES):
        for sample in RUNNABLE:
            if re.search(pattern, f"onnx: {sample.id} {dtype}") and (trial := of_sample(sample, dtype)):
                yield trial
    for family in families():
        for case in cases_of(family):
            if re.search(pattern, f"{family}: {case.id}") and not re.search(ASSIGNS, case.id):
                yield of_case(family, case)


def nudged(rng, x):
    """The same but for rounding in the precision that it is computed in."""
    if x.dtype.kind != "f" or x.dtype == np.float16:
        return x
    return np.array(x * (1 + rng.uniform(-3, 3, x.shape) * np.finfo(x.dtype).eps), x.dtype)


def moves_by_rounding(run, inputs):
    """For each result, how far rounding the inputs moves its elements."""
    rng = np.random.default_rng(0)
    nearby = [run([nudged(rng, x) for x in inputs]) for _ in range(8)]
    return [
        np.nan_to_num([abs(ys[i] - y.astype(float)) for ys in nearby if ys[i].shape == y.shape], posinf=0).max(
            0, initial=0
        )
        if y.dtype.name in TOLERANCES
        else 0
        for i, y in enumerate(run(inputs))
    ]


def difference(results, run, inputs, moves_of):
    """How `results` differ from `run(inputs)`, by more than `moves_of(inputs)` explains. None if they do not."""
    moves = functools.cache(lambda: moves_of(inputs))
    for i, (result, wanted) in enumerate(zip(results, run(inputs), strict=True)):
        if (result.dtype, result.shape) != (wanted.dtype, wanted.shape):
            return f"output {i} is {result.dtype}{list(result.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        same = (result == wanted) | (result != result) & (wanted != wanted)
        if wanted.dtype.name in TOLERANCES:
            relative, absolute = TOLERANCES[wanted.dtype.name]
            exact = wanted.astype(float)
            slack = relative * abs(exact) + absolute
            same |= np.isfinite(wanted) & (abs(result - exact) <= slack)
            if not np.all(same):
                same |= np.isfinite(wanted) & (abs(result - exact) <= slack + 16 * moves()[i])
        if not np.all(same):
            at = np.flatnonzero(~same)[:3]
            given = f" for {inputs[0].flat[at].tolist()}" if inputs and inputs[0].shape == wanted.shape else ""
            return f"output {i} has {result.flat[at].tolist()}, not {wanted.flat[at].tolist()}{given}"
    return None
