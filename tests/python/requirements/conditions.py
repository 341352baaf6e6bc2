"""Models that do nothing but demand conditions, and helpers to read reports."""

import onnx

import primir
from benchmarks import corpus
from tests.python.formats.models import parse


def demanding(*conditions, sizes="a, b, c, d"):
    """Condition `i` comes from a node called `n{i}`."""
    model = parse(f"(float[{sizes}] x) => (float[{sizes}] y) {{ y = Identity(x) }}")
    lines = [f"{condition}\tRequire\tn{i}" for i, condition in enumerate(conditions)]
    onnx.helper.set_model_props(model, {"primir.requires": "\n".join(lines)})
    return model


def checked(model, **dims):
    return primir.check(model, dims=dims, raise_on_error=False)


def printed(model, *specs):
    return [needed.condition for needed in primir.check(model, *specs).requires]


def admits(report, sizes):
    return report.ok and all(corpus.evaluate(needed.condition, sizes) for needed in report.requires)


def suggested(report):
    """The sizes to change in each way that the first error suggests."""
    _, _, text = report.errors[0].message.partition("\nthe nearest sizes that work: ")
    ways = [[size.split("=") for size in way.split(" with ")] for way in text.split(", or ") if way]
    return [{name: int(size) for name, size in way} for way in ways]
