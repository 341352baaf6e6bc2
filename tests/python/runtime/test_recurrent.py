"""The tuned recurrent kernel, against ONNX Runtime."""

import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import codes, normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same


@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [("RNN", 1, ""), ("GRU", 3, ""), ("GRU", 3, ", linear_before_reset=1"), ("LSTM", 4, "")],
)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("hidden", [5, 150])
def test_ragged_batches(op, gates, attributes, direction, hidden):
    count = 1 + (direction == "bidirectional")
    states = ["h", "c"] if op == "LSTM" else ["h"]
    weights = {
        "w": normal(count, gates * hidden, 19) / 4,
        "r": normal(count, gates * hidden, hidden) / np.float32(2 * hidden**0.5),
        "b": normal(count, 2 * gates * hidden),
    }
    inputs = "float[t,n,19] x, int32[n] lengths" + "".join(f", float[{count},n,{hidden}] {name}" for name in states)
    body = f"""y, {", ".join(f"last_{name}" for name in states)} =
        {op}<hidden_size={hidden}, direction="{direction}"{attributes}>(x, w, r, b, lengths, {", ".join(states)})"""
    model = with_weights(inputs, body, **weights)
    session = runtime_session(model)
    for threads, steps, batch in [(1, 1, 1), (2, 9, 1), (3, 6, 20)]:
        feed = {"x": normal(steps, batch, 19), "lengths": (steps - np.arange(batch, dtype="i4") % steps)}
        feed |= {name: normal(count, batch, hidden, seed=i) for i, name in enumerate(states)}
        assert_same(primir.compile(model, threads=threads).run(feed), session.run(None, feed))


def test_weights_that_are_inputs_are_read_on_each_run():
    model = with_weights("float[3,2,4] x, float[1,16,4] w, float[1,16,4] r", "y = LSTM<hidden_size=4>(x, w, r)")
    executable, session = primir.compile(model), runtime_session(model)
    feed = {"x": normal(3, 2, 4), "w": normal(1, 16, 4), "r": normal(1, 16, 4, seed=1)}
    for _ in range(2):
        assert_same(executable.run(feed), session.run(None, feed))
        feed["r"] *= -1


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("scaled", [(2,), (2, 76)])
def test_a_quantised_layer_multiplies_bytes(dtype, scaled):
    # Halved, the codes saturate no sum of ONNX Runtime's on any processor.
    weights = {"w": codes(dtype, 2, 21, 76) // 2, "r": codes(dtype, 2, 19, 76) // 2, "b": normal(2, 152)}
    weights |= {"s": np.abs(normal(*scaled)) / 400, "z": np.full(scaled, 0 if dtype == "int8" else 64, dtype)}
    body = """y, h, c =
        com.microsoft.DynamicQuantizeLSTM<hidden_size=19, direction="bidirectional">(x, w, r, b, , , , , s, z, s, z)"""
    model = with_weights("float[t,n,21] x", body, **weights)
    executable, feed = primir.compile(model), {"x": normal(3, 1, 21)}
    assert_same(executable.run(feed), runtime_session(model).run(None, feed), 2e-3)
    assert ops_run(executable, feed).total() == 1
    batch = {"x": np.tile(feed["x"], (1, 15, 1))}
    np.testing.assert_array_equal(executable.run(batch)[0][:, :, 7:8], executable.run(feed)[0])
