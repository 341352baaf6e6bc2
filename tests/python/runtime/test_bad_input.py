"""Each kind of bad input gives a clear error of the right class, after which the executable still works."""

import numpy as np
import pytest

import primir
from primir import AllocationError, DTypeError, ShapeError, UsageError
from tests.python.ops.models import INT64_MAX, INT64_MIN, branches, make_model
from tests.python.ops.oracles import run_reference
from tests.python.runtime.compare import assert_same


def floats(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def assert_refuses(inputs, body, good, change, error, message):
    """`change` replaces some of the `good` inputs, and None leaves one out."""
    model = make_model(inputs, body)
    good = {name: np.asarray(value) for name, value in good.items()}
    bad = {name: value for name, value in (good | change).items() if value is not None}
    for debug in (False, True):
        executable = primir.compile(model, debug=debug)
        for _ in range(2):
            with pytest.raises(error, match=message):
                executable.run(bad)
            assert_same(executable.run(good), run_reference(model, good))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": None}, UsageError, "'y' is missing"),
        ({"z": floats(1)}, UsageError, "no input called 'z'"),
        ({"\udcff": floats(1)}, UsageError, "no input called"),
        ({"y": [[1], [2, 3]]}, UsageError, "'y' cannot be read as an array"),
        ({"y": np.zeros(2)}, DTypeError, r"'y' must be float32\[n\], but is float64\[2\]"),
        ({"y": np.array(["a", "b"])}, DTypeError, r"'y' must be float32\[n\], but is string"),
        ({"y": object()}, DTypeError, "'y' has the dtype object"),
        ({"y": floats(2, 1)}, ShapeError, r"'y' must be float32\[n\], but is float32\[2, 1\]"),
        ({"x": floats(2, 4)}, ShapeError, r"'x' must be float32\[n, 3\], but is float32\[2, 4\]"),
        ({"y": floats(4)}, ShapeError, "MatMul 't' requires .*but n = 2, y_dim0 = 4"),
        ({"x": floats(3, 3), "y": floats(3)}, ShapeError, "Reshape.* requires .*but n = 3"),
        ({"y": np.broadcast_to(np.float32(0), 2**58)}, AllocationError, "'y'"),
    ],
)
def test_inputs_that_do_not_fit(change, error, message):
    body = "t = MatMul(y, x); u = Mul(x, t); z = Reshape(u, [2, -1])"
    assert_refuses("float[n,3] x, float[n] y", body, {"x": floats(2, 3), "y": floats(2)}, change, error, message)


INDEXED = {
    "y = Gather(x, i)": (2, 1),
    "y = GatherND(x, i)": (2, 1),
    "y = GatherElements(x, i)": (1, 2),
    "u = Cast<to=1>(i); y = ScatterElements(x, i, u)": (1, 2),
    "u = Slice(x, [0], [1]); y = ScatterND(x, i, u)": (1, 1),
}


@pytest.mark.parametrize("index", [3, -4, INT64_MAX, INT64_MIN])
@pytest.mark.parametrize("body", INDEXED)
def test_an_index_out_of_range(body, index):
    shape = INDEXED[body]
    good, bad = {"x": floats(3, 2), "i": np.full(shape, -3)}, {"i": np.full(shape, index)}
    assert_refuses(f"float[n,c] x, int64{list(shape)} i", body, good, bad, ShapeError, f"index {index} is out of range")


@pytest.mark.parametrize("shape", [(3, 0), (0, 0), (0, 2)])
@pytest.mark.parametrize("body", [body for body in INDEXED if "Elements" not in body])
def test_an_index_out_of_range_of_an_empty_tensor(body, shape):
    good = {"x": floats(3, 2), "i": np.zeros(INDEXED[body], int)}
    bad = {"x": floats(*shape), "i": np.full(INDEXED[body], 3)}
    assert_refuses(f"float[n,c] x, int64{list(INDEXED[body])} i", body, good, bad, ShapeError, "out of range|requires")


def test_an_index_out_of_range_of_a_result_that_is_always_empty():
    good = {"x": floats(3, 0), "i": [1]}
    assert_refuses("float[3,0] x, int64[1] i", "y = Gather(x, i)", good, {"i": [3]}, ShapeError, "out of range")


def test_a_scatter_into_an_empty_axis():
    inputs, body = "float[n,2] x, int64[1,2] i, float[1,2] u", "y = ScatterElements(x, i, u)"
    good = {"x": floats(3, 2), "i": [[0, 0]], "u": floats(1, 2)}
    assert_refuses(inputs, body, good, {"x": floats(0, 2)}, ShapeError, "out of range|requires")


@pytest.mark.parametrize("op", ["Div", "Mod", "Mod<fmod=1>"])
@pytest.mark.parametrize("size", [2, 200_000])
def test_integer_division_by_zero(op, size):
    good = {"x": np.arange(size), "y": np.full(size, 3)}
    bad = {"y": np.arange(size)[::-1]}
    assert_refuses("int64[n] x, int64[n] y", f"z = {op}(x, y)", good, bad, ShapeError, "divided by zero")


def test_division_by_a_size_of_zero():
    body = "s = Shape(x); y = Div([6], s)"
    assert_refuses("float[n] x", body, {"x": floats(2)}, {"x": floats(0)}, ShapeError, "zero|requires")


@pytest.mark.parametrize(
    ("body", "good", "bad"),
    [
        ("y = Reshape(x, s)", [3, 2], [4, 2]),
        ("y = Reshape(x, s)", [3, 2], [-1, -1]),
        ("y = Reshape(x, s)", [3, 2], [INT64_MAX, INT64_MAX]),
        ("r = Reshape(x, s); y = Add(r, x)", [2, 3], [3, 2]),
        ("r = Reshape(x, s); y = MatMul(r, x)", [3, 2], [1, 6]),
        ("r = Reshape(x, s); t = Concat<axis=0>(r, x); y = Relu(t)", [2, 3], [6, 1]),
        ("r = Reshape(x, s); t = Squeeze(r, [0]); y = Neg(t)", [1, 6], [2, 3]),
        ("r = Reshape(x, s); t = Transpose(r); y = Gather<axis=1>(t, 2)", [3, 2], [2, 3]),
        ("r = ConstantOfShape(s); t = Reshape(r, [2, 3]); y = Add(t, x)", [1, 6], [1, 5]),
        ("y = ConstantOfShape(s)", [1, 6], [-1, 5]),
        ("y = Expand(x, s)", [2, 1], [3, 3]),
        ("y = Tile(x, s)", [2, 1], [INT64_MAX, 1]),
        ("y = Tile(x, s)", [2, 1], [-1, 1]),
        ("y, z = Split<axis=1>(x, s)", [2, 1], [2, 2]),
        ("y, z = Split<axis=1>(x, s)", [2, 1], [4, -1]),
        ('y = Pad(x, s, "", [1])', [2, 1], [INT64_MAX, INT64_MAX]),
        ('y = Pad(x, s, "", [1])', [2, 1], [INT64_MIN, 0]),
        ("y = Slice(x, [0, 0], [2, 2], [0, 1], s)", [2, 1], [0, 1]),
        ("y = Slice(x, [0, 0], [2, 2], s)", [0, 1], [0, 7]),
        ("y = ReduceSum(x, s)", [0, 1], [0, INT64_MIN]),
        ("y = Unsqueeze(x, s)", [0, 1], [1, 1]),
        ("k = Slice(s, [0], [1]); y, i = TopK(x, k)", [2, 1], [4, 1]),
        ("k = Gather(s, 0); y = CumSum(x, k)", [1, 1], [2, 1]),
        ("k = Gather(s, 0); y = Range(0, 5, k)", [1, 1], [0, 1]),
    ],
)
def test_run_time_operands_that_contradict_the_model(body, good, bad):
    assert_refuses("float[2,3] x, int64[2] s", body, {"x": floats(2, 3), "s": good}, {"s": bad}, ShapeError, r"\w+ '")


def test_a_fault_in_a_branch_counts_only_when_it_is_taken():
    body = f"y = If{branches('r1 = Reshape(x, [2, -1])', 'r0 = Unsqueeze(x, [0])')}(c)"
    assert_refuses("float[n] x, bool c", body, {"x": floats(3), "c": False}, {"c": True}, ShapeError, "Reshape")


@pytest.mark.parametrize("body", ["y = ConstantOfShape(s)", "t = ConstantOfShape(s); y = ReduceMax(t)"])
def test_a_tensor_that_cannot_be_allocated(body):
    assert_refuses("int64[2] s", body, {"s": [2, 3]}, {"s": [2**29, 2**29]}, AllocationError, "cannot allocate")


def test_an_arena_that_cannot_be_allocated():
    body = "s = Shape<start=1>(x); t = Expand(v, s); u = Exp(t); y = ReduceSum(u)"
    good = {"x": floats(0, 2), "v": floats(1)}
    bad = {"x": np.zeros((0, 2**58), np.float32)}
    assert_refuses("float[0,n] x, float[1] v", body, good, bad, AllocationError, "cannot allocate")


@pytest.mark.parametrize(
    ("inputs", "body", "error", "message"),
    [
        ("float[n] x", "y = test.Mystery(x)", (ShapeError, DTypeError), "Mystery"),
        ("uint8[n] x", "y = ImageDecoder(x)", DTypeError, "ImageDecoder.*no kernel"),
        ("float[n] x", "t = Cast<to=17>(x); y = Dropout(t)", DTypeError, "Dropout.*float8"),
    ],
)
def test_what_has_no_kernel_is_named_at_compile_time(inputs, body, error, message):
    with pytest.raises(error, match=f"(?s){message}"):
        primir.compile(make_model(inputs, body))


def test_a_result_that_numpy_cannot_hold():
    with pytest.raises(ShapeError, match="NumPy cannot hold"):
        primir.compile(make_model("float x", f"y = Expand(x, [0, {2**62}])")).run({"x": floats()})


@pytest.mark.parametrize("threads", [0, -1, 10**6, 1.5, "2"])
def test_a_bad_number_of_threads(threads):
    with pytest.raises(UsageError, match="threads"):
        primir.compile(make_model("float x", "y = Neg(x)"), threads=threads)


@pytest.mark.parametrize("huge", [2**14 - 1, 2**15, 2**31 - 1, 2**31, 2**32 + 1, 2**40, 2**61])
@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Conv<strides=[{0}]>(x, [[[2.0, 1.0]]])", [4]),
        ("Conv<dilations=[{0}]>(x, [[[2.0]]])", [2, 4, 6]),
        ("Conv<dilations=[{0}], pads=[{0}, 0]>(x, [[[5.0, 2.0]]])", [2, 4, 6]),
        ("Conv<strides=[{0}], pads=[{0}, {0}]>(x, [[[2.0]]])", [0, 2, 0]),
        ("ConvTranspose<strides=[{0}], pads=[{0}, {0}]>(x, [[[2.0]]])", [4]),
        ("ConvTranspose<dilations=[{0}], pads=[{0}, 0]>(x, [[[5.0, 2.0]]])", [2, 4, 6]),
        ("MaxPool<kernel_shape=[2], strides=[{0}]>(x)", [2]),
        ('MaxPool<kernel_shape=[{0}], auto_pad="SAME_UPPER">(x)', [3, 3, 3]),
        ('AveragePool<kernel_shape=[{0}], auto_pad="SAME_LOWER">(x)', [2, 2, 2]),
        ("Slice(x, [{0}], [-{0}], [2], [-{0}])", [3]),
        ('Pad(x, [{0}, -{0}], "", [2])', [0, 0, 0]),
        ("Trilu(x, -{0})", [1, 2, 3]),
        ("LRN<size={0}, alpha=0.0>(x)", [1, 2, 3]),
    ],
)
def test_extreme_attributes_and_operands(node, expected, huge):
    executable = primir.compile(make_model("float[1,1,n] x", f"y = {node.format(huge)}"))
    assert executable.run({"x": floats(1, 1, 3) + 1})[0].tolist() == [[expected]]
