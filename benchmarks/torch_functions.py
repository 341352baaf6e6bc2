"""Compares each function that has a rule with PyTorch's, on the samples of PyTorch's own tests.

python -m benchmarks.torch_functions [NAME...]    # needs expecttest
python -m benchmarks.torch_functions --record     # writes the samples that the tests replay without PyTorch

Each sample is compiled with a symbol for every size, or with numbers if that is refused, and then run.
"""

import json
import lzma
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db

import primir
from primir._torch.rules import RULES
from primir._torchlike import functional, functions
from primir._tracing import trees

RECORD = Path(__file__).resolve().parents[1] / "tests/data/torch_functions.json.xz"
SAMPLES = {torch.float32: 24, torch.int64: 4, torch.bool: 2, torch.float16: 2, torch.uint8: 1}
RANDOM = ("rand", "normal", "bernoulli", "multinomial", "dropout", "empty", "uniform")
"""Parts of the names of functions whose values are arbitrary."""
Call = tuple[tuple[Any, ...], dict[str, Any]]


def _function(op: Any) -> Any:
    found: Any = torch
    for name in op.name.split("."):
        found = getattr(found, name, None)
    return found if callable(found) else getattr(torch.Tensor, op.name, None)


def _samples(op: Any) -> Iterator[Call]:
    torch.manual_seed(0)
    for dtype, most in SAMPLES.items():
        if dtype in op.supported_dtypes("cpu"):
            found = list(islice(op.sample_inputs_func(op, "cpu", dtype, False), 200))
            for sample in found[:: len(found) // most + 1]:
                yield (sample.input, *sample.args), sample.kwargs
    for error in op.error_inputs_func(op, "cpu") if op.error_inputs_func else ():
        yield (error.sample_input.input, *error.sample_input.args), error.sample_input.kwargs


def _outcome(function: Callable[..., Any], call: Call) -> list[Any] | None:
    """None for an error."""
    args, kwargs = trees.mapped(lambda x: x.clone() if isinstance(x, torch.Tensor) else x, call)
    try:
        return [
            np.asarray(x.detach() if isinstance(x, torch.Tensor) else x)
            for x in trees.leaves(function(*args, **kwargs))
        ]
    except Exception:
        return None


def _number(number: Any) -> torch.Tensor:
    return torch.tensor(number, dtype=torch.float64 if isinstance(number, float) else None)


def _ours(function: Callable[..., Any], call: Call, is_symbolic: bool) -> list[Any]:
    tensors = [x.detach().contiguous().numpy() for x in trees.leaves(call) if isinstance(x, torch.Tensor)]
    symbols = count()

    def model(*inputs: torch.Tensor) -> Any:
        remaining = iter(inputs)
        args, kwargs = trees.mapped(lambda x: next(remaining) if isinstance(x, torch.Tensor) else x, call)
        return [x if isinstance(x, torch.Tensor) else _number(x) for x in trees.leaves(function(*args, **kwargs))]

    specs = [f"{x.dtype}[{','.join(f'n{next(symbols)}' if is_symbolic else str(n) for n in x.shape)}]" for x in tensors]
    executable = primir.compile(model, *specs, threads=1)
    return executable.run({value.name: x for value, x in zip(executable.report.inputs, tensors, strict=True)})


def verdict(name: str, function: Callable[..., Any], call: Call) -> tuple[str, str]:
    expected, results = _outcome(function, call), None
    tensors = [x for x in trees.leaves(call) if isinstance(x, torch.Tensor)]
    if expected == [] or any(x.dtype == object for x in expected or ()) or any(x.ndim > 32 for x in tensors):
        return "skipped", ""
    for is_symbolic in (True, False):
        try:
            results = _ours(function, call, is_symbolic)
            break
        except primir.Error as error:
            reason = str(error).splitlines()[0].partition(": ")[2]
    if results is None:
        return ("agrees", "") if expected is None else ("refused", reason)
    if expected is None:
        return "lax", ""
    if (ours := [(x.dtype, x.shape) for x in results]) != (theirs := [(x.dtype, x.shape) for x in expected]):
        return "wrong", f"{ours}, not {theirs}"
    is_random = any(part in name for part in RANDOM) or call[1].get("dropout_p")
    # PyTorch leaves the order of equal elements open.
    has_ties = name in ("topk", "sort", "argsort") and tensors[0].dtype != torch.float32
    for a, b in zip(results, () if is_random else expected[: -1 if has_ties else None], strict=False):
        slack = 2e-2 * float(np.abs(b[np.isfinite(b)]).max(initial=1)) if a.dtype == np.float16 else 1e-3
        if not np.allclose(a, b, 1e-3, slack, equal_nan=True):
            return "wrong", f"{a.ravel()[:5]}, not {b.ravel()[:5]}"
    return "agrees", ""


def _plain(value: Any) -> Any:
    """As JSON holds it."""
    if isinstance(value, torch.Tensor | np.ndarray):
        array = value.detach().numpy() if isinstance(value, torch.Tensor) else value
        if array.size > 130 or array.dtype.kind == "c":
            raise TypeError
        elements = [float(str(x)) if array.dtype.kind == "f" else x.item() for x in array.ravel()]
        return {"dtype": array.dtype.name, "shape": array.shape, "elements": elements}
    if isinstance(value, torch.dtype):
        return {"dtype": str(value).removeprefix("torch.")}
    if isinstance(value, tuple | list):
        return [_plain(x) for x in value]
    if value is None or type(value) in (int, float, bool, str):
        return value
    raise TypeError


def record() -> None:
    cases: dict[str, list[Any]] = {}
    for op in op_db:
        space, _, name = op.name.rpartition(".")
        module = {"": functions, "nn.functional": functional}.get(space)
        if not hasattr(module, name) or id(_function(op)) not in RULES or any(part in name for part in RANDOM):
            continue
        for args, kwargs in _samples(op):
            kwargs = {key: x for key, x in kwargs.items() if key not in ("device", "requires_grad")}
            if not (expected := _outcome(_function(op), (args, kwargs))) or kwargs.get("dropout_p") or "out" in kwargs:
                continue
            try:
                case = [_plain(args), {key: _plain(x) for key, x in kwargs.items()}, _plain(expected)]
            except TypeError:
                continue
            cases.setdefault(op.name, []).append(case)
    fewer = {name: found[:: len(found) // 10 + 1] for name, found in cases.items()}
    RECORD.write_bytes(lzma.compress(json.dumps(fewer).encode()))


def main(names: list[str]) -> int:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    if names == ["--record"]:
        record()
        return 0
    totals: Counter[str] = Counter()
    for op in op_db:
        if id(function := _function(op)) not in RULES or (names and op.name not in names):
            continue
        totals["functions"] += 1
        shown = set()
        for call in _samples(op):
            result, note = verdict(op.name, function, call)
            totals[result] += 1
            if result != "agrees" and result not in shown:
                shown.add(result)
                types = trees.mapped(lambda x: f"{x.dtype}{list(x.shape)}" if isinstance(x, torch.Tensor) else x, call)
                print(f"{op.name} {result} {types} {note}".replace("torch.", ""), flush=True)
    print(dict(totals))
    return int(totals["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
