"""Parameters and their names. The expected names are those that MindSpore 2.10 gives."""

import tracemalloc

import numpy as np
import pytest

import primir
from primir import Parameter, ParameterTuple, Tensor, nn, ops
from primir.common.initializer import Initializer, initializer


class Leaf(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first = Parameter(Tensor([1.0]))
        self.second = Parameter(Tensor([2.0]), name="explicit", requires_grad=False)

    def construct(self, x):
        return x * self.first + self.second


class Parent(nn.Cell):
    def __init__(self, auto_prefix=True):
        super().__init__(auto_prefix=auto_prefix)
        self.left = Leaf()
        self.own = Parameter(Tensor([0.0]))
        self.right = Leaf()
        self.pair = ParameterTuple([Parameter(Tensor([0.0]), name="a.b"), Parameter(Tensor([0.0]), name="c")])

    def construct(self, x):
        return self.right(self.left(x))


def names(cell):
    return [parameter.name for parameter in cell.get_parameters()]


def test_parameters_are_named_by_their_paths():
    assert names(Leaf()) == ["first", "explicit"]
    assert names(Parent()) == ["own", "a.b", "c", "left.first", "left.second", "right.first", "right.second"]
    assert [path for path, _ in Parent().cells_and_names()] == ["", "left", "right"]
    assert [parameter.name for parameter in Parent().untrainable_params()] == ["left.second", "right.second"]


def test_names_that_collide_are_made_from_paths_on_the_first_call():
    net = Parent(auto_prefix=False)
    assert names(net)[3:] == ["first", "explicit", "first", "explicit"]
    assert net(Tensor([1.0])).item() == 5
    assert names(net) == names(Parent())


def test_what_is_shared_appears_once():
    net = Parent()
    net.again = net.left
    assert (len(names(net)), list(net.name_cells())) == (7, ["left", "right"])


def test_training_starts_false_and_reaches_inner_cells():
    net = Parent()
    assert not net.left.training
    assert net.set_train() is net and net.left.training


def test_assigning_a_tensor_to_a_parameter_sets_its_data():
    net = Leaf()
    parameter = net.first
    net.first = Tensor([5])
    assert net.first is parameter and (parameter.dtype, parameter.tolist()) == (primir.float32, [5])
    with pytest.raises(TypeError, match="the attribute first is a parameter"):
        net.first = 3


def test_to_float_converts_inputs_and_parameters():
    net = Parent().to_float(primir.float16)
    assert primir.check(net, "f32[n]").outputs[0].dtype == "float16"
    assert (net(Tensor([1.0])).dtype, net.left.first.dtype) == (primir.float16, primir.float32)


def test_hooks_run_eagerly_and_in_graphs():
    net = Leaf()
    net.register_forward_pre_hook(lambda cell, inputs: inputs[0] * 10)
    handle = net.register_forward_hook(lambda cell, inputs, output: -output)
    compiled = primir.jit(net)
    assert net(Tensor([1.0])).item() == compiled(Tensor([1.0])).item() == -12
    handle.remove()
    assert compiled(Tensor([1.0])).item() == 12


def test_no_weight_is_made_until_its_values_are_needed():
    filled = []

    class Counting(Initializer):
        def _initialize(self, arr):
            filled.append(arr.shape)
            arr[...] = 3

    net = nn.SequentialCell(nn.Dense(2, 3, Counting()), nn.Dense(3, 1, Counting()))
    net[1].weight.set_data(initializer("ones", (1, 3)))
    clone = net[0].weight.clone()
    primir.check(net, "f32[n,2]")
    assert filled == []
    net(ops.ones((1, 2)))
    net(ops.ones((1, 2)))
    assert filled == [(3, 2)]
    assert clone.asnumpy().tolist() == [[3, 3]] * 3


def test_a_model_larger_than_any_memory_checks():
    tracemalloc.start()
    try:
        report = primir.check(nn.Dense(10**7, 10**7), "f32[n,10000000]")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
    assert report.outputs[0].shape == ("n", 10**7)
    with pytest.raises(MemoryError, match=r"cannot allocate float32\[10000000, 10000000\]"):
        nn.Dense(10**7, 10**7).weight.asnumpy()


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1, "int64"),
        (1.5, "float32"),
        ([1, 2.5], "float32"),
        (True, "bool"),
        (np.ones(2), "float64"),
        ([np.ones(2)], "float32"),
    ],
)
def test_a_tensor_takes_the_dtype_that_mindspore_gives_it(data, dtype):
    assert Tensor(data).dtype.name == dtype


def test_a_tensor_copies_its_data():
    array = np.ones(2, ">f4")[::-1]
    tensor, parameter = Tensor(array), Parameter(array)
    array[0] = 5
    assert tensor.tolist() == parameter.tolist() == [1, 1]
