"""Small graphs that each show one pitfall of shape inference."""

import json

import onnx.parser
import pytest

import primir
from benchmarks import corpus
from tests.python.formats.scoring import case_verdicts

FILES = corpus.files("cases")
NAMES = sorted(name.removesuffix(".json") for name in FILES if name.endswith(".json"))


def load(name):
    return onnx.parser.parse_model(FILES[f"{name}.onnxtxt"].decode()), json.loads(FILES[f"{name}.json"])


def cases(expect):
    return [name for name in NAMES if json.loads(FILES[f"{name}.json"])["expect"] == expect]


def test_the_cases_are_whole():
    assert len([*cases("ok"), *cases("error")]) == 61


@pytest.mark.parametrize("name", cases("ok"))
def test_a_valid_graph_is_exact(name):
    model, case = load(name)
    assert set(case_verdicts(primir.onnx.infer_shapes(model).graph, case)) == {"exact"}


@pytest.mark.parametrize("name", cases("error"))
def test_an_invalid_graph_names_its_node(name):
    model, case = load(name)
    with pytest.raises((ValueError, TypeError), match=rf"\b{case['node']}\b") as raised:
        primir.onnx.infer_shapes(model)
    assert [error.where for error in raised.value.report.errors] == [case["node"]]
