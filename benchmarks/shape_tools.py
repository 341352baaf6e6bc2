"""Scores tools for shape inference on the corpus and on the pitfall cases, with the judge of primir's own tests.

python -m benchmarks.shape_tools [TOOL...]

The tools must be importable: `pip install sympy onnx-shape-inference` adds what the tests do not need.
"""

# mypy: allow-untyped-calls

import argparse
import contextlib
import functools
import importlib
import json
import math
import re
import signal
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import onnx

import primir
from benchmarks import corpus
from benchmarks.inference_speed import infer_with_onnx
from tests.python.formats.models import stated_types
from tests.python.formats.scoring import case_verdicts, inexact_values

Tool = Callable[[onnx.ModelProto], Any]
ROUNDS = 3
MOST_SECONDS = 60
DEPENDS_ON_DATA = "faster_rcnn"


class OutOfTime(BaseException):
    """No `Exception`, which a tool might catch."""


def give_up(*_: object) -> None:
    raise OutOfTime


def infer_with_onnx_ir(model: onnx.ModelProto) -> Any:
    ir, inference = map(importlib.import_module, ("onnx_ir", "onnx_shape_inference"))
    return ir.to_proto(inference.infer_symbolic_shapes(ir.from_proto(model), warn_on_missing=False))


def infer_with_onnxruntime(model: onnx.ModelProto) -> Any:
    script = importlib.import_module("onnxruntime.tools.symbolic_shape_infer")
    # It reads external weights without naming their folder, which onnx 1.24 refuses.
    with mock.patch.object(onnx.numpy_helper, "to_array", functools.partial(onnx.numpy_helper.to_array, base_dir="")):
        return script.SymbolicShapeInference.infer_shapes(model, auto_merge=True)


TOOLS: dict[str, Tool] = {
    "primir": primir.onnx.infer_shapes,
    "onnx": infer_with_onnx,
    "onnx-shape-inference": infer_with_onnx_ir,
    "onnxruntime": infer_with_onnxruntime,
}


@functools.cache
def sympy_value(formula: str, sizes: tuple[tuple[str, int], ...]) -> Any:
    sympy = importlib.import_module("sympy")
    functions = {"min": sympy.Min, "max": sympy.Max, "ceil": sympy.ceiling}
    return sympy.sympify(formula, functions | {name: sympy.Integer(size) for name, size in sizes})


def evaluate(formula: corpus.Dim, binding: corpus.Binding) -> Any:
    """As `corpus.evaluate`, but also for the notation of SymPy, in which the other tools write."""
    try:
        return corpus.evaluate(formula, binding)
    except SyntaxError:
        symbols = re.findall(r"\b[A-Za-z_]\w*\b(?!\()", str(formula))
        return sympy_value(formula, tuple((name, binding[name]) for name in symbols))


def attempt(tool: Tool, model: onnx.ModelProto) -> tuple[Any, float]:
    """The annotated graph, or None if the tool raises, and the CPU time, which is infinite past the limit."""
    # A tool may change the model that it gets.
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    start = time.thread_time()
    try:
        return tool(copy).graph, time.thread_time() - start
    except OutOfTime:
        return None, math.inf
    except Exception:
        return None, time.thread_time() - start
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def passes(tool: Tool, name: str) -> bool:
    files = corpus.files("cases")
    case = json.loads(files[f"{name}.json"])
    graph, seconds = attempt(tool, onnx.parser.parse_model(files[f"{name}.onnxtxt"].decode()))
    if graph is None or case["expect"] == "error":
        return graph is None and case["expect"] == "error" and seconds < math.inf
    return set(case_verdicts(graph, case, evaluate)) == {"exact"}


def score(tool: Tool, folder: Path) -> str:
    exact, wrong, failures, ratios = 0, 0, 0, []
    for name in corpus.model_names():
        path = folder / f"{name}.onnx"
        model = onnx.load(path, load_external_data=False)
        graph, _ = attempt(tool, model)
        if graph is None:
            failures += 1
            continue
        inexact = inexact_values(stated_types(graph), corpus.load_truth(path), evaluate)
        if name != DEPENDS_ON_DATA:
            exact += not inexact
            wrong += len(set(inexact.get("wrong", ())))
        turns = [[attempt(each, model)[1] for each in (tool, infer_with_onnx)] for _ in range(ROUNDS)]
        own, of_onnx = map(min, zip(*turns, strict=True))
        ratios.append(own / of_onnx)
    cases = [name.removesuffix(".json") for name in corpus.files("cases") if name.endswith(".json")]
    passed = sum(passes(tool, name) for name in cases)
    return f"{exact:14}{wrong:14}{failures:14}{passed:14}{statistics.geometric_mean(ratios):14.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", help=f"by default all: {', '.join(TOOLS)}")
    names = parser.parse_args().tools or list(TOOLS)
    if unknown := [name for name in names if name not in TOOLS]:
        parser.error(f"there is no tool called {unknown[0]}")
    columns = ("exact models", "wrong values", "fails on", "cases passed", "time / onnx's")
    print(" " * 22 + "".join(f"{column:>14}" for column in columns))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folder = corpus.unpack(Path(scratch))
        # Some tools read the weights, from the working folder. Files of zeros take no space.
        for name in corpus.model_names():
            with (folder / f"{name}.weights").open("wb") as weights:
                weights.truncate(2**30)
        for name in names:
            # Outside `attempt`, so that a tool that is missing does not pass for one that refuses.
            TOOLS[name](onnx.load(folder / "unet.onnx", load_external_data=False))
            print(f"{name:22}{score(TOOLS[name], folder)}", flush=True)


if __name__ == "__main__":
    main()
