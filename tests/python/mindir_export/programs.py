"""Models with control flow and state. Each comes with its inputs, and with the same computation in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from onnx import numpy_helper

import primir
from primir import nn, ops
from tests.python.ops.models import make_model

WEIGHT = np.linspace(-1, 1, 80 * 4, dtype=np.float32).reshape(80, 4)
BIAS = np.linspace(0, 1, 80, dtype=np.float32)


@dataclass(frozen=True)
class Program:
    build: Callable
    specs: tuple[str, ...]
    feeds: list[list[np.ndarray]]
    expected: Callable


def ramp(*shape, start=-1.0):
    return np.linspace(start, start + 3, np.prod(shape), dtype=np.float32).reshape(shape)


class Head(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, 80, weight_init=primir.Tensor(WEIGHT), bias_init=primir.Tensor(BIAS))

    def construct(self, x, whole):
        joined = ops.concat((x, x), 1)
        return ops.relu(self.dense(joined + whole)), x.reshape(x.shape[0], -1, 2).sum(1)


def head(x, whole):
    return [np.maximum((np.concatenate((x, x), 1) + whole) @ WEIGHT.T + BIAS, 0), x.reshape(len(x), -1, 2).sum(1)]


class Branches(nn.Cell):
    def __init__(self):
        super().__init__()
        self.scale = primir.Parameter(primir.Tensor(BIAS[1:5]), name="scale")

    def construct(self, x):
        if x.sum() > 0:
            x = x * self.scale
            if x.shape[0] > 2:
                x = x + 1
        else:
            x = -x
        return x


def branches(x):
    return [x * BIAS[1:5] + np.float32(len(x) > 2) if x.sum() > 0 else -x]


def doubling(x):
    count = ops.zeros((), primir.int64)
    while x.abs().sum() < 100:
        x = x * 2
        count = count + 1
    return x, count


def doubled(x):
    count = max(int(np.ceil(np.log2(100 / np.abs(x).sum()))), 0)
    return [x * 2**count, np.array(count)]


def growing(x):
    while x.sum() < 50:
        x = ops.concat((x, x + 1))
    return x


def grown(x):
    return grown(np.concatenate((x, x + 1))) if x.sum() < 50 else [x]


def trimming(x):
    if x.sum() > 0:
        x = x[1:]
    return ops.concat((x, x)) * x.shape[0]


def trimmed(x):
    x = x[1:] if x.sum() > 0 else x
    return [np.concatenate((x, x)) * len(x)]


class Total(nn.Cell):
    def __init__(self):
        super().__init__()
        self.total = primir.Parameter(primir.Tensor(BIAS[:4]), name="total", requires_grad=False)

    def construct(self, x):
        before = self.total * 1
        ops.assign(self.total, self.total + x.sum(0))
        return before, self.total


ROWS = [[ramp(3, 4)], [ramp(2, 4)], [ramp(2, 4, start=-5)], [ramp(5, 4, start=20)]]
PROGRAMS = {
    "head": Program(
        Head,
        ("x=f32[batch,n,4]", "whole=f32[batch,2*n,4]"),
        [[ramp(b, n, 4), ramp(b, 2 * n, 4)] for b, n in ((2, 3), (1, 5))],
        head,
    ),
    "branches": Program(Branches, ("x=f32[n,4]",), ROWS, branches),
    "loop": Program(lambda: doubling, ("x=f32[n,4]",), ROWS, doubled),
    "growing": Program(lambda: growing, ("x=f32[n,4]",), ROWS, grown),
    "trimming": Program(lambda: trimming, ("x=f32[n,4]",), ROWS, trimmed),
    "state": Program(Total, ("x=f32[n,4]",), ROWS[:1], lambda x: [BIAS[:4], BIAS[:4] + x.sum(0)]),
}

WORDS = np.array(["cat", "", "žluťoučký", "a\0b", "x" * 2000], object)


def vocabulary():
    """Has strings in a weight and in a constant."""
    body = 'known = Equal(x, words); cat = Constant<value = string[1] {"cat"}>(); is_cat = Equal(x, cat)'
    model = make_model("string[n,1] x", body)
    model.graph.initializer.append(numpy_helper.from_array(WORDS, "words"))
    return model


VOCABULARY = Program(
    vocabulary, (), [[np.array([["dog"], ["a"], *WORDS[:, None]], str)]], lambda x: [x == WORDS, x == "cat"]
)
