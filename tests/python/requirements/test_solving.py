"""Conditions become bounds and divisibility, or one error, and still say what was demanded."""

import itertools
import random
import re

import numpy as np
import pytest

from tests.python.formats.models import parse
from tests.python.requirements.conditions import checked, demanding, printed


@pytest.mark.parametrize(
    ("conditions", "solved"),
    [
        (["a % 4 == 0", "a % 6 == 0"], ["a % 12 == 0"]),
        (["a % 2 == 1", "a % 3 == 2"], ["a % 6 == 5"]),
        (["2*(a//2) == a", "2*(a//4) == a//2", "8*(a//32) == a//4"], ["a % 32 == 0"]),
        (["a >= 1", "a <= 40", "a % 32 == 0"], ["a == 32"]),
        (["a >= 1", "a <= 500", "a % 32 == 0"], ["a >= 32", "a <= 480", "a % 32 == 0"]),
        (["a >= 1", "2*((a + 1)//2) == a or a == 1"], ["a >= 1", "a % 2 == 0 or a == 1"]),
        (["2*((a + 31)//32) == (a + 15)//16"], ["(a + 15) % 32 <= 15"]),
        (["a*a == 49"], ["a == 7"]),
        (["a + b <= 1024", "a + b <= 512"], ["a + b <= 512"]),
        (["a <= 1024", "a + b <= 512"], ["a + b <= 512"]),
        (["a <= 600 or b == 0", "a <= 512 or b == 0"], ["a <= 512 or b == 0"]),
        (["a >= c", "a >= b", "b >= c"], ["a >= b", "b >= c"]),
    ],
)
def test_conditions_are_solved(conditions, solved):
    assert printed(demanding(*conditions)) == solved


@pytest.mark.parametrize("skip", ["Add", "Concat<axis=1>"])
def test_skip_connections_need_one_divisibility(skip):
    down = "".join(f"d{i + 1} = MaxPool<kernel_shape=[2], strides=[2]>(d{i})  " for i in range(5))
    up = "".join(f"r{i} = Resize(u{i + 1}, , twice)  u{i} = {skip}(r{i}, d{i})  " for i in reversed(range(5)))
    model = parse(f"""(float[n, 1, H] d0, float[1, 1, 1] w) => (float[] u0) <float[3] twice = {{1, 1, 2}}>
        {{ {down} u5 = Conv(d5, w) {up} }}""")
    assert printed(model) == ["H >= 32", "H % 32 == 0"]


def lenet(features, height="H", width="W"):
    return parse(f"""(float[n, 1, {height}, {width}] x, float[6,1,5,5] a, float[16,6,5,5] b, float[{features},10] w)
        => (float[n, 10] y) {{
        c1 = Conv(x, a)  p1 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(c1)
        c2 = Conv(p1, b)  p2 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(c2)
        flat = Flatten(p2)  y = MatMul(flat, w) }}""")


def test_a_dense_layer_limits_the_area_of_an_image():
    assert printed(lenet(400))[-1] == "(H//4 - 3)*(W//4 - 3) == 25"
    assert printed(lenet(400, "H", "H")) == ["H >= 32", "H <= 35"]
    assert printed(lenet(400, "32", "W")) == ["W >= 32", "W <= 35"]
    assert printed(lenet(16)) == ["H >= 16", "H <= 19", "W >= 16", "W <= 19"]
    assert not checked(lenet(16 * 24, "H", "H")).ok


@pytest.mark.parametrize(
    ("conditions", "in_conflict"),
    [
        (["a >= 9", "b >= 1", "a <= 8"], {0, 2}),
        (["a % 4 == 1", "b % 2 == 0", "a % 6 == 2"], {0, 2}),
        (["a >= 33", "a <= 63", "b <= 5", "a % 32 == 0"], {0, 1, 3}),
        (["a >= b + 1", "b >= c + 1", "c >= d + 1", "d >= a"], {0, 1, 2, 3}),
        (["(a + b) % 2 == 0", "a % 2 == 0", "c >= 2", "b % 2 == 1"], {0, 1, 3}),
        (["2*a == 3*b", "b % 2 == 1"], {0, 1}),
        (["a == 3 or a == 5", "b == 4 or b == 6", "a == b or a == b + 7"], {0, 1, 2}),
    ],
)
def test_a_conflict_is_one_error_that_names_its_nodes(conditions, in_conflict):
    (error,) = checked(demanding(*conditions)).errors
    assert {int(number) for number in re.findall(r"Require 'n(\d)'", error.message)} == in_conflict


def random_condition(rng):
    def term():
        x, y = rng.sample("abc", 2)
        k, m = rng.randint(0, 6), rng.randint(2, 6)
        forms = [x, x, f"{m}*{x}", f"({x} + {k})//{m}", f"({x} + {k}) % {m}", f"({x} + {y}) % {m}", f"{x} % {m}"]
        return rng.choice([*forms, f"min({x}, {k + m})", f"max({x}, {y})", f"({x}//2 - {k % 3})*({y} - {m % 3})"])

    def relation():
        right = rng.choice([str(rng.randint(0, 3)), str(rng.randint(0, 12)), f"{term()} + {rng.randint(0, 2)}"])
        return f"{term()} {rng.choice(['==', '==', '!=', '>=', '<='])} {right}"

    return " or ".join(relation() for _ in range(rng.choice([1, 1, 1, 2])))


GRID = dict(zip("abc", np.ogrid[:40, :40, :40], strict=True))


def points_that_meet(conditions):
    met = np.ones((40, 40, 40), bool)
    for condition in conditions:
        cases = [eval(case, {"min": np.minimum, "max": np.maximum}, GRID) for case in condition.split(" or ")]
        met &= np.any(np.broadcast_arrays(*cases), axis=0)
    return met


@pytest.mark.parametrize("seed", range(3))
def test_random_conditions_against_all_small_sizes(seed):
    rng = random.Random(seed)
    outcomes = set()
    for bounded in itertools.islice(itertools.cycle([False, False, True]), 100):
        conditions = [random_condition(rng) for _ in range(rng.randint(1, 5))]
        conditions += [f"{name} <= {rng.randint(4, 20)}" for name in "abc" if bounded]
        rng.shuffle(conditions)
        report, valid = checked(demanding(*conditions, sizes="a, b, c")), points_that_meet(conditions)
        outcomes.add(report.ok)
        if report.ok:
            solved = [needed.condition for needed in report.requires]
            assert np.array_equal(points_that_meet(solved), valid), (conditions, solved)
            assert valid.any() or not bounded, conditions
        else:
            assert not valid.any(), (conditions, str(report))
    assert outcomes == {False, True}
