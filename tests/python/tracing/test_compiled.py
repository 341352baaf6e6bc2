"""When a cell or a function is compiled, and what its graph sees of later changes."""

import collections
import copy
import gc
import pickle
import sys
import threading
import traceback
import weakref

import numpy as np
import pytest

import primir
from primir import Parameter, Symbol, Tensor, nn, ops
from primir.common.initializer import initializer


class Affine(nn.Cell):
    def __init__(self):
        super().__init__()
        self.weight = Parameter(np.eye(2, dtype="float32"))
        self.offset = 1
        self.traces = []

    def construct(self, x):
        self.traces.append(x.shape)
        return x @ self.weight + self.offset


@pytest.fixture
def graph_mode():
    primir.set_context(mode=primir.GRAPH_MODE, device_target="CPU")
    yield
    primir.set_context(mode=primir.PYNATIVE_MODE)


@pytest.mark.parametrize("size", [None, Symbol()])
def test_declared_inputs_compile_once_for_all_sizes(size):
    net = Affine()
    net.set_inputs(Tensor(shape=[size, 2], dtype=primir.float32))
    assert [net(ops.ones((rows, 2))).tolist() for rows in (1, 3)] == [[[2, 2]], [[2, 2]] * 3]
    assert len(net.traces) == 1
    with pytest.raises(primir.ShapeError, match=r"must be float32\[x_dim0, 2\], but is float32\[1, 3\]"):
        net(ops.ones((1, 3)))


def test_inputs_are_declared_by_name_and_reach_a_jit_construct():
    class Net(nn.Cell):
        traces = 0

        @primir.jit
        def construct(self, gain, x):
            Net.traces += 1
            return gain * x

    net = Net()
    net.set_inputs(x="f32[n]")
    assert [net(Tensor(2.0), x=ops.ones(n)).tolist() for n in (1, 2)] == [[2], [2, 2]]
    assert Net.traces == 1


def test_graph_mode_compiles_for_each_shape(graph_mode):
    net = Affine()
    for rows in (1, 3, 1, 3):
        assert net(ops.ones((rows, 2))).shape == (rows, 2)
    assert net.traces == [(1, 2), (3, 2)]


def test_dynamic_falls_back_to_numbers_where_the_function_needs_them():
    net = Affine()
    compiled = primir.jit(net, dynamic=1)
    assert [compiled(ops.ones((rows, 2))).shape for rows in (1, 3)] == [(1, 2), (3, 2)]
    assert len(net.traces) == 1
    assert len(primir.jit(lambda x: [x[i] for i in range(x.shape[0])], dynamic=1)(ops.ones(3))) == 3


def test_other_arguments_are_fixed_in_the_graph_and_results_keep_their_structure():
    pair = collections.namedtuple("Pair", "value label")

    @primir.jit
    def function(inputs, power, table):
        return {"result": pair(inputs["x"][0] ** power + Tensor(table), "label"), "none": None}

    table = np.zeros(1, "float32")
    for power, entry in [(2, 0), (3, 0), (3, 1)]:
        table[0] = entry
        result = function({"x": [Tensor([2.0])]}, power, table=table)
        assert (result["result"].value.item(), result["result"].label, result["none"]) == (
            2**power + entry,
            "label",
            None,
        )


def test_a_graph_sees_later_values_of_its_parameters():
    net = nn.SequentialCell(nn.Conv2d(1, 1, 1, weight_init="ones"), nn.Flatten(), nn.Dense(4, 1, "ones", "zeros"))
    x = np.ones((1, 1, 2, 2), "float32")
    executable = primir.compile(net, "f32[n,1,2,2]")
    (name,) = (value.name for value in executable.report.inputs)
    assert executable.run({name: x})[0] == 4
    net[0].weight.set_data(initializer(2, (1, 1, 1, 1)))
    net[2].weight[0, :2] = 10
    assert executable.run({name: x})[0] == 44
    net[2].weight.set_data(ops.ones((3, 4)))
    with pytest.raises(primir.UsageError, match=r"'2.weight' has another shape"):
        executable.run({name: x})


def test_a_changed_cell_is_compiled_again():
    net = Affine()
    compiled, x = primir.jit(net), ops.ones((1, 2))
    assert compiled(x).tolist() == [[2, 2]]
    net.offset = 5
    assert compiled(x).tolist() == [[6, 6]]
    net.weight = Parameter(np.ones((2, 1), "float32"))
    assert compiled(x).tolist() == [[7]]
    for mode in (True, False, True):
        net.set_train(mode)
        compiled(x)
    assert len(net.traces) == 4


class Counter(nn.Cell):
    def __init__(self):
        super().__init__()
        self.a, self.b = Parameter(Tensor([1.0, 2.0])), Parameter(Tensor([10.0, 20.0]))

    def construct(self, x):
        # The view sees the assignment. `+=` gives the parameter new data, which it does not see.
        view, doubled = self.a.reshape(2, 1), self.a * 2
        old = self.a.value()
        ops.assign(self.a, self.b)
        ops.assign(self.b, old)
        if x.sum() > 0:
            self.a += x
        i = 0
        while i < x.shape[0]:
            self.b[i] = self.b[i] * 2
            i += 1
        return view, doubled, self.a * 2, self.b


@pytest.mark.parametrize("compiled", [False, True])
def test_updates_keep_program_order(compiled):
    net = Counter()
    if compiled:
        net.set_inputs("f32[n]")
    assert [x.tolist() for x in net(Tensor([1.0]))] == [[[10], [20]], [2, 4], [22, 42], [2, 2]]
    assert [x.tolist() for x in net(Tensor([-1.0, -1.0]))] == [[[2], [2]], [22, 42], [4, 4], [22, 42]]
    assert (net.a.tolist(), net.b.tolist()) == ([2, 2], [22, 42])


def test_a_parameter_as_an_argument_is_updated():
    step = primir.jit(lambda weight, x: ops.assign_add(weight, x))
    first, second = Parameter(Tensor([1.0])), Parameter(Tensor([10.0]))
    for weight in (first, second, first):
        step(weight, Tensor([1.0]))
    assert (first.item(), second.item()) == (3, 11)


def test_checking_changes_no_parameter():
    net = Counter()
    primir.check(net, "f32[n]")
    assert (net.a.tolist(), net.b.tolist()) == ([1, 2], [10, 20])


def test_a_table_that_is_cached_on_the_first_call_keeps_its_value():
    class Net(nn.Cell):
        table = None

        def construct(self, x):
            if self.table is None:
                self.table = ops.arange(3.0) * 2
            return x + self.table

    net = Net()
    primir.check(net, "f32[n,3]")
    assert net(ops.zeros((1, 3))).tolist() == primir.jit(net)(ops.zeros((1, 3))).tolist() == [[0, 2, 4]]


def test_a_compiled_cell_can_be_copied_and_freed():
    net = Affine()
    net.set_inputs("f32[n,2]")
    net(ops.ones((1, 2)))
    net.traces.clear()
    for twin in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        twin.weight.set_data(ops.zeros((2, 2)))
        assert (twin(ops.ones((1, 2))).tolist(), net(ops.ones((1, 2))).tolist()) == ([[1, 1]], [[2, 2]])
    reference = weakref.ref(net)
    del net
    gc.collect()
    assert reference() is None


def test_a_trace_belongs_to_its_thread():
    seen = []

    def function(x):
        worker = threading.Thread(target=lambda: seen.append((ops.ones(2) + 1).tolist()))
        worker.start()
        worker.join()
        return x

    primir.check(function, "f32[n]")
    assert seen == [[2, 2]]


def test_a_debugger_sees_the_lines_and_variables_of_the_source():
    def function(x):
        y = x + 1
        if y.sum() > 0:
            y = y * 2
        return y

    steps = []

    def tracer(frame, event, argument):
        if frame.f_code.co_filename == __file__ and frame.f_code.co_name == "function":
            steps.append((frame.f_lineno - function.__code__.co_firstlineno, repr(frame.f_locals.get("y"))))
            return tracer
        return None

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        primir.check(function, "f32[n]")
    finally:
        sys.settrace(previous)
    assert (3, "Tensor(float32[n])") in steps and {line for line, _ in steps} == {0, 1, 2, 3, 4}


@pytest.mark.parametrize("compiled", [False, True])
def test_a_fault_names_the_cell_and_has_no_frames_of_ours(compiled):
    class Outer(nn.Cell):
        def __init__(self):
            super().__init__()
            self.layers = nn.SequentialCell(nn.ReLU(), nn.Dense(3, 4))

        def construct(self, x):
            return self.layers(x)

    with pytest.raises(primir.ShapeError, match=r"test_compiled.py:\d+: Dense 'layers.1': ") as caught:
        (primir.jit(Outer()) if compiled else Outer())(ops.ones((1, 2)))
    assert {frame.filename for frame in traceback.extract_tb(caught.value.__traceback__)} == {__file__}


def test_a_signature_serves_checking_too():
    assert primir.check(primir.jit(lambda x: x.T, input_signature="f32[n,3]")).outputs[0].shape == (3, "n")
