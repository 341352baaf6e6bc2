"""Symbolic sizes in Python code. Plain integers are the oracle."""

import itertools
import numbers
import random

import numpy as np
import pytest

import primir
from primir import Symbol, Tensor, ops
from tests.python.ops.formulas import admits, sizes_of


def conditions(function, *specs, **options):
    return [needed.condition for needed in primir.check(function, *specs, **options).requires]


def test_a_static_size_is_a_plain_int_and_a_symbolic_one_passes_for_one():
    seen = []
    primir.check(
        lambda x: seen.extend((type(x.shape[1]), isinstance(x.shape[0], numbers.Integral), str(x.shape))), "f32[n,3]"
    )
    assert seen == [int, True, "(n, 3)"]


def expression(generator, depth):
    if depth == 0:
        return generator.choice(["a", "b", str(generator.randint(-4, 9))])
    left, right = expression(generator, depth - 1), expression(generator, depth - 1)
    divisor = generator.choice(["2", "3", "-4", "(b + 1)"])
    forms = [f"({left} {sign} {right})" for sign in "+-*"] + [f"({left} {sign} {divisor})" for sign in ("//", "%")]
    return generator.choice([*forms, f"abs({left})", f"-{left}", f"({left})**2"])


@pytest.mark.parametrize("seed", range(40))
def test_random_arithmetic_gives_exact_formulas_and_values(seed):
    formula = expression(random.Random(seed), 3)

    def function(x):
        value = eval(formula, {}, dict(zip("ab", x.shape, strict=True)))
        return ops.zeros((value % 7,)), Tensor(value)

    executable = primir.compile(function, "f32[a,b]")
    for a, b in itertools.product(range(5), repeat=2):
        value = eval(formula)
        assert sizes_of(executable.report.outputs[0], {"a": a, "b": b}) == (value % 7,)
        assert executable.run({"x": np.zeros((a, b), "float32")})[1] == value


def test_an_assertion_becomes_a_requirement_at_its_line():
    def function(x):
        assert x.shape[0] % 32 == 0, "the height must be a multiple of 32"
        return x.reshape(x.shape[0] // 32, 32)

    (needed,) = primir.check(function, "f32[H]").requires
    assert (needed.condition, needed.op) == ("H % 32 == 0", "assert")
    assert needed.where.endswith(f"test_sizes.py:{function.__code__.co_firstlineno + 1}")
    with pytest.raises(primir.ShapeError, match="AssertionError: the height must be a multiple of 32"):
        primir.check(function, "f32[H]", dims={"H": 48})
    with pytest.raises(primir.ShapeError, match="requires H % 32 == 0, but H = 48"):
        primir.compile(function, "f32[H]").run({"x": np.zeros(48, "float32")})


def chained(x):
    assert 2 <= x.shape[0] < 5 != x.shape[1]


def alternatives(x):
    assert x.shape[0] == 1 or (x.shape[0] == x.shape[1] and x.shape[1] > 3)


def membership(x):
    assert x.shape[0] in {2, 4} and x.shape[1] not in range(1, 6, 2)


def raising(x):
    if x.shape != (3, 4) and x.shape[0] != 0:
        raise ValueError("another shape")


def raising_otherwise(x):
    if all(size % 2 == 0 for size in x.shape):
        return x
    else:  # noqa: RET505
        raise ValueError("odd")


def through_a_float(x):
    assert x.shape[0] / 2 >= x.shape[1]


@pytest.mark.parametrize("function", [chained, alternatives, membership, raising, raising_otherwise, through_a_float])
def test_the_requirements_admit_just_the_sizes_that_python_does(function):
    report = primir.check(function, "f32[a,b]")
    for a, b in itertools.product(range(7), repeat=2):
        try:
            function(np.zeros((a, b)))
        except (AssertionError, ValueError):
            assert not admits(report, {"a": a, "b": b})
        else:
            assert admits(report, {"a": a, "b": b})


def test_a_size_is_a_plain_int_once_it_is_required_to_be_one():
    def function(x):
        assert x.shape[0] == 3
        return [x[i] for i in range(x.shape[0])]

    assert len(primir.check(function, "f32[n,4]").outputs) == 3


def test_require_serves_where_there_is_no_source():
    assert conditions(eval("lambda x: primir.require(x.shape[0] <= 8)"), "f32[n]") == ["n <= 8"]


def test_numpy_makes_arrays_of_static_and_of_symbolic_sizes():
    def function(x):
        return x + Tensor(np.ones((x.shape[0], 1)), primir.float32) * Tensor(np.arange(x.shape[1]), primir.float32)

    assert primir.check(function, "f32[n,3]").outputs[0].shape == ("n", 3)
    assert primir.jit(function, dynamic=1)(Tensor([[1.0, 1, 1]])).tolist() == [[1, 2, 3]]


def test_numpy_reads_what_depends_on_no_input():
    def function(x):
        return x + Tensor(np.cumsum(ops.arange(x.shape[1]).astype(primir.float32).asnumpy()))

    assert primir.jit(function, input_signature="f32[n,4]")(ops.zeros((1, 4))).tolist() == [[0, 1, 3, 6]]


def test_a_size_that_depends_on_data_can_be_computed_with():
    def function(x):
        positive = x[x > 0]
        return ops.ones((positive.shape[0] + 1, int(x[0])))

    assert primir.jit(function, input_signature="f32[n]")(Tensor([3.0, -1, 2])).shape == (3, 3)


def test_symbols_give_bounds_divisibility_and_equality():
    def add(x, y):
        return ops.concat((x, y), 1)

    shared, separate = Symbol(unique=True, name="batch"), Symbol(min=20, max=40, divisor=8, remainder=1, name="seq")
    x, y = (Tensor(shape=[shared, separate], dtype=primir.float32) for _ in range(2))
    report = primir.check(add, x, y)
    (batch, first), (same, second) = (value.shape for value in report.inputs)
    assert batch == same == "batch" and first != second
    assert [n for n in range(60) if admits(report, {"batch": 1, first: n, second: 25})] == [25, 33]
    assert not admits(report, {"batch": 0, first: 25, second: 25})


@pytest.mark.parametrize("options", [{"min": 0}, {"divisor": 0}, {"divisor": 2, "remainder": 2}])
def test_a_symbol_refuses_impossible_settings(options):
    with pytest.raises(ValueError, match="a Symbol needs"):
        Symbol(**options)
