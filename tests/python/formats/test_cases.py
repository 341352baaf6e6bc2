"""Small graphs that each show one pitfall of shape inference."""

import json

import onnx.parser
import pytest

import primir
from benchmarks import corpus
from tests.python.formats.models import dims_of, stated_types
from tests.python.formats.scoring import Run

FILES = corpus.files("cases")
NAMES = sorted(name.removesuffix(".json") for name in FILES if name.endswith(".json"))


def load(name):
    return onnx.parser.parse_model(FILES[f"{name}.onnxtxt"].decode()), json.loads(FILES[f"{name}.json"])


def cases(expect):
    return [name for name in NAMES if json.loads(FILES[f"{name}.json"])["expect"] == expect]


def verdicts(model, case):
    graph = primir.onnx.infer_shapes(model).graph
    types = stated_types(graph)
    for observed in case["runs"]:
        binding = dict(observed["bind"])
        for value in graph.input:
            if shape := observed.get("inputs", {}).get(value.name):
                binding |= {dim: size for dim, size in zip(dims_of(value), shape, strict=True) if isinstance(dim, str)}
        run = Run(binding)
        for name, seen in observed["outputs"].items():
            verdict = run.judge(
                types.get(name), seen["dtype"], seen["shape"], case.get("data_dependent", {}).get(name, ())
            )
            rank_varies = len({len(other["outputs"][name]["shape"]) for other in case["runs"]}) > 1
            yield "exact" if verdict == "unranked" and rank_varies else verdict


def test_the_cases_are_whole():
    assert len([*cases("ok"), *cases("error")]) == 61


@pytest.mark.parametrize("name", cases("ok"))
def test_a_valid_graph_is_exact(name):
    assert set(verdicts(*load(name))) == {"exact"}


@pytest.mark.parametrize("name", cases("error"))
def test_an_invalid_graph_names_its_node(name):
    model, case = load(name)
    with pytest.raises((ValueError, TypeError), match=rf"\b{case['node']}\b") as raised:
        primir.onnx.infer_shapes(model)
    assert [error.where for error in raised.value.report.errors] == [case["node"]]
