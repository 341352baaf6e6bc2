"""Where graph mode means something else than eager mode. The literals are MindSpore 2.10's, on the CPU."""

import numpy as np
import pytest

import primir
from primir import Tensor, nn, ops


def alias(x):
    y = x
    y[0] = 9
    return x, y


def view(x):
    x.reshape(-1)[0] = 9
    return x


def later(x):
    row = x[0]
    x[0] = 9
    return row


def nested(x):
    x[0][1] = 9
    return x


def in_a_helper(x):
    alias(x)
    return x * 1


def augmented(x):
    y = x
    y += 1
    return x


def assigned(x):
    ops.assign(x, x + 1)
    return x * 1


SAME, MORE = [[0, 1], [2, 3]], [[1, 2], [3, 4]]
NINES = [[9, 9], [2, 3]]
# A function, its result and its argument afterwards in eager mode, and the same in graph mode.
CASES = [
    (alias, [NINES, NINES], NINES, [SAME, NINES], SAME),
    (view, [[9, 1], [2, 3]], [[9, 1], [2, 3]], SAME, SAME),
    (later, [9, 9], NINES, [0, 1], SAME),
    (nested, [[0, 9], [2, 3]], [[0, 9], [2, 3]], [[0, 9], [2, 3]], SAME),
    (in_a_helper, NINES, NINES, SAME, SAME),
    (augmented, SAME, SAME, MORE, MORE),
    (assigned, MORE, MORE, MORE, MORE),
    (lambda x: x.max(1), [[1, 3], [1, 1]], SAME, [1, 3], SAME),
    (lambda x: x.min(dim=1), [[0, 2], [0, 0]], SAME, [[0, 2], [0, 0]], SAME),
    (lambda x: x.max(1, True), [[[1], [3]], [[1], [1]]], SAME, [[1], [3]], SAME),
    (lambda x: x.max(1, keepdim=False), [[1, 3], [1, 1]], SAME, [[1, 3], [1, 1]], SAME),
    (lambda x: x.argmax(), 3, SAME, [1, 1], SAME),
    (lambda x: x.argmax(keepdims=True), 3, SAME, [[1], [1]], SAME),
    (lambda x: x.argmax(None), 3, SAME, 3, SAME),
    (lambda x: x.argmin(), 0, SAME, 0, SAME),
    (lambda x: x.transpose(0, 1), [[0, 2], [1, 3]], SAME, SAME, SAME),
]


def listed(result):
    return [x.tolist() for x in result] if isinstance(result, tuple) else result.tolist()


@pytest.mark.parametrize(("function", "eager", "after_eager", "graph", "after_graph"), CASES)
def test_the_mode_in_force_decides(function, eager, after_eager, graph, after_graph):
    for run, result, after in [
        (function, eager, after_eager),
        (primir.jit(function, capture_mode="bytecode"), eager, after_eager),
        (primir.jit(function), graph, after_graph),
    ]:
        x = Tensor(SAME, primir.float32)
        assert (listed(run(x)), x.tolist()) == (result, after)


@pytest.mark.parametrize(("function", "eager", "graph"), [(case[0], case[1], case[3]) for case in CASES])
@pytest.mark.parametrize("mode", [primir.PYNATIVE_MODE, primir.GRAPH_MODE])
def test_compile_follows_the_context(function, eager, graph, mode):
    primir.set_context(mode=mode)
    try:
        results = primir.compile(function, "f32[2,2]").run({"x": np.array(SAME, np.float32)})
    finally:
        primir.set_context(mode=primir.PYNATIVE_MODE)
    assert listed(results[0] if len(results) == 1 else tuple(results)) == (
        graph if mode == primir.GRAPH_MODE else eager
    )


def test_a_jit_function_keeps_its_meaning_inside_an_eager_gradient():
    compiled = primir.jit(alias)
    value, gradient = primir.value_and_grad(lambda x: sum(compiled(x)).sum())(Tensor(SAME, primir.float32))
    assert (value.item(), gradient.tolist()) == (29, [[1, 1], [2, 2]])


def test_a_tensor_of_rank_zero_widens_sums_and_not_products():
    half, number = Tensor([1.0], primir.float16), Tensor(0.5)
    assert {(half * number).dtype, (number * half).dtype, (half / number).dtype} == {primir.float16}
    assert {(half + number).dtype, (half * Tensor([0.5])).dtype, (half[0] * number).dtype} == {primir.float32}
    assert (Tensor([1024.0, 0.0], primir.float16) / Tensor(65536.0)).tolist() == [1 / 64, 0]
    assert (Tensor([1 / 64, 0.0], primir.float16) * Tensor(65536.0)).tolist() == [1024, 0]
    assert (Tensor([1], primir.int32) * Tensor(2)).dtype is primir.int32


def test_squeeze_of_a_symbolic_size_requires_nothing():
    executable = primir.compile(lambda x: x.squeeze(0), "f32[batch,3]")
    assert not executable.report.requires
    assert [executable.run({"x": np.ones((n, 3), np.float32)})[0].shape for n in (0, 1, 2)] == [(0, 3), (3,), (2, 3)]


def test_a_cell_may_set_its_phase():
    cell = nn.ReLU()
    cell.phase = "test"
    assert (cell.phase, cell.set_train().phase) == ("test", "train")


def test_arguments_that_share_memory_are_not_changed_one_by_one():
    def function(a, b):
        a += 1
        return a * b

    x = ops.ones(2)
    with pytest.raises(primir.UsageError, match="shares memory with another"):
        primir.jit(function)(x, x)
