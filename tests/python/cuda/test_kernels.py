"""Sizes and layouts that reach what the small samples do not: several blocks, tiles, tails and the libraries."""

import math

import ml_dtypes
import numpy as np
import pytest

import primir
from tests.python.cuda.compare import agree, stays_on_gpu, steps_of
from tests.python.runtime.cases import normal, with_weights
from tests.python.runtime.compare import TOLERANCES

FLOATS = {"float": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}


@pytest.mark.parametrize("shape", [(1, 70_001), (70_001, 3), (9_000, 33), (300, 257), (0, 5), (5, 1)])
def test_reductions_along_either_axis(shape):
    body = """a = ReduceSum(x, [0]); b = ReduceSum(x, [1]); c = ReduceMax(x); d = ArgMin<axis=1>(x)
        e = CumSum<reverse=1>(x, 0); f = CumSum<exclusive=1>(x, 1); g = Softmax<axis=0>(x); h = LogSoftmax(x)"""
    model, feed = with_weights("float[n,m] x", body), {"x": np.round(normal(*shape) * 3)}
    assert stays_on_gpu(agree(model, feed), feed)


@pytest.mark.parametrize("count", [1, 2, 2048, 2049, 9_001])
def test_a_scatter_applies_repeated_indices_in_their_order(count):
    body = 'a = ScatterND(x, i, u); b = ScatterND<reduction="add">(x, i, u)'
    indices = np.random.default_rng(0).integers(-50, 50, (count, 1))
    feed = {"x": normal(50, 3), "i": indices, "u": normal(count, 3)}
    last, summed = primir.compile(with_weights("float[50,3] x, int64[n,1] i, float[n,3] u", body), device="cuda").run(
        feed
    )
    assigned, added = feed["x"].copy(), feed["x"].copy()
    for [index], update in zip(indices, feed["u"], strict=True):
        assigned[index] = update
        added[index] += update
    np.testing.assert_array_equal(last, assigned)
    np.testing.assert_array_equal(summed, added)


@pytest.mark.parametrize("dtype", FLOATS)
def test_projections_with_few_and_many_rows(dtype, gpu):
    body = """a = MatMul(x, u); y = Add(a, b); c = Gemm<transB=1>(x, v); d = Add(c, x); z = Relu(d)
        e = MatMul(x, w); s = Sigmoid(e); t = Mul(e, s)"""
    shapes = {"u": (300, 17), "b": (17,), "v": (300, 300), "w": (300, 64)}
    weights = {name: (normal(*shape) / 16).astype(FLOATS[dtype]) for name, shape in shapes.items()}
    feeds = [{"x": normal(rows, 300, dtype=FLOATS[dtype])} for rows in (0, 1, 4, 5, 130)]
    executable = agree(with_weights(f"{dtype}[n,300] x", body, **weights), *feeds)
    # The one with a residual stays apart.
    assert steps_of(executable, feeds[1]) == ["MatMul", "MatMul"]
    if gpu is not None:
        products = gpu.counting("products")
        executable.run(feeds[2])
        assert products() == (0,)


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_library_adds_a_bias_and_a_residual(dtype):
    weights = {name: normal(*shape, dtype=FLOATS[dtype]) / 4 for name, shape in {"w": (16, 16), "b": (16,)}.items()}
    weights = {name: x.astype(FLOATS[dtype]) for name, x in weights.items()}
    model = with_weights(f"{dtype}[n,s,16] x", "a = MatMul(x, w); c = Add(a, b); y = Add(c, x)", **weights)
    feed = {"x": normal(3, 7, 16, dtype=FLOATS[dtype])}
    assert steps_of(agree(model, feed), feed) == ["MatMul"]


@pytest.mark.parametrize("perm", ["[0,1,2,3]", "[0,1,3,2]", "[1,0,2,3]", "[0,2,1,3]", "[3,2,1,0]"])
def test_batched_products_of_any_layout(perm):
    body = f"t = Transpose<perm={perm}>(x); a = MatMul(t, x); b = MatMul(v, t); c = MatMul(t, v); d = MatMul(m, t)"
    model = with_weights("float[n,n,n,n] x, float[n] v, float[n,1,2,n] m", body)
    agree(model, *({"x": normal(n, n, n, n), "v": normal(n), "m": normal(n, 1, 2, n)} for n in (0, 1, 5)))


@pytest.mark.parametrize(("dtype", "depth", "width"), [("float", 20, 150), ("float16", 64, 64), ("bfloat16", 24, 9)])
def test_attention_with_grouped_heads_and_a_mask(dtype, depth, width):
    inputs = f"{dtype}[n,4,s,{depth}] q, {dtype}[n,2,t,{depth}] k, {dtype}[n,2,t,{width}] v, bool[s,t] mask"
    model = with_weights(inputs, "y = Attention(q, k, v, mask)", opset=23)

    def feed_of(rows, length):
        mask = np.random.default_rng(0).random((rows, length)) < 0.7
        mask[rows // 2 : rows - 1 : 9] = False
        shapes = {"q": (2, 4, rows, depth), "k": (2, 2, length, depth), "v": (2, 2, length, width)}
        return {name: normal(*shape, seed=ord(name), dtype=FLOATS[dtype]) for name, shape in shapes.items()} | {
            "mask": mask
        }

    feeds = [feed_of(*sizes) for sizes in [(1, 1), (1, 300), (8, 3), (70, 131), (16, 64)]]
    executable = agree(model, *feeds)
    assert "Attention" in steps_of(executable, feeds[0]) and stays_on_gpu(executable, feeds[0])


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize("weights", ["Identity(p)", "Mul(p, keep)"])
def test_attention_whose_largest_score_comes_late_or_first(weights, dtype):
    inputs = f"{dtype}[2,s,16] q, {dtype}[2,16,t] k, {dtype}[2,t,280] v, {dtype}[s,t] bias, {dtype}[s,t] keep"
    body = f"""a = MatMul(q, k); b = Add(a, bias); p = Softmax(b); w = {weights}; u = Slice(v, [0], ends, [2])
        c = MatMul(w, u); y = Where(blind, zero, c)"""
    for width in (40, 280):
        constants = {"ends": np.array([width]), "zero": np.zeros((), FLOATS[dtype])}
        model = with_weights(inputs + ", bool[s,1] blind", body, ["y"], **constants)
        for rows in (3, 20):
            shapes = {"q": (2, rows, 16), "k": (2, 16, 600), "v": (2, 600, 280), "keep": (rows, 600)}
            feed = {name: (normal(*shape, seed=len(name)) / 2).astype(FLOATS[dtype]) for name, shape in shapes.items()}
            bias = np.zeros((rows, 600), FLOATS[dtype])
            bias[0, :590], bias[1, 10:], bias[2, -1] = -np.inf, -np.inf, 100
            feed |= {"bias": bias, "blind": np.arange(rows)[:, None] == 5}
            steps = steps_of(agree(model, feed), feed)
            assert steps[-1] == "Attention" and "Softmax" not in steps


@pytest.mark.parametrize("dtype", ["float", "bfloat16"])
@pytest.mark.parametrize("rows", [1, 16])
def test_attention_over_values_whose_plain_sum_would_overflow(rows, dtype):
    inputs = f"{dtype}[s,8] q, {dtype}[8,t] k, {dtype}[t,8] v"
    executable = primir.compile(
        with_weights(inputs, "a = MatMul(q, k); p = Softmax(a); y = MatMul(p, v)"), device="cuda"
    )
    feed = {"q": np.zeros((rows, 8)), "k": normal(8, 512), "v": np.full((512, 8), 2.0**127)}
    [y] = executable.run({name: x.astype(FLOATS[dtype]) for name, x in feed.items()})
    np.testing.assert_array_equal(y.astype("d"), np.full((rows, 8), 2.0**127))


def test_heads_that_may_see_nothing_come_side_by_side_from_one_kernel():
    body = "a = Attention(q, q, q, mask); t = Transpose<perm=[0,2,1,3]>(a); r = Reshape(t, [0, 0, 32]); y = Neg(r)"
    model = with_weights("float16[n,2,s,16] q, bool[s,s] mask", body, opset=23)
    feed = {"q": normal(2, 2, 17, 16, dtype=np.float16), "mask": np.tri(17, k=-1, dtype=bool)}
    assert steps_of(agree(model, feed), feed)[-2:] == ["Attention", "Neg"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(2, 8), (300, 776), (3, 4096), (2, 8192), (2, 8200), (3, 12)])
def test_a_norm_of_short_and_long_rows(shape, dtype):
    model = with_weights(f"{dtype}[n,m] x, {dtype}[m] scale, {dtype}[m] bias", "y = LayerNormalization(x, scale, bias)")
    feed = {"x": normal(*shape) + 3, "scale": normal(shape[1], seed=1), "bias": normal(shape[1], seed=2)}
    agree(model, {name: x.astype(FLOATS[dtype]) for name, x in feed.items()})


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.int64])
def test_operands_that_are_aligned_repeated_or_neither(dtype):
    name = {"float32": "float"}.get(np.dtype(dtype).name, np.dtype(dtype).name)
    body = "s = Slice(x, [1], [99], [1]); a = Mul(s, row); b = Add(a, column); y = Greater(b, s); z = Add(x, column)"
    executable = primir.compile(
        with_weights(f"{name}[n,m] x, {name}[k] row, {name}[n,1] column", body, ["y", "z"]), device="cuda"
    )
    for columns in (16, 17, 18):
        x, row, column = (
            np.round(normal(*shape) * 2).astype(dtype) for shape in [(3, columns), (columns - 1,), (3, 1)]
        )
        y, z = executable.run({"x": x, "row": row, "column": column})
        np.testing.assert_array_equal(y, x[:, 1:] * row + column > x[:, 1:])
        np.testing.assert_array_equal(z, x + column)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_gelu_of_every_half_is_the_nearest_or_next_to_it(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(FLOATS[dtype])
    x = x[np.isfinite(x.astype("f"))]
    [y] = primir.compile(with_weights(f"{dtype}[n] x", "y = Gelu(x)", opset=20), device="cuda").run({"x": x})
    exact = np.array([value * math.erfc(-value / 2**0.5) / 2 for value in x.astype("d")])
    info = ml_dtypes.finfo(FLOATS[dtype])
    # A tail below float32's normal numbers is 0.
    least = max(float(info.smallest_subnormal), 2.0**-122)
    np.testing.assert_allclose(y.astype("d"), exact, rtol=0.52 * float(info.eps), atol=least)


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize(
    "node",
    [
        "Conv<pads=[1,1,1,1], strides=[2,2]>",
        "Conv<pads=[0,2,1,0]>",
        "Conv<pads=[4,4,4,4], dilations=[1,2]>",
        'Conv<auto_pad="SAME_UPPER", strides=[2,3]>',
        "ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>",
        "ConvTranspose<strides=[2,3], pads=[0,2,1,0]>",
    ],
)
def test_a_convolution_with_its_epilogue(node, dtype):
    shapes = {"w": (4, 4, 3, 3), "b": (4,), "scale": (4, 1, 1)}
    weights = {name: normal(*shape, dtype=FLOATS[dtype]) / 4 for name, shape in shapes.items()}
    model = with_weights(f"{dtype}[n,4,h,w] x", f"a = {node}(x, w, b); c = Mul(a, scale); y = Relu(c)", **weights)
    feeds = [{"x": normal(*shape, dtype=FLOATS[dtype])} for shape in [(0, 4, 5, 5), (1, 4, 8, 7), (2, 4, 9, 12)]]
    assert len(steps_of(agree(model, *feeds), feeds[1])) == 1


def test_a_norm_that_widens_its_halves_and_a_rotation_are_one_kernel_each():
    body = """f = Cast<to=1>(x); p = Mul(f, f); m = ReduceMean(p, [-1]); e = Add(m, 1e-6); r = Sqrt(e); d = Div(f, r)
        h = Cast<to=10>(d); n = Mul(h, scale); a, b = Split<axis=-1, num_outputs=2>(n); c = Neg(b)
        t = Concat<axis=-1>(c, a); u = Mul(n, cos); v = Mul(t, sin); y = Add(u, v)"""
    tables = {name: normal(24, seed=ord(name[1]), dtype=np.float16) for name in ("scale", "cos", "sin")}
    feed = {"x": normal(5, 24, dtype=np.float16) * 500}
    executable = agree(with_weights("float16[n,24] x", body, **tables), feed, tolerance=2 * TOLERANCES["float16"])
    assert steps_of(executable, feed) == ["RMSNorm", "Rotary"]


def test_more_axes_than_a_kernel_has_loops():
    model = with_weights("float[2,3,2,3,2] x", "y = Tile(x, [2, 2, 2, 2, 2])")
    assert steps_of(agree(model, feed := {"x": normal(2, 3, 2, 3, 2)}), feed) == ["Tile"]


def test_an_op_without_a_kernel_runs_on_the_host_and_the_profile_shows_it():
    model = with_weights("float[n,3,3] x", "a = Exp(x); b = Det(a); y = Neg(b)")
    profile = agree(model, feed := {"x": normal(4, 3, 3)}).profile(feed)
    assert [step.op for step in profile.steps] == ["Upload", "Exp", "Download", "Det", "Upload", "Neg", "Download"]


def test_random_numbers_follow_the_seed_and_their_distribution():
    body = "u = RandomUniformLike<low=2.0, high=4.0>(x); y, mask = Dropout(x, 0.25, True)"
    executable, feed = primir.compile(with_weights("float[n] x", body), device="cuda"), {"x": np.ones(100_000, "f")}
    primir.set_seed(1)
    (uniform, dropped, mask), second = executable.run(feed), executable.run(feed)
    assert (
        uniform.min() >= 2
        and uniform.max() <= 4
        and abs(uniform.mean() - 3) < 0.01
        and abs(uniform.var() - 1 / 3) < 0.01
    )
    assert abs(mask.mean() - 0.75) < 0.01 and abs(np.corrcoef(mask[1:], mask[:-1])[0, 1]) < 0.02
    np.testing.assert_allclose(dropped, mask / 0.75, rtol=1e-6)
    assert (mask != second[2]).any()
    primir.set_seed(1)
    np.testing.assert_array_equal(executable.run(feed)[2], mask)
    assert stays_on_gpu(executable, feed)
