"""Convolutions whose windows point into the image: narrow, dilated and transposed ones, against ONNX Runtime."""

import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same


def drawn(seed, transposed):
    random = np.random.default_rng(seed)
    rank = int(random.choice([1, 2, 2, 3]))
    channels, filters = random.choice([1, 3, 16, 21, 40]), random.choice([1, 2, 3, 7, 8, 17, 70])
    kernel, strides, dilations = (random.integers(1, most + 1, rank) for most in (7 - rank, 3, 3))
    reach = (kernel - 1) * dilations + 1
    pads = random.integers(0, (reach + 1) // 2 if transposed else reach + 1, (2, rank))
    attributes = f"strides={strides.tolist()}, dilations={dilations.tolist()}, pads={pads.ravel().tolist()}"
    if transposed:
        attributes += f", output_padding={random.integers(0, strides).tolist()}"
    w = normal(*((channels, filters) if transposed else (filters, channels)), *kernel) / np.sqrt(kernel.prod())
    body = f"c = Conv{'Transpose' * transposed}<{attributes}>(x, w, b); s = Mul(c, 0.5); y = Tanh(s)"
    model = with_weights(f"float[n,{channels},{','.join('dhw'[-rank:])}] x", body, w=w.astype("f"), b=normal(filters))
    least = 1 if transposed else np.maximum(reach - pads.sum(0), 1)
    images = [least + random.integers(0, most, rank) for most in (1, 4, 200 if rank == 1 else 30 if rank == 2 else 8)]
    return model, [{"x": normal(2, channels, *image)} for image in images]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_drawn_windows(seed, transposed):
    model, feeds = drawn(seed, transposed)
    executable, session = primir.compile(model, threads=1 + seed % 3), runtime_session(model)
    for feed in feeds:
        assert_same(executable.run(feed), session.run(None, feed))
    assert ops_run(executable, feed).keys() - {"Identity"} <= {"Conv", "ConvTranspose", "WinogradConv"}


@pytest.mark.parametrize("filters", [1, 20])
def test_a_transposed_convolution_spreads_an_infinite_tap_only_where_it_lands(filters):
    w = np.ones((16, filters, 3), "f")
    w[0, :, 0] = np.inf
    executable = primir.compile(with_weights("float[1,16,n] x", "y = ConvTranspose(x, w)", w=w))
    y = executable.run({"x": np.ones((1, 16, 4), "f")})[0]
    np.testing.assert_array_equal(y[0], [[np.inf] * 4 + [32, 16]] * filters)


@pytest.mark.parametrize("channels", [1, 3, 8, 33])
@pytest.mark.parametrize(
    "tail",
    [
        'y = Resize<mode="linear">(c, , [1.0, 1.0, 2.5, 1.5])',
        'y = Resize<mode="cubic">(c, , [1.0, 1.0, 0.75, 2.0])',
        "r = Resize(c, , [1.0, 1.0, 2.0, 3.0]); y = Concat<axis=1>(r, r)",
        "m = GlobalMaxPool(c); g = Sub(c, m); y = Mul(g, m)",
        "a = Slice(c, [1, 2], [-1, 100], [2, 3]); b = Slice(c, [2, 0], [100, -2], [2, 3]); y = Add(a, b)",
        "a = Slice(c, [1], [100], [3]); r = Relu(a); y = Flatten(r)",
    ],
)
def test_what_follows_takes_the_channels_last(channels, tail):
    model = with_weights("float[n,2,h,w] x", f"c = Conv(x, k); {tail}", k=normal(channels, 2, 1, 1))
    executable, session = primir.compile(model, threads=2), runtime_session(model)
    for shape in [(1, 2, 4, 4), (3, 2, 40, 52)]:
        feed = {"x": normal(*shape)}
        assert_same(executable.run(feed), session.run(None, feed))
