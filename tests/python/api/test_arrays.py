"""What the array functions refuse, require and leave unallocated."""

import inspect

import numpy as np
import pytest

import primir
from primir import DTypeError, ShapeError, Tensor, TraceError, UsageError, ops
from tests.python.ops.formulas import admits


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: list(x), TraceError, "iterating over a tensor needs its length, but that is the symbolic size n"),
        (lambda x: ops.unstack(x), TraceError, "axis 0 has the symbolic size n"),
        (lambda x: x.split(2), TraceError, "an axis of size n is cut into parts of 2"),
        (lambda x: x.squeeze().shape, TraceError, "name the axes to squeeze"),
        (lambda x: x.split(0, 1), ShapeError, "at least 1, but is 0"),
        (lambda x: x.chunk(0), UsageError, "at least 1, but is 0"),
        (lambda x: ops.Split(1, 2)(x), ShapeError, "3 cannot be split into 2 equal parts"),
        (lambda x: ops.concat(x), DTypeError, "a tuple or a list of tensors is needed, not Tensor"),
        (lambda x: ops.stack([]), UsageError, "at least one tensor"),
        (lambda x: ops.concat([x, x.int()]), DTypeError, "int32"),
        (lambda x: x.reshape(1.5, -1), DTypeError, "must be an integer, but is 1.5"),
        (lambda x: x.flatten(1, 0), ShapeError, "start_dim must not come after end_dim"),
        (lambda x: x.broadcast_to((2, 1)), ShapeError, r"float32\[n, 3\] cannot be broadcast to the shape \[2, 1\]"),
        (lambda x: x.repeat(2), UsageError, "needs a count for each axis"),
        (lambda x: x.repeat_interleave([1, -1, 1], 1), ShapeError, "must not be negative"),
        (lambda x: x.sum(0, dim=1), UsageError, "only one may be given"),
        (lambda x: x.narrow(1, 2, 2), ShapeError, "must lie within axis 1 of size 3"),
        (lambda x: x.masked_fill(x, 0), DTypeError, "a mask must be of bool"),
        (lambda x: ops.pad(x, (1,)), ShapeError, "at most 2 pairs"),
        (lambda x: ops.pad(x, (3, 0), "reflect"), ShapeError, "mirrored by at most 2, but the padding is 3"),
        (lambda x: ops.pad(x, (1, 0), "reflect", 1), UsageError, "only the mode 'constant' takes a value"),
        (lambda x: ops.zeros((2, -1)), ShapeError, "must not be negative"),
        (lambda x: ops.arange(0, 3, 0), ShapeError, "the step must not be 0"),
    ],
)
def test_a_bad_argument_is_refused(function, error, message):
    with pytest.raises(error, match=message):
        primir.jit(function, input_signature=["f32[n,3]"])(ops.zeros((2, 3)))


def test_squeeze_without_an_axis_follows_the_sizes_of_each_run():
    squeeze = primir.jit(lambda x: x.squeeze(), input_signature=["f32[n,1,3]"])
    assert [squeeze(ops.zeros((n, 1, 3))).shape for n in (1, 2)] == [(3,), (2, 3)]


def test_chunk_requires_a_symbolic_size_to_give_every_part():
    report = primir.check(lambda x: x.chunk(3), "f32[n]")
    assert [n for n in range(1, 8) if admits(report, {"n": n})] == [3, 5, 6, 7]


def test_filled_tensors_take_no_memory_until_they_are_read():
    shape = (1 << 20, 1 << 20)
    for x in (ops.zeros(shape), ops.full(shape, 2), primir.numpy.ones(shape), ops.ones(shape).half()):
        assert ops.ones_like(x).shape == shape
    assert ops.full((2,), 2.5, dtype=primir.float32).int().tolist() == [2, 2]


def test_tensors_are_hashed_by_identity():
    x, y = Tensor([1, 2]), Tensor([1, 2])
    assert {x: "x", y: "y"}[y] == "y"


def test_an_array_on_the_left_gives_a_tensor():
    assert isinstance(np.ones(2, "float32") * Tensor([1.0, 2.0]), Tensor)


def test_every_method_exists_and_shows_its_signature():
    for name in dir(Tensor):
        getattr(Tensor, name)
    assert list(inspect.signature(Tensor(0).masked_fill).parameters) == ["mask", "value"]
