"""What MindSpore's results cannot show of `recompute`. `uses/gradients.py` has those."""

import contextlib
import weakref

import pytest

import primir
from primir import Parameter, Tensor, nn, ops


class Block(nn.Cell):
    def __init__(self, function, **settings):
        super().__init__()
        self.function, self.weight = function, Parameter([3.0])
        self.recompute(**settings)

    def construct(self, *args):
        return self.function(*args) * self.weight


def test_the_second_run_draws_what_the_first_drew():
    inner = Block(ops.dropout)
    value, gradient = primir.value_and_grad(Block(lambda x: ops.dropout(inner(x))))(ops.ones(100))
    assert value.tolist() == gradient.tolist() and set(value.tolist()) == {0, 36}


def test_nothing_of_the_first_run_is_kept():
    arrays, alive = [], []

    def function(x):
        arrays.append(weakref.ref((y := x * 2).asnumpy()))
        return y * y

    block = Block(function)
    assert primir.grad(lambda x: (block(x), alive.append(arrays[0]() is not None))[0])(Tensor([1.0])).item() == 24
    assert alive == [False]


def test_hooks_of_weights_are_called_once():
    block = Block(lambda x: x)
    block.weight.register_hook(lambda gradient: gradient * 10)
    assert primir.grad(block, None, block.weight)(Tensor([2.0])).item() == 20


def test_second_order():
    assert primir.grad(primir.grad(Block(lambda x: x**3)))(Tensor([2.0])).item() == 36


def test_a_tensor_in_a_tuple_needs_the_other_way():
    with pytest.raises(primir.UnsupportedError, match=r"recomputation.py:\d+.*in a tuple"):
        primir.grad(lambda x: Block(sum)((x, x)))(Tensor([1.0]))
    assert primir.grad(lambda x: Block(sum, use_reentrant=False)((x, x)))(Tensor([1.0])).item() == 6


def test_each_run_has_its_context():
    log = []

    @contextlib.contextmanager
    def noted(name):
        log.append(name)
        yield

    primir.grad(Block(ops.exp, use_reentrant=False, context_fn=lambda: (noted(1), noted(2))))(Tensor([1.0]))
    assert log == [1, 2]


def test_a_trace_of_eager_code_runs_the_block_twice():
    norm = nn.BatchNorm1d(1, momentum=0.5).set_train()
    norm.recompute()
    primir.jit(primir.grad(norm), capture_mode="bytecode")(Tensor([[1.0], [3.0]]))
    assert norm.moving_mean.item() == 1.5
