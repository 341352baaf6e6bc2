"""Random index expressions against NumPy, and what indexing costs and refuses."""

import copy
import random

import numpy as np
import pytest

import primir
from primir import Parameter, ShapeError, Tensor, ops
from tests.python.ops.formulas import admits, sizes_of

BINDINGS = ({"a": 3, "b": 4, "c": 3, "d": 5}, {"a": 5, "b": 3, "c": 4, "d": 3})
LEAST_SIZE = 3


class Expression:
    """The text of an index into `x`, with some symbolic axes. The tensors in it are inputs."""

    def __init__(self, seed):
        self.random = choose = random.Random(seed)
        self.dims = [choose.choice([name, name, "3", "4"]) for name in "abcd"[: choose.randint(1, 4)]]
        self.inputs = {"x": ("f32", self.dims)}
        self.has_mask = False
        advanced = choose.random() < 0.6
        items, axis = [], 0
        while axis < len(self.dims) and (not items or choose.random() < 0.85):
            kind = choose.choice(
                ["int", "slice", "slice", "whole", "none", "gap", *["tensor", "list", "mask"] * advanced]
            )
            if kind == "gap" and "..." not in items:
                items.append("...")
                axis = choose.randint(axis, len(self.dims))
            elif kind == "none":
                items.append("None")
            elif kind == "mask" and not self.has_mask and len(self.inputs) == 1 and "[1, -1]" not in items:
                covered = self.dims[axis : axis + choose.randint(1, 2)]
                items.append(self.input("bool", covered))
                self.has_mask, axis = True, axis + len(covered)
            else:
                items.append(self.item(kind))
                axis += 1
        if "..." in items:
            items += [":"] * (len(self.dims) - axis)
        self.text = ", ".join(items)

    def input(self, dtype, dims):
        name = f"i{len(self.inputs)}"
        self.inputs[name] = dtype, dims
        return name

    def item(self, kind):
        choose = self.random
        if kind == "slice":
            bounds = ["", "", "0", "1", "2", "-1", "-2", "9", "-9", "n", "n - 2", "-n", "n // 2", "3 - n"]
            return (
                f"{choose.choice(bounds)}:{choose.choice(bounds)}:{choose.choice(['', '', '', '2', '-1', '-2', 'n'])}"
            )
        if kind == "tensor":
            shapes = [[], ["1"]] + [["2"], ["a", "1"], ["a", "2"]] * (not self.has_mask)
            return self.input(choose.choice(["i32", "i64"]), choose.choice(shapes))
        if kind == "list":
            return "[-2]" if self.has_mask else "[1, -1]"
        return ":" if kind == "whole" else choose.choice(["0", "1", "2", "-1", "-3", "n % 3"])

    @property
    def specs(self):
        return [f"{dtype}[{','.join(dims)}]" for dtype, dims in self.inputs.values()]

    def arrays(self, sizes):
        generator, arrays = np.random.RandomState(0), []
        for dtype, dims in self.inputs.values():
            shape = [sizes.get(dim) or int(dim) for dim in dims]
            if dtype == "f32":
                arrays.append(np.arange(np.prod(shape), dtype="float32").reshape(shape))
            elif dtype == "bool":
                arrays.append(generator.uniform(size=shape) < 0.6)
            else:
                arrays.append(generator.randint(-LEAST_SIZE, LEAST_SIZE, shape).astype(f"int{dtype[1:]}"))
        return arrays

    def assert_like_numpy(self, *lines):
        body = "\n ".join(["n = x.shape[0]", *lines]).replace("INDEX", self.text)
        names = {}
        exec(f"def function({', '.join(self.inputs)}):\n {body}", names)
        function = names["function"]
        report = primir.check(function, *self.specs)
        compiled = primir.jit(function, input_signature=self.specs)
        for sizes in BINDINGS:
            arrays = self.arrays(sizes)
            expected = np.asarray(function(*arrays))
            for run in (function, compiled):
                np.testing.assert_array_equal(run(*map(Tensor, arrays)).asnumpy(), expected, body, strict=True)
            if not self.has_mask:
                assert admits(report, sizes)
                assert tuple(sizes_of(report.outputs[0], sizes)) == expected.shape, body


@pytest.mark.parametrize("seed", range(200))
def test_reading_agrees_with_numpy(seed):
    Expression(seed).assert_like_numpy("return x[INDEX]")


@pytest.mark.parametrize("seed", range(200, 400))
def test_assignment_agrees_with_numpy(seed):
    statement = ["y[INDEX] = -1", "y[INDEX] = x[INDEX] * -2", "y[INDEX] += 100"][seed % 3]
    Expression(seed).assert_like_numpy("y = x.copy()", statement, "return y")


@pytest.mark.parametrize(
    "index",
    [[], (0, []), False, (0, True), (slice(None), True, 1), np.array([True, False]), ([0], ..., [1]), range(2)],
    ids=str,
)
def test_unusual_indices_agree_with_numpy(index):
    array = np.arange(6.0).reshape(2, 3)
    x = Tensor(array)
    np.testing.assert_array_equal(x[index].asnumpy(), array[index], strict=True)
    x[index] = array[index] = -1
    np.testing.assert_array_equal(x.asnumpy(), array)


def test_values_are_broadcast_as_in_numpy():
    array, x = np.zeros((2, 3), "float32"), ops.zeros((2, 3))
    for index, value in [(0, [[[1, 2, 3]]]), (..., [[4], [5]]), (np.array([True, False]), [6, 7, 8])]:
        x[index] = array[index] = np.array(value)
        np.testing.assert_array_equal(x.asnumpy(), array)


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        (2, IndexError, "the index 2 is out of range for axis 0 of size 2"),
        ((0, -4), IndexError, "the index -4 is out of range for axis 1 of size 3"),
        ([0, 2], IndexError, "out of range"),
        (2**70, IndexError, "out of range"),
        ((0, 0, 0), IndexError, r"3 axes are indexed, but float32\[2, 3\] has only 2"),
        ((..., ...), IndexError, "may have one"),
        (slice(None, None, 0), ShapeError, "step is 0"),
        ([True, False, True], ShapeError, r"a mask must have the sizes \[2\]"),
        (1.0, IndexError, "an index must be an integer.* but is 1.0"),
        ("a", IndexError, "an index must be an integer"),
        (slice(0.5), RuntimeError, "must be an integer, but is 0.5"),
        ([0.0], primir.DTypeError, r"indices must be integers, but are float32\[1\]"),
    ],
)
def test_a_bad_index_is_refused(index, error, message):
    x = ops.zeros((2, 3))
    with pytest.raises(error, match=message):
        x[index]
    with pytest.raises(error, match=message):
        x[index] = 1


def test_a_value_that_does_not_fit_is_refused():
    with pytest.raises(ShapeError, match=r"float32\[2\] cannot be broadcast to the shape \[3\]"):
        ops.zeros((2, 3))[0] = ops.ones(2)


def test_an_index_into_a_symbolic_axis_is_a_requirement():
    for function in (lambda x: x[4], lambda x: x[0, None][None, 0] + x[-5, ::-1]):
        report = primir.check(function, "f32[n,3]")
        assert admits(report, {"n": 5})
        assert not admits(report, {"n": 4})


def test_assignment_to_a_part_reaches_the_whole_but_not_to_a_copy():
    x = ops.zeros((2, 2, 2))
    x[1][0][1] = 1
    for independent in (x[0].copy(), copy.deepcopy(x[0]), x[[0]], ops.flatten(x)):
        independent[0] = 2
    assert x.ravel().tolist() == [0, 0, 0, 0, 0, 1, 0, 0]


def test_assignment_to_a_parameter_is_an_update():
    cache = Parameter(ops.zeros((3, 2)), "cache")

    @primir.jit
    def store(position, row):
        cache[position] = row
        cache[0][1] += 1
        return cache.sum()

    assert store(Tensor(2), Tensor([1.0, 2.0])).item() == 4
    assert store(Tensor(1), Tensor([3.0, 4.0])).item() == 12
    assert cache.tolist() == [[0, 2], [3, 4], [1, 2]]


@pytest.mark.parametrize("index", [0, np.s_[:, 1:], np.s_[..., None], np.s_[0, None, ::-1], np.s_[-9::-2, 1]], ids=str)
def test_a_basic_index_is_one_node(index):
    assert primir.check(lambda x: x[index], "f32[n,m]").coverage.nodes == 1


def test_an_empty_axis_can_be_reversed():
    reverse = primir.jit(lambda x: x[::-1], input_signature=["f32[n]"])
    assert reverse(ops.zeros(0)).shape == ops.zeros(0)[::-1].shape == (0,)


def test_slices_of_a_shape_stay_exact():
    report = primir.check(lambda x: x.reshape(ops.dyn_shape(x)[::-1]), "f32[n,m]")
    assert report.outputs[0].shape == ("m", "n")


def test_assignment_to_a_part_reaches_the_whole_from_a_loop():
    def number_first_row(x):
        y, i = x.copy(), 0
        while i < x.shape[1]:
            y[0][i] = i
            i += 1
        return y

    assert primir.jit(number_first_row, input_signature=["f32[2,m]"])(ops.ones((2, 3))).tolist() == [[0, 1, 2], [1] * 3]
