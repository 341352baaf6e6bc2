"""Compare primir with a recording of real MindSpore on the mindcv model zoo.

Run `python -m benchmarks.zoo.compare FOLDER` with a Python that has primir and mindcv. The exit status is 1 if a goal
is missed.
"""

import argparse
import fnmatch
import functools
import importlib
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import primir
from benchmarks.corpus import evaluate
from benchmarks.zoo import records, seeded
from primir import compat

TOLERANCE = 1e-3
# The percentage of models that must pass. The first goal also holds the recording to be complete.
GOALS = {"recorded": 100, "own size": 100, "symbolic": 95, "parameters": 100, "eager": 100, "compiled": 100}


class MismatchError(Exception):
    """primir gave another answer than MindSpore."""


class Score:
    def __init__(self) -> None:
        self.outcomes: dict[str, list[bool]] = defaultdict(list)

    def add(self, name: str, test: str, failure: str | None) -> None:
        self.outcomes[test].append(failure is None)
        if failure is not None:
            print(f"FAIL  {name}  {test}: {failure}", flush=True)

    def attempt(self, name: str, test: str, action: Callable[[], None]) -> bool:
        try:
            action()
        except Exception as error:
            self.add(name, test, records.describe_error(error))
            return False
        self.add(name, test, None)
        return True

    def summarize(self) -> bool:
        """Print the totals, and return whether every goal is met."""
        met = True
        for test, outcomes in self.outcomes.items():
            line = f"{test:<18}{sum(outcomes):>4} of {len(outcomes):<4}"
            if test in GOALS:
                reached = 100 * sum(outcomes) >= GOALS[test] * len(outcomes)
                line += f"goal {GOALS[test]}%: {'met' if reached else 'MISSED'}"
                met &= reached
            print(line.rstrip())
        return met


def check(net: Any, dims: str, runs: list[records.Run], batches: list[int]) -> None:
    """Check `net` for images of `dims`, and hold the report to `runs` at each batch size."""
    report = primir.check(net, f"f32[{dims}]")
    for run, batch in itertools.product(runs, batches):
        binding = {"batch": batch, "H": run["height"], "W": run["width"]}
        for requirement in report.requires:
            if not evaluate(requirement.condition, binding):
                raise MismatchError(f"{requirement.condition} rejects {binding}")
        expected = [batch, *(run["shape"] or [])[1:]]  # Runs are recorded with a batch of one.
        shapes = [output.shape for output in report.outputs]
        if [None if shape is None else [dim and evaluate(dim, binding) for dim in shape] for shape in shapes] != [
            expected
        ]:
            raise MismatchError(f"the outputs are {shapes}, but MindSpore gives {expected} for {binding}")


def check_alone(build: Callable[[], Any], spec: str) -> None:
    primir.check(build(), spec)


def compare_checks(score: Score, build: Callable[[], Any], model: records.Model) -> None:
    name, own = model["name"], model["own"]
    size = f"{own['height']},{own['width']}"
    others = [run for run in model["others"] if not run["error"]]
    score.attempt(name, "own size", lambda: check(build(), f"1,3,{size}", [own], [1]))
    passed = score.attempt(name, "symbolic batch", lambda: check(build(), f"batch,3,{size}", [own], [1, 2]))
    if others:
        runs = [own, *others]
        passed &= score.attempt(name, "symbolic size", lambda: check(build(), "batch,3,H,W", runs, [1, 2]))
    score.outcomes["symbolic"].append(passed)


def compare_values(score: Score, build: Callable[[], Any], model: records.Model, values: records.Values) -> None:
    name, height, width = model["name"], model["own"]["height"], model["own"]["width"]
    images = seeded.images(seeded.BATCH, height, width)
    expected = np.array(values["output"], np.float32)
    tensor = importlib.import_module("mindspore").Tensor

    @functools.cache
    def weighted() -> Any:
        records.set_weights(build(), tensor, values["parameters"], values["gain"])
        return build()

    def same_parameters() -> None:
        for ours, theirs in itertools.zip_longest(records.describe_parameters(build()), values["parameters"]):
            if ours != theirs:
                raise MismatchError(f"{ours}, but MindSpore has {theirs}")

    def same_output(output: NDArray[np.float32]) -> None:
        if output.shape != expected.shape:
            raise MismatchError(f"the shape is {output.shape}, but MindSpore gives {expected.shape}")
        difference = np.abs(output - expected).max()
        if not difference <= TOLERANCE:  # Also catches NaN.
            raise MismatchError(f"off by {difference:.2g}; rounding alone moves MindSpore by {values['noise']:.2g}")

    def compiled() -> None:
        same_output(primir.compile(weighted(), f"x=f32[batch,3,{height},{width}]").run({"x": images})[0])

    score.attempt(name, "parameters", same_parameters)
    score.attempt(name, "eager", lambda: same_output(weighted()(tensor(images)).asnumpy()))
    score.attempt(name, "compiled", compiled)


def smallest_runnable(models: list[records.Model]) -> set[str]:
    """The name of the smallest model of each file, among those that MindSpore runs."""
    smallest: dict[str, str] = {}
    for model in sorted(models, key=lambda model: (model["parameter_count"] or 0, model["name"])):
        if not model["own"]["error"]:
            smallest.setdefault(model["file"], model["name"])
    return set(smallest.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", metavar="PATTERN", default="*", help="model names, such as 'resnet*'")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--checks", action="store_true", help="compare only shapes and requirements")
    part.add_argument("--values", action="store_true", help="compare only parameters and outputs")
    arguments = parser.parse_args()

    compat.install()
    mindcv = importlib.import_module("mindcv")
    models = {name: records.load_model(arguments.folder, name) for name in mindcv.list_models()}
    numeric = smallest_runnable([model for model in models.values() if model])
    names = fnmatch.filter(models, arguments.only)
    if not names:
        parser.error(f"no model matches {arguments.only!r}")

    score = Score()
    for name in names:
        model = models[name]
        values = None if arguments.checks else records.load_values(arguments.folder, name)
        complete = model and (values or arguments.checks or name not in numeric)
        score.add(name, "recorded", None if complete else "missing from the recording")
        if model is None:
            continue
        build = functools.cache(functools.partial(mindcv.create_model, name))
        if model["own"]["error"]:
            print(f"note  {name}  MindSpore cannot run it: {model['own']['error'][:100]}")
            spec = f"f32[batch,3,{model['own']['height']},{model['own']['width']}]"
            score.attempt(name, "beyond MindSpore", functools.partial(check_alone, build, spec))
            continue
        if not arguments.values:
            compare_checks(score, build, model)
        if values:
            compare_values(score, build, model, values)
    return 0 if score.summarize() else 1


if __name__ == "__main__":
    sys.exit(main())
