"""ONNX's random operators: their distributions, their seeds, and that passes leave each draw alone."""

import numpy as np
import pytest

import primir
from primir import ops
from tests.python.onnx_export.exporting import checked_export
from tests.python.ops.models import make_model

COUNT = 20000
X = {"x": np.full(COUNT, 0.25, np.float32)}


def compiled(body, inputs="float[n] x"):
    return primir.compile(make_model(inputs, body), threads=1)


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        (f"RandomUniform<shape=[{COUNT}], low=-1.0, high=5.0, seed=1.0>()", 2, 3**0.5),
        (f"RandomNormal<shape=[{COUNT}], mean=3.0, scale=2.0, seed=1.0, dtype=11>()", 3, 2),
        ("RandomUniformLike<seed=2.0, dtype=10>(x)", 0.5, 12**-0.5),
        ("RandomNormalLike<seed=2.0>(x)", 0, 1),
        ("Bernoulli<seed=3.0, dtype=7>(x)", 0.25, 3**0.5 / 4),
    ],
)
def test_moments(node, mean, deviation):
    y = compiled(f"y = {node}").run(X)[0].astype(float)
    assert (y.mean(), y.std()) == pytest.approx((mean, deviation), abs=0.03 * deviation)


def test_classes_are_drawn_by_the_softmax_of_their_row():
    chances = np.array([[0.2, 0, 0.8], [0.5, 0.5, 0]], np.float32)
    draw = compiled(f"y = Multinomial<sample_size={COUNT}, seed=1.0>(x)", "float[2,3] x")
    with np.errstate(divide="ignore"):
        shares = np.array([np.bincount(row, minlength=3) / COUNT for row in draw.run({"x": np.log(chances) + 500})[0]])
    np.testing.assert_allclose(shares, chances, rtol=0.05)
    with pytest.raises(ValueError, match="row 0 of x has a NaN"):
        draw.run({"x": chances * np.nan})


def test_a_seed_repeats_the_sequence_of_runs():
    first, second, other = (compiled(f"y = RandomNormalLike<seed={seed}>(x)") for seed in (1.5, 1.5, 1.25))
    runs = [first.run(X)[0] for _ in range(2)]
    np.testing.assert_array_equal(runs, [second.run(X)[0] for _ in range(2)])
    assert not np.array_equal(*runs)
    assert not np.array_equal(runs[0], other.run(X)[0])


@pytest.mark.parametrize("dtype", ["float", "double", "float16"])
def test_a_seed_starts_a_stream_of_dropout_masks(dtype):
    first, second = (compiled("y, kept = Dropout<seed=3>(x, 0.75, True)", f"{dtype}[n] x") for _ in range(2))
    feed = {"x": np.full(COUNT, 3, {"float": "float32"}.get(dtype, dtype))}
    runs = [first.run(feed) for _ in range(2)]
    np.testing.assert_array_equal(runs, [second.run(feed) for _ in range(2)])
    for y, kept in runs:
        np.testing.assert_array_equal(y, 12 * kept)
    assert (runs[0][1].mean(), (runs[0][1] & runs[1][1]).mean()) == pytest.approx((1 / 4, 1 / 16), abs=0.01)


@pytest.mark.parametrize("node", ["Dropout<seed=3>(v, 0.5, True)", "RandomUniformLike<seed=3.0>(v)"])
def test_a_seeded_node_draws_anew_in_loops_and_at_other_sizes(node):
    nodes = f"go = Identity(c); next = Identity(v); item = {node}"
    body = f"body = step (int64 i, bool c, v) => (bool go, next, item) {{ {nodes} }}"
    looping = compiled(f"last, y = Loop<{body}>(3, True, x)")
    straight = compiled(f"v = Identity(x); y = {node}")
    feeds = [{"x": np.ones(size, np.float32)} for size in (100, 101, 100)]
    assert len({row[:100].tobytes() for feed in feeds for row in looping.run(feed)[1]}) == 9
    assert len({straight.run(feed)[0][:100].tobytes() for feed in feeds}) == 3


def test_set_seed_reaches_dropout_without_a_seed():
    draw, runs = compiled("y = Dropout(x, 0.5, True)"), []
    for seed in (1, 1, 2):
        primir.set_seed(seed)
        runs.append(draw.run(X)[0].tobytes())
    assert runs[0] == runs[1] != runs[2]


def test_draws_without_a_seed_are_neither_merged_nor_folded():
    draw = compiled("a = RandomUniform<shape=[8]>(); b = RandomUniform<shape=[8]>()")
    assert len({y.tobytes() for _ in range(2) for y in draw.run(X)}) == 4


def test_an_export_with_random_ops_reads_back(tmp_path):
    written = checked_export(lambda x: (ops.rand(x.shape), ops.randn(x.shape)), tmp_path / "model.onnx", "f32[n]")
    uniform, normal = primir.compile(written, threads=1).run(X)
    assert (uniform.mean(), normal.mean(), normal.std()) == pytest.approx((0.5, 0, 1), abs=0.05)
