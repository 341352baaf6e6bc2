"""Python objects that a model reads or changes. A graph gives what eager code gives, or the model is refused."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops

GAIN = 1
CALLS = 0


def _count_call():
    global CALLS
    CALLS += 1


def _counter():
    count = 0

    def step():
        nonlocal count
        count += 1

    return step


@dataclasses.dataclass(slots=True)
class Config:
    gain: int = 1


@pytest.mark.parametrize(
    ("state", "change"),
    [
        (None, lambda _: _count_call()),
        (_counter(), lambda step: step()),
        (np.zeros(2), lambda array: array.fill(1)),
        (collections.deque(), lambda queue: queue.append(1)),
        (Config(), lambda config: setattr(config, "gain", 2)),
        ([[[[[[]]]]]], lambda nest: nest[0][0][0][0][0].append(1)),
        (iter([1, 2]), next),
        (enumerate([1, 2]), next),
        (itertools.count(), next),
        ((i for i in range(3)), next),
    ],
)
def test_a_change_in_a_branch_is_refused(state, change):
    def function(x):
        if x.sum() > 0:
            change(state)
        return x

    with pytest.raises(primir.TraceError, match="is changed in a branch"):
        primir.check(function, "f32[n]")


def test_a_change_on_the_right_of_and_is_refused():
    def function(x):
        flags = [True]
        return x.shape[0] > 2 and flags.pop()

    with pytest.raises(primir.TraceError, match="flags is changed in a branch"):
        primir.check(function, "f32[n]")


def test_a_change_through_an_uncertain_alias_is_refused():
    weight = Parameter(Tensor([1.0]), "weight")

    def of_a_list(x):
        a, b = [1], [1]
        (a if x.sum() > 0 else b).append(2)
        return x * len(a)

    def of_a_parameter(x):
        (weight if x.sum() > 0 else x + 1)[0] = 2

    with pytest.raises(primir.TraceError, match="a list is changed after"):
        primir.check(of_a_list, "f32[1]")
    with pytest.raises(primir.TraceError, match="whether this changes the parameter 'weight'"):
        primir.check(of_a_parameter, "f32[1]")


def test_a_graph_follows_what_it_has_read(monkeypatch):
    offset = 0

    class Net(nn.Cell):
        factor = 1

        def __init__(self):
            super().__init__()
            self.config, self.gains, self.array, self.table = Config(), [1], np.ones(1, "float32"), Tensor([1.0])

        def construct(self, x):
            return x * GAIN * self.factor * self.config.gain * self.gains[-1] * Tensor(self.array) * self.table + offset

    net, x = Net(), Tensor([1.0])
    compiled = primir.jit(net)
    changes = [
        lambda: monkeypatch.setitem(globals(), "GAIN", 2),
        lambda: setattr(Net, "factor", 2),
        lambda: setattr(net.config, "gain", 2),
        lambda: net.gains.append(2),
        lambda: net.array.fill(2),
        lambda: net.table.__setitem__(0, 2),
    ]
    for doublings, change in enumerate(changes):
        assert compiled(x).item() == 2**doublings
        change()
    assert compiled(x).item() == 64
    offset = 1
    assert compiled(x).item() == 65


def test_an_argument_is_changed_in_place():
    @primir.jit(capture_mode="bytecode")
    def function(x):
        x[0] = 5
        return x.sum()

    x = Tensor([1.0, 2.0])
    assert (function(x).item(), x.tolist()) == (7, [5, 2])


def test_a_stored_tensor_is_refused_only_if_the_next_call_reads_it():
    class Net(nn.Cell):
        last = None

        def construct(self, x, accumulate):
            self.last = x + self.last if accumulate and self.last is not None else x * 2
            return self.last

    compiled = primir.jit(Net())
    assert [compiled(Tensor([value]), False).item() for value in (1.0, 2.0)] == [2, 4]
    with pytest.raises(primir.TraceError, match="keep it in a Parameter"):
        primir.jit(Net())(ops.ones(1), True)
