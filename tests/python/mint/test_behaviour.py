"""What recorded values cannot show: first weights, gradients, refusals and the way through `import mindspore`."""

import importlib
import importlib.metadata
import re
from pathlib import Path

import numpy as np
import pytest

import primir
from primir import DTypeError, ShapeError, Tensor, UnsupportedError, UsageError, mint
from primir.mint import nn
from primir.mint.nn import functional
from tests.python.mint.cases import CASES


def test_every_function_and_layer_has_a_case():
    words = set(re.findall(r"\w+", " ".join(case.id for case in CASES)))
    names = [name for space in (mint, nn) for name in dir(space) if name[0] != "_" and callable(getattr(space, name))]
    assert [name for name in names if name not in words] == []


def test_compat_serves_mint_and_says_that_mindspore_is_installed():
    primir.compat.install()
    try:
        served = importlib.import_module("mindspore.mint")
        assert served.cat is mint.cat and served.nn.Linear is nn.Linear and served.Tensor is Tensor
        assert served.functional.pad is served.nn.functional.pad is functional.pad
        assert not served.distributed.is_initialized()
        assert importlib.metadata.version("mindspore") == "2.10.0"
        with pytest.raises(UnsupportedError, match=r"primir has no mindspore\.mint\.polar"):
            served.polar(Tensor(1.0), Tensor(1.0))
    finally:
        primir.compat.uninstall()
    assert all("compat" not in type(x).__module__ for x in importlib.metadata.distributions(name="mindspore"))


@pytest.mark.parametrize(
    ("layer", "fan_in"),
    [
        (lambda: nn.Linear(25, 400), 25),
        (lambda: nn.Conv2d(8, 400, 3, groups=2), 4 * 9),
        (lambda: nn.ConvTranspose2d(3, 400, 2), 400 * 4),
    ],
)
def test_weights_start_evenly_within_the_inverse_root_of_the_fan_in(layer, fan_in):
    for parameter in layer().get_parameters():
        values = parameter.asnumpy() * fan_in**0.5
        assert -1.0001 <= values.min() < -0.9 and 0.9 < values.max() <= 1.0001


def test_an_embedding_starts_standard_normal_and_does_not_train_its_padding():
    layer = nn.Embedding(4, 5000, padding_idx=-1)
    table = layer.weight.asnumpy().copy()
    assert not table[3].any() and abs(table[:3].std() - 1) < 0.05
    gradient = primir.grad(lambda ids: layer(ids).sum(), None, layer.weight)(Tensor([0, 3, 0, 1]))
    assert gradient[:, 0].tolist() == [2, 1, 0, 0]


def test_norms_start_as_the_identity_and_can_be_reset():
    def state(layer):
        return [parameter.tolist() for parameter in layer.get_parameters()]

    assert state(nn.LayerNorm(1)) == state(nn.GroupNorm(1, 1)) == [[1], [0]]
    assert nn.GroupNorm(1, 1, affine=False).trainable_params() == []
    layer = nn.BatchNorm1d(1).set_train()
    layer(Tensor([[1.0], [5.0]]))
    assert np.allclose(np.hstack(state(layer)), [1, 0, 0.3, 1.7, 1])
    layer.reset_parameters()
    assert state(layer) == [[1], [0], [0], [1], 0]


def test_dropout_acts_only_in_training():
    layer, x = nn.Dropout(0.75), mint.ones(1000)
    assert set(layer(x).tolist()) == {1} and set(layer.set_train()(x).tolist()) == {0, 4}


def test_to_float_converts_the_parameters_where_they_are_used():
    layers = nn.Conv2d(2, 4, 1), nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.PReLU(), nn.Linear(3, 3), nn.LayerNorm(3)
    net, x = primir.nn.SequentialCell(*layers), mint.reshape(mint.arange(18.0), (1, 2, 3, 3))
    for layer in (layers[0], layers[4]):
        layer.weight.set_data(mint.sin(mint.arange(layer.weight.size)).reshape(layer.weight.shape))
        layer.bias.set_data(mint.zeros_like(layer.bias))
    wide, narrow = net(x), net.to_float(primir.float16)(x)
    assert narrow.dtype is primir.float16 and layers[0].weight.dtype is primir.float32
    np.testing.assert_allclose(narrow.asnumpy(), wide.asnumpy(), atol=0.03)


def test_values_and_indices_are_a_plain_tuple():
    x = mint.ones((2, 2))
    assert {type(result) for result in (mint.max(x, 0), mint.median(x, 0), mint.sort(x), mint.topk(x, 1))} == {tuple}


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: mint.randn(2, generator=object()), UnsupportedError, "a generator is not supported"),
        (lambda x: mint.norm(x, "nuc"), UnsupportedError, "the norm 'nuc'"),
        (lambda x: functional.interpolate(x, 2, mode="area"), UsageError, "mint has no mode 'area'"),
        (lambda x: nn.Embedding(2, 2, max_norm=1.0)(x.long()), UnsupportedError, "max_norm"),
        (lambda x: nn.Embedding(2, 2, scale_grad_by_freq=True)(x.long()), UnsupportedError, "scale_grad_by_freq"),
        (lambda x: nn.Embedding(2, 2, 2), UsageError, "padding_idx must be from -2 to 1"),
        (lambda x: nn.Conv2d(2, 2, 3, 2, "same"), UsageError, "'same' with a stride of 1"),
        (lambda x: nn.Conv2d(2, 3, 1, groups=2), ShapeError, "groups must divide out_channels"),
        (lambda x: nn.ConvTranspose2d(2, 2, 2, 2)(x, (5, 6)), ShapeError, "must be from 6 to 7, but is 5"),
        (lambda x: nn.BatchNorm1d(2)(x), ShapeError, r"\[batch, channels\] or"),
        (lambda x: nn.ZeroPad2d((1, 1)), ShapeError, "one number or 4"),
        (lambda x: nn.Linear(3, 3)(x.half()), DTypeError, "one dtype"),
    ],
)
def test_a_bad_argument_is_refused(function, error, message):
    with pytest.raises(error, match=message):
        function(mint.ones((1, 2, 3, 3)))


def test_an_error_names_the_line_and_the_function_that_the_user_wrote():
    with pytest.raises(ShapeError, match=rf"{Path(__file__).name}:\d+: bmm"):
        primir.check(lambda x: mint.bmm(x, x), "f32[n,2,3]")
