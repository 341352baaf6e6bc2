"""Python's own control flow over NumPy arrays is the oracle: each function here runs on those and on tensors alike."""

import math

import numpy as np
import pytest

import primir
from primir import Tensor, nn, ops
from tests.python.ops.formulas import admits, sizes_of

PROGRAMS = []
SIZES = [{"n": 1, "m": 2}, {"n": 2, "m": 2}, {"n": 3, "m": 5}, {"n": 8, "m": 4}]


def program(function):
    PROGRAMS.append(function)
    return function


def joined(a, b):
    return np.concatenate((a, b)) if isinstance(a, np.ndarray) else ops.concat((a, b))


@program
def if_on_data(x):
    if x.sum() > 0:  # noqa: SIM108
        y = x * 2
    else:
        y = x - 1
    return y


@program
def if_without_else(x):
    if x.sum() > 0:
        x = x[:1]
    return x


@program
def chain_of_elif(x):
    total = x.sum()
    if total > 10:
        scale, x = 3, x + 1
    elif total > 0:
        scale = 2.5
    elif total > -10:
        scale = -1
    else:
        scale = 0
    return x * scale


@program
def early_returns(x):
    if x.sum() > 10:
        return x + 1
    x = x * 2
    if x.sum() < -5:
        if x.shape[0] > 2:
            return x * 0
        x = x + 100
    return x - 1


@program
def if_on_sizes(x):
    rows, columns = x.shape
    if rows % 2 == 0 and columns > 2:
        x = x.reshape(rows // 2, 2 * columns)
    elif rows == columns or not 1 < rows <= 3:
        x = x[1:]
    return x


@program
def conditional_expressions(x):
    first = x if x.sum() > 0 else -x
    return first + (1 if x.shape[0] in (1, 3) else 2), (x.shape[0] - 1) or 7


@program
def short_circuits(x):
    # Each right side would fail where its left side is false.
    if x.shape[0] > 2 and x[2, 0] > 0:
        x = x + 1
    if x.shape[0] == 1 or x.shape[1] // (x.shape[0] - 1) > 1:
        x = x * 3
    return x


@program
def shapes_are_compared(x):
    return x + 1 if x.shape == (2, 2) else x + 2 if x.shape[::-1] != (5, 3) else x


@program
def temporaries_may_disagree(x):
    if x.sum() > 0:
        step = x > 0
        y = x * step
    else:
        step = "unused"
        y = x
    return y


@program
def assignment_in_place(x):
    y = x * 1
    alias = y
    if x.sum() > 0:
        y[0] = 5
    return alias


@program
def while_on_data(x):
    steps = 0
    while abs(x).sum() < 500:
        x = x * 2 + 1
        steps += 1
    return x, steps


@program
def while_on_sizes(x):
    i, total = 0, x[0] * 0
    while i < x.shape[0]:
        total = total + x[i] * i
        i += 1
    return total


@program
def state_grows(x):
    while x.shape[0] < 7:
        x = joined(x, x[:1] + 1)
    return x


@program
def break_and_continue(x):
    i = 0
    while True:
        i += 1
        if i % 2 == 0:
            continue
        x = x + i
        if x.sum() > 60:
            break
        x = x + 1
    return x, i


@program
def nested_loops(x):
    i, count = 0, 0.0
    while i < x.shape[0]:
        j = 0
        while j < x.shape[1]:
            if x[i, j] > 0:
                count = count + 0.5
            j += 1
        i += 1
    return x * count


@program
def loop_in_a_tuple(x):
    pair = (x, x.sum())
    while pair[1] < 100:
        pair = (pair[0] + 1, pair[1] + 30)
    return pair


@program
def for_around_branches(x):
    for limit in (0, 5, 20):
        if x.sum() > limit:
            x = x - 1
    return x


def _helper(x, *, by=1):
    if x.sum() > 0:
        return x + by
    return x


@program
def helpers_and_closures(x):
    offset = 2

    def inner(y):
        while y.sum() < 9:
            y = y + offset
        return y

    return [_helper(inner(y), by=3) for y in (x, -x)]


@program
def numbers_from_sizes(x):
    rows, columns = x.shape
    side = int(math.sqrt(rows * columns))
    scale = columns**-0.5 + rows / 4 + max(rows, 3) - min(columns, 3, len(x))
    return x * scale, x[: math.ceil(rows / 2), : round(columns * 0.5)], side, -rows // 3, rows % -2, rows > columns


@program
def variable_changes_on_a_later_trip(x):
    i, y = 0, x
    while i < x.shape[0]:
        if i == 2:
            y = y * 10
        i += 1
    return y


@program
def ordinary_python_is_kept(x):
    try:
        first = {"a": 1}["b"]
    except KeyError as error:
        first = len(error.args)
    for i in range(5):
        if i == 1:
            continue
        if (j := i * 2) > 5:
            break
    else:
        j = -1
    k: int = 0
    while k < 10:
        k += 4
    else:
        k += 1
    return x + first + j + k


@program
def rest_is_reached_by_several_paths(x):
    count = 0
    if x.sum() > -5:  # noqa: SIM102
        if x.max() > 2:
            return x, count
    count += 1
    x = x + 1
    return x, count


@program
def for_over_symbolic_ranges(x):
    total = x[0] * 0
    for i in range(x.shape[0]):
        total = total * 0.5 + x[i] * i
    for i in range(x.shape[1], 1, -2):
        total = total + i
    for i in reversed(range(1, x.shape[0], 3)):
        total = total * 0.5 + i
    return total


@program
def for_over_rows(x):
    total = x[0] * 0
    for i, (row, mirrored) in enumerate(zip(x, reversed(x)), 1):  # noqa: B905
        if row.sum() > 8:
            break
        total = total + row * mirrored * i
    for row, i in zip(x, range(3, 5)):  # noqa: B905
        total = total + row * i
    return total


@program
def jumps_in_a_for_loop(x):
    for limit in (0, 5, 20, 40):
        if x.sum() < -limit:
            continue
        x = x + 1
        if x.sum() > 12:
            break
    return x, limit


_LAMBDAS = (
    lambda x: x + 1 if x.sum() > 0 else x,
    lambda x: (lambda y: y * int(y.shape[0] / 2) if y.sum() < 0 else y)(x),
)


class _Clip:
    def __call__(self, x):
        return x * 0 if x.sum() > 3 else x


@program
def lambdas_and_callable_objects(x):
    return [function(x) for function in (*_LAMBDAS, _Clip())]


@program
def more_functions_of_sizes(x):
    rows, columns = x.shape
    exact = type(rows) is int and (rows > 2) is True
    halves = int(np.ceil(rows / 2)) + int(np.floor(columns / 3)) + float(np.log(rows))
    return x * halves, np.prod(x.shape), exact, rows & 3, 1 << rows, max(size + 1 for size in x.shape)


@program
def assignment_to_a_joined_tensor(x):
    y = x * 1
    if x.sum() > 0:
        y = y + 1
    if x.shape[0] > 2:
        y[0] = 5
    else:
        y = y * 2
    return y


@program
def returns_from_loops(x):
    i = j = 0
    for i in range(x.shape[0]):
        for j in range(2):
            if x[i, j] > 3:
                return x * i + j
    while True:
        x = x + 2
        if x.max() > 4:
            return x
        if x.min() > 1:
            return -x


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, tuple | list) else [np.asarray(value)]


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_one_graph_does_what_python_does(function):
    report = primir.check(function, "f32[n,m]")
    executable = primir.compile(function, "f32[n,m]", debug=True)
    compiled = primir.jit(function, input_signature="f32[n,m]", capture_mode="bytecode")
    for sizes in SIZES:
        assert admits(report, sizes)
        for shift in (-3, -0.4, 0.4, 3):
            x = np.random.default_rng(0).uniform(-1, 1, (sizes["n"], sizes["m"])).astype("float32") + shift
            expected = flat(function(x.copy()))
            for results in (flat(function(Tensor(x))), flat(compiled(Tensor(x))), executable.run({"x": x})):
                for result, wanted in zip(results, expected, strict=True):
                    assert result.shape == wanted.shape
                    np.testing.assert_allclose(result, wanted, rtol=1e-5, atol=1e-5)
            for output, wanted in zip(report.outputs, expected, strict=True):
                assert all(
                    size in (None, real) for size, real in zip(sizes_of(output, sizes), wanted.shape, strict=True)
                )


def test_sizes_that_branches_agree_on_stay_exact():
    rows, columns = primir.check(if_without_else, "f32[n,m]").outputs[0].shape
    assert (sizes_of(primir.Value("", None, (rows,)), {"n": 3, "m": 2}), columns) == ((None,), "m")


def test_a_branch_on_sizes_gives_formulas():
    report = primir.check(if_on_sizes, "f32[n,m]")
    for sizes in SIZES:
        assert sizes_of(report.outputs[0], sizes) == if_on_sizes(np.zeros((sizes["n"], sizes["m"]))).shape


def test_a_loop_loses_only_the_size_that_changes():
    assert primir.check(while_on_data, "f32[n,m]").outputs[0].shape == ("n", "m")
    assert sizes_of(primir.check(state_grows, "f32[n,m]").outputs[0], {"n": 1, "m": 4}) == (None, 4)


def test_a_proved_test_takes_one_path():
    def function(x):
        if (x.shape[0] + 1) // 2 <= x.shape[0] and 2 * x.shape[0] != 7:
            return x
        return x @ "never traced"

    assert primir.check(function, "f32[n]").coverage.nodes == 0


def test_cond_and_while_loop_need_no_source():
    loop = "primir.while_loop(lambda y: y.sum() < 9, lambda y: y * 2, x)"
    function = eval(f"lambda x: primir.cond(x.sum() > 0, lambda: {loop}, lambda: -x)")
    compiled = primir.jit(function, input_signature="f32[n]")
    assert compiled(Tensor([1.0, 2.0])).tolist() == [4, 8]
    assert compiled(Tensor([-1.0])).tolist() == [1]


def test_a_long_loop_over_a_constant_tensor_is_not_unrolled():
    def function(x):
        i = Tensor(0)
        while i < 1000:
            x, i = x + 1, i + 1
        return x

    assert primir.check(function, "f32[n]").coverage.nodes < 200
    assert primir.jit(function)(Tensor([1.0])).tolist() == [1001]


def test_super_and_private_names_work_inside_branches():
    class Base(nn.Cell):
        def construct(self, x):
            return x + 1

    class Derived(Base):
        __gain = 10

        def construct(self, x):
            if x.sum() > 0:
                x = super().construct(x) * self.__gain
            return x

    net = Derived()
    net.set_inputs("f32[n]")
    assert [net(Tensor([value])).item() for value in (1.0, -1.0)] == [20, -1]


def test_an_assertion_in_a_branch_holds_only_there():
    def function(x):
        if x.sum() > 0:
            assert x.shape[0] % 2 == 0
            x = x.reshape(x.shape[0] // 2, 2).sum(1)
        return x

    assert primir.check(function, "f32[n]").requires == ()
    compiled = primir.jit(function, input_signature="f32[n]")
    assert compiled(Tensor([-1.0, -2, -3])).tolist() == [-1, -2, -3]
    with pytest.raises(primir.ShapeError, match=r"assert '.*' requires n % 2 == 0, but n = 3"):
        compiled(Tensor([1.0, 2, 3]))


def test_an_assertion_on_data_is_checked_when_the_graph_runs():
    @primir.jit
    def function(x):
        assert x.min() >= 0
        return x

    assert function(Tensor([1.0])).tolist() == [1]
    with pytest.raises(primir.ShapeError, match="an assertion is false"):
        function(Tensor([-1.0]))


def test_what_a_branch_relies_on_is_checked_even_if_no_result_needs_the_node():
    def function(x):
        count = 0
        if x.sum() > 0:
            x @ ops.ones((4, 1))
            count = x.shape[0]
        return count

    compiled = primir.jit(function, input_signature="f32[n]")
    assert (compiled(ops.ones(4)), compiled(-ops.ones(3))) == (4, 0)
    with pytest.raises(primir.ShapeError, match="requires n == 4, but n = 3"):
        compiled(ops.ones(3))


def test_an_assertion_on_a_size_that_varies_is_checked_on_each_trip():
    @primir.jit
    def function(x):
        while x.sum() < 4:
            assert x.shape[0] == 1
            x = ops.concat((x, x))
        return x

    assert function(Tensor([2.0])).tolist() == [2, 2]
    with pytest.raises(
        primir.ShapeError, match=r"assert .* requires (\w+) == 1, but \1 = 2; \1 is axis 0 of an argument"
    ):
        function(Tensor([1.0]))


def test_a_path_that_raises_is_ruled_out():
    def refuse():
        raise ValueError("too many rows")

    def function(x):
        if x.shape[0] == 1:
            return x
        if x.shape[1] > 4:
            refuse()
        return -x

    def only_small(x):
        if x.shape[0] > 4:
            refuse()
        return x

    report = primir.check(only_small, "f32[n]")
    assert [admits(report, {"n": n}) for n in (4, 5)] == [True, False]
    compiled = primir.jit(function, input_signature="f32[n,m]")
    assert [compiled(ops.ones(shape))[0, 0].item() for shape in [(1, 5), (2, 4)]] == [1, -1]
    with pytest.raises(primir.ShapeError):
        compiled(ops.ones((2, 5)))
