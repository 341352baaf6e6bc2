"""Recurrent layers, eagerly and with a symbolic length, against finite differences and each other."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import primir
from primir import Tensor, nn, ops
from primir._tracing import trees

LAYERS = [
    (nn.RNN, {}),
    (nn.RNN, {"nonlinearity": "relu", "bidirectional": True, "has_bias": False}),
    (nn.GRU, {"bidirectional": True}),
    (nn.LSTM, {}),
    (nn.LSTM, {"bidirectional": True, "num_layers": 2}),
]


def loss_of(net):
    return lambda x, lengths=None: sum(ops.sin(y).sum() for y in trees.leaves(net(x, None, lengths)))


def gradients_of(net):
    gradient = primir.grad(loss_of(net), 0, net.trainable_params())
    return lambda x, lengths=None: trees.leaves(gradient(x, lengths))


def assert_all_close(results, expected, tolerance):
    for result, wanted in zip(results, expected, strict=True):
        assert_allclose(np.asarray(result), np.asarray(wanted), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("has_lengths", [False, True])
@pytest.mark.parametrize(("layer", "options"), LAYERS)
def test_one_graph_serves_every_length(layer, options, has_lengths):
    net, random = layer(3, 2, dtype=primir.float64, **options), np.random.default_rng(0)
    specs = ["f64[steps,batch,3]", "i32[batch]"][: 1 + has_lengths]
    report = primir.check(gradients_of(net), *specs)
    assert (report.ok, list(report.requires), report.outputs[0].shape) == (True, [], report.inputs[0].shape)
    compiled = primir.jit(gradients_of(net), input_signature=specs)
    for steps, batch in [(1, 1), (5, 3)]:
        x, step = random.standard_normal((2, steps, batch, 3))
        lengths = [Tensor(np.int32([steps, 2, 0][:batch]))][:has_lengths]
        gradients = compiled(Tensor(x), *lengths)
        assert_all_close(gradients, gradients_of(net)(Tensor(x), *lengths), 1e-9)
        ahead, behind = (loss_of(net)(Tensor(x + h * step), *lengths).item() for h in (1e-6, -1e-6))
        assert np.vdot(gradients[0].asnumpy(), step) == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-8)


def test_halves():
    net, x = nn.GRU(3, 2, dtype=primir.float16), ops.ones((4, 2, 3), primir.float16)
    assert_all_close(primir.jit(gradients_of(net), input_signature=["f16[t,2,3]"])(x), gradients_of(net)(x), 2e-2)


def test_no_steps_give_zeros():
    gradients = primir.jit(gradients_of(nn.LSTM(3, 2)), input_signature=["f32[t,2,3]"])(ops.ones((0, 2, 3)))
    assert gradients[0].shape == (0, 2, 3)
    assert not any(gradient.asnumpy().any() for gradient in gradients)


def test_the_gradient_is_exported(tmp_path):
    net, x = nn.LSTM(3, 2, bidirectional=True), np.random.default_rng(0).standard_normal((6, 2, 3), np.float32)
    primir.export(gradients_of(net), "f32[t,n,3]", file_name=str(tmp_path / "gradient"), file_format="ONNX")
    results = onnxruntime.InferenceSession(tmp_path / "gradient.onnx").run(None, {"x": x})
    assert_all_close(results, gradients_of(net)(Tensor(x)), 1e-4)
