"""The tracer serves a framework that shares no class with MindSpore's."""

import contextlib

import pytest

from primir import ShapeError
from primir._checking.reports import report_of
from primir._tracing.frontend import Words
from primir._tracing.program import Input, Tracer
from primir._tracing.trace import current
from primir._tracing.value import Value


class Array:
    def __init__(self, value):
        self.value = value

    @property
    def shape(self):
        return self.value.shape


def op(name, *arrays):
    trace = current.trace
    return trace.frontend.wrap(trace.scope, trace.apply(name, [x.value._node_in(trace) for x in arrays]))


class Module:
    pass


class Toy:
    entry_name = "forward"
    words = Words("a buffer", "store", "copy()")
    tracing = contextlib.nullcontext

    def wrap(self, scope, node):
        return Array(Value._of_node(scope, node))

    def unwrap(self, tensor):
        return tensor.value if isinstance(tensor, Array) else None

    def is_layer(self, value):
        return isinstance(value, Module)

    def layers_in(self, layer, prefix):
        return [(prefix, layer)]

    def site_of(self, layer):
        return None

    def state_of(self, layer, is_users):
        return list(vars(layer).items())

    def running_layer(self, frame):
        return None


def traced(module, *types):
    return report_of(Tracer(module.forward, Toy()).run([Input(text) for text in types], {}).model)


def test_branches_loops_and_assertions():
    class Net(Module):
        def forward(self, x):
            assert len(x) >= 2
            if x.shape[0] > 4:
                x = op("Abs", x)
            for _ in range(len(x)):
                x = op("Neg", x)
            return {"twice": op("Concat", x, x)}

    report = traced(Net(), "f32[n,3]")
    assert [value.type for value in report.outputs] == ["float32[2*n, 3]"]
    assert [needed.condition for needed in report.requires] == ["n >= 2"]


def test_a_fault_names_the_line():
    class Net(Module):
        def forward(self, x, y):
            return op("Add", x, y)

    with pytest.raises(ShapeError, match=r"test_other_front_end.py:\d+"):
        traced(Net(), "f32[2]", "f32[3]")


def test_hints_use_the_frameworks_words():
    class Net(Module):
        def forward(self, x):
            if len(x) > 4:
                self.seen = True
            return x

    with pytest.raises(ValueError, match="keep it in a buffer"):
        traced(Net(), "f32[n]")
