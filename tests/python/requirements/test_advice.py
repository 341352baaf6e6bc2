"""Sizes that break a requirement get its name, and the nearest sizes that work."""

import random

import numpy as np
import pytest

import primir
from primir import nn, ops
from tests.python.formats.models import parse
from tests.python.requirements.conditions import checked, demanding, suggested
from tests.python.requirements.test_solving import lenet, points_that_meet, random_condition


@pytest.mark.parametrize(
    ("conditions", "sizes", "nearest"),
    [
        (["a % 32 == 0"], {"a": 100}, [{"a": 96}, {"a": 128}]),
        (["a % 32 == 0", "a >= 100"], {"a": 100}, [{"a": 128}]),
        (["a <= 512"], {"a": 2**62}, [{"a": 512}]),
        (["a + b <= 1024"], {"a": 4, "b": 1021}, [{"a": 3}, {"b": 1020}]),
        (["a + b <= 1024", "b >= 1"], {"a": 2000}, [{"a": 1023}]),
        (["a % 8 == 0", "b % 8 == 0"], {"a": 9, "b": 20, "c": 5}, [{"a": 8, "b": 16}, {"a": 16, "b": 24}]),
        (["a <= 5 or b == 0"], {"a": 9, "b": 2}, [{"a": 5}]),
        (["a <= 5", "b <= a"], {"a": 9, "b": 7}, [{"a": 5, "b": 5}]),
    ],
)
def test_the_nearest_sizes(conditions, sizes, nearest):
    report = checked(demanding(*conditions), **sizes)
    assert suggested(report) == nearest
    assert f"breaks the requirement {conditions[0]} of Require 'n0'" in report.errors[0].message


def test_sizes_that_trade_off():
    assert suggested(checked(lenet(400), H=28, W=28)) == [{"H": 19, "W": 112}, {"H": 32, "W": 32}]


@pytest.mark.parametrize("seed", range(3))
def test_random_suggestions_work_and_are_nearest(seed):
    rng = random.Random(seed)
    advised = 0
    for _ in range(60):
        conditions = [*(random_condition(rng) for _ in range(rng.randint(1, 3))), "a <= 39", "b <= 39", "c <= 39"]
        model, valid = demanding(*conditions, sizes="a, b, c"), points_that_meet(conditions)
        sizes = {name: rng.randint(1, 20) for name in "abc"}
        report = checked(model, **sizes)
        assert report.ok == valid[*sizes.values()]
        for way in [] if report.ok else suggested(report):
            advised += 1
            assert valid[*(sizes | way).values()], (conditions, sizes, way)
            if len(way) == 1:
                ((name, size),) = way.items()
                between = range(min(size, sizes[name]) + 1, max(size, sizes[name]))
                assert not any(valid[*(sizes | {name: other}).values()] for other in between), (conditions, sizes, way)
    assert advised > 10


def test_a_fault_that_no_size_mends_gets_no_advice():
    model = parse("(float[n, 3] x, float[4, 5] w) => (float[n, 5] y) { y = MatMul(x, w) }")
    assert "breaks" not in checked(model, n=2).errors[0].message


def test_a_size_keeps_the_name_that_it_was_given_by():
    model = parse('(float["batch size"] x, float[4] w) => (float[4] y) { y = MatMul(x, w) }')
    assert suggested(checked(model, **{"batch size": 3})) == [{"batch size": 4}]


class Positions(nn.Cell):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(200, 4)

    def construct(self, x):
        return x + self.table(ops.arange(x.shape[1]))


def test_python_and_mindir_models(tmp_path, cli):
    spec, advice = "f32[n,seq,4]", r"seq=300 breaks the requirement seq <= 200 of .*\n.*sizes that work: seq=200$"
    with pytest.raises(primir.ShapeError, match=advice):
        primir.check(Positions(), spec, dims={"seq": 300})
    with pytest.raises(primir.ShapeError, match=advice):
        primir.compile(Positions(), spec, dims={"seq": 300})
    primir.export(Positions(), spec, file_name=str(tmp_path / "net"), file_format="MINDIR")
    result = cli("check", "net.mindir", "--dim", "seq=300")
    assert result.returncode == 1
    assert "the nearest sizes that work: seq=200\n" in result.stdout


def test_a_python_model_that_needs_another_size_as_a_number():
    def model(x):
        assert x.shape[1] % 4 == 0
        return x * float(np.log(int(x.shape[0])))

    report = primir.check(model, "f32[n,w]", dims={"n": 2, "w": 6}, raise_on_error=False)
    assert suggested(report) == [{"w": 4}, {"w": 8}]
