"""What the recorded cases of the layers cannot show: errors, state across calls, and randomness."""

import copy
import pickle
import re

import numpy as np
import pytest

import primir
from primir import DTypeError, ShapeError, Tensor, UsageError, nn
from tests.python.api.cases import cases_of, flat
from tests.python.api.test_cases import assert_results, records

BAD_INPUTS = [
    ("Dense(16, 10)", "f32[2,5,12]", ShapeError, "Dense: x has 12 on its last axis, but in_channels is 16"),
    ("Dense(16, 10)", "f32[2,16,7,7]", ShapeError, "if axis 1 is meant, use x.transpose(0, 2, 3, 1)"),
    ("Dense(4, 2)", "f64[2,4]", DTypeError, "x is float64, but the weight is float32"),
    ("Conv2d(4, 8, 3)", "f32[2,3,5,5]", ShapeError, "Conv2d: x has 3 channels, but in_channels is 4"),
    ("Conv2d(3, 8, 3)", "f32[2,9,9,3]", ShapeError, "if they are last, use x.transpose(0, 3, 1, 2)"),
    ("Conv2d(3, 8, 3)", "f32[3,9,9]", ShapeError, "must be [batch, channels, height, width], but is float32[3, 9, 9]"),
    ("Conv2d(3, 8, 3)", "u8[2,3,9,9]", DTypeError, "convert it with x.astype(primir.float32)"),
    ("Conv2d(3, 8, 5, 1, 'valid')", "f32[2,3,4,4]", ShapeError, "the window spans 5"),
    ("Conv1d(3, 8, 3)", "f32[2,9,3]", ShapeError, "use x.transpose(0, 2, 1)"),
    ("Conv2dTranspose(4, 8, 3)", "f32[2,8,5,5]", ShapeError, "x has 8 channels, but in_channels is 4"),
    ("BatchNorm2d(4)", "f32[2,3,5,5]", ShapeError, "BatchNorm2d: x has 3 channels, but num_features is 4"),
    ("BatchNorm2d(4).set_train()", "f32[2,3,5,5]", ShapeError, "x has 3 channels, but num_features is 4"),
    ("BatchNorm1d(4)", "f32[2,4,5,5]", ShapeError, "must be [batch, channels] or [batch, channels, length]"),
    ("GroupNorm(2, 4)", "f32[2,6,5]", ShapeError, "x has 6 channels, but num_channels is 4"),
    (
        "LayerNorm((4,))",
        "f32[2,3]",
        ShapeError,
        "x has 3 on its last axis, but the last entry of normalized_shape is 4",
    ),
    ("LayerNorm((1,))", "f32[2,3]", ShapeError, "normalized_shape is (1,), and must be the shape of float32[2, 3]"),
    ("LayerNorm((5, 4))", "f32[2,5,4]", ShapeError, "pass begin_norm_axis=1 and begin_params_axis=1"),
    ("Embedding(4, 3)", "f32[2,5]", DTypeError, "the ids must be int32 or int64, but are float32[2, 5]"),
    ("MaxPool2d(2)", "f32[4,4]", ShapeError, "or [channels, height, width]"),
    ("AdaptiveAvgPool1d(2)", "f32[1,1,5]", ShapeError, "a positive multiple of output_size = 2"),
    ("Unfold([1, 3, 3, 1], [1] * 4, [1] * 4)", "f32[1,1,2,5]", ShapeError, "must fit into the height of 2"),
    ("Flatten()", "f32[4]", ShapeError, "the axis must be from -1 to 0"),
    ("LSTM(8, 2)", "f32[5,2,6]", ShapeError, "must be [steps, batch, input_size] = [5, 2, 8], but is float32[5, 2, 6]"),
    ("GRU(8, 2)", "f32[5,2,8] f32[2,1,2]", ShapeError, "hx must be [num_layers * directions, batch, hidden_size]"),
    ("LSTM(8, 2)", "f32[5,2,8] f32[1,2,2]", DTypeError, "hx must be a pair (h, c)"),
    ("GRUCell(3, 2)", "f32[4,3] f32[1,2]", ShapeError, "the state must be [batch, hidden_size] = [4, 2]"),
    ("MultiheadAttention(8, 2)", "f32[5,2,8] f32[3,1,8] f32[3,1,8]", ShapeError, "key must be [length, batch, kdim]"),
    ("TransformerEncoderLayer(8, 2)", "f32[5,2,6]", ShapeError, "src must be [length, batch, d_model] = [5, 2, 8]"),
    ("TransformerEncoderLayer(8, 2)", "f32[5,2,8] f32[2,2]", ShapeError, "attn_mask must be [queries, keys] = [5, 5]"),
    ("TransformerEncoderLayer(8, 2)", "f32[5,2,8] i32[5,5]", DTypeError, "attn_mask must be bool"),
    ("SoftmaxCrossEntropyWithLogits()", "f32[2,3] i32[2]", ShapeError, "unless sparse=True, labels must be"),
    ("CellList([nn.ReLU()])", "f32[2]", primir.TraceError, "a CellList cannot be called"),
]
BAD_ARGUMENTS = [
    ("Dense(8 / 2, 2)", DTypeError, "in_channels must be an integer, but is 4.0\ndivide with //"),
    ("Dense(2, 0)", UsageError, "out_channels must be positive, but is 0"),
    ("Dense(2, 2, activation='swish')", UsageError, "the activation must be one of 'elu'"),
    ("Dense(2, 3, Tensor(np.ones((2, 3))))", ShapeError, "must have the shape (3, 2), but have (2, 3)"),
    ("Conv2d(3, 8, 3, padding=1)", UsageError, "pass pad_mode='pad'"),
    ("Conv2d(3, 8, 3, 1, 1)", UsageError, "pad_mode must be one of"),
    ("Conv2d(3, 8, 3, group=2)", ShapeError, "group must divide in_channels, but 2 does not divide 3"),
    ("Conv2dTranspose(3, 8, 3, 2, output_padding=1)", UsageError, "output_padding must be 0 when pad_mode is 'same'"),
    ("MaxPool2d(2, ceil_mode=True)", UsageError, "ceil_mode needs pad_mode='pad'"),
    ("LayerNorm(8)", DTypeError, "write (8,)"),
    ("Dropout(0.0)", UsageError, "pass the share to drop as p="),
    ("MultiheadAttention(10, 3)", ShapeError, "the number of heads must divide the model's width"),
    ("TransformerEncoderLayer(10, 4)", ShapeError, "4 does not divide 10"),
    ("SequentialCell(nn.ReLU)", DTypeError, "holds Cells, not the class ReLU"),
    ("CellDict({'keys': nn.ReLU()})", UsageError, "'keys' cannot be a key"),
    ("CellList([nn.ReLU()])[1]", IndexError, "the index 1 is out of range for a CellList of 1 cells"),
    ("MSELoss('avg')", UsageError, "reduction must be one of"),
]


def built(code):
    return eval(f"nn.{code}", {"nn": nn, "np": np, "Tensor": Tensor})


def zeros(spec):
    dtype, sizes = re.fullmatch(r"(\w+)(\[.*\])", spec).groups()
    return Tensor(np.zeros(eval(sizes), f"{dtype[0]}{int(dtype[1:]) // 8}"))


@pytest.mark.parametrize(("code", "specs", "kind", "message"), BAD_INPUTS)
def test_bad_input(code, specs, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        primir.check(built(code), *specs.split())
    with pytest.raises(kind, match=re.escape(message)):
        built(code)(*map(zeros, specs.split()))


@pytest.mark.parametrize(("code", "kind", "message"), BAD_ARGUMENTS)
def test_bad_argument(code, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        built(code)


def test_a_mismatch_says_where_each_size_comes_from():
    net = nn.SequentialCell(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(16, 4, 1))
    with pytest.raises(ShapeError) as caught:
        primir.check(net, "f32[n,3,h,w]")
    assert "Conv2d '3': x has 8 channels, but in_channels is 16" in str(caught.value)
    assert "comes from Conv2d '0'" in str(caught.value)
    assert "comes from the parameter '3.weight'" in str(caught.value)


@pytest.mark.parametrize("case", [c for c in cases_of("layers") if "moving_mean" in c.code], ids=lambda case: case.net)
def test_compiled_batch_norm_keeps_its_statistics_between_calls(case):
    _, net = case.build(primir)
    net.set_inputs(*case.specs)
    x = Tensor(case.arrays(case.bindings[0])["x"])
    steps = net.set_train()(x), net(x * 2 + 1)
    results = *steps, *net.untrainable_params(), net.set_train(False)(x)
    assert_results(case, flat(results), records("layers")[case.id]["runs"][0])


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("code", ["Dropout(p=0.25)", "Dropout(0.75)", "Dropout2d(0.25)"])
def test_dropout_in_training(code, compiled):
    net, x = built(code).set_train(), Tensor(np.ones((50, 100, 2, 1), "float32"))
    run = net.compile_and_run if compiled else net
    y = run(x).asnumpy()
    np.testing.assert_allclose(np.unique(y), [0, 4 / 3], rtol=1e-6)
    assert (y == 0).mean() == pytest.approx(0.25, abs=0.04)
    assert (y != run(x).asnumpy()).any()
    assert (y[:, :, 0] == y[:, :, 1]).all() == ("2d" in code)


@pytest.mark.parametrize(
    "code", ["Conv2d(2, 3, 3, 2, {}has_bias=True)", "BatchNorm2d(2, {})", "MaxPool2d(2, {})", "AvgPool2d(2, {})"]
)
def test_channels_last(code):
    first, last = built(code.format("")), built(code.format("data_format='NHWC', "))
    for source, target in zip(first.get_parameters(), last.get_parameters(), strict=True):
        target.set_data(source.transpose(0, 2, 3, 1) if source.ndim == 4 else source)
    x = Tensor(np.random.RandomState(0).rand(1, 2, 5, 4), primir.float32)
    expected = first(x).asnumpy().transpose(0, 2, 3, 1)
    np.testing.assert_allclose(last(x.transpose(0, 2, 3, 1)).asnumpy(), expected, atol=1e-6)


def test_a_slice_leaves_the_names_alone():
    net = nn.SequentialCell(nn.CellList([nn.Dense(2, 2), nn.Dense(2, 3)]), nn.SequentialCell(nn.ReLU(), nn.Dense(3, 1)))
    names = list(net.parameters_dict())
    report = primir.check(lambda x: net[1][1:](net[0][1:][0](x)), "f32[n,2]")
    assert len(report.outputs) == 1
    assert list(net.parameters_dict()) == names


def test_an_edit_of_a_container_is_compiled_afresh():
    net, x = nn.SequentialCell(nn.Identity()), Tensor([-1.0])
    assert net.compile_and_run(x).item() == -1
    net.append(nn.ReLU())
    assert net.compile_and_run(x).item() == 0
    del net[1]
    assert net.compile_and_run(x).item() == -1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_copies(duplicate):
    net = nn.SequentialCell(nn.TransformerEncoderLayer(4, 2, 4), nn.LSTM(4, 2))
    other, x = duplicate(net), Tensor(np.ones((3, 1, 4), "float32"))
    np.testing.assert_array_equal(other(x)[0].asnumpy(), net(x)[0].asnumpy())
    assert other.cell_list[1].w_ih_list[0] is other[1].weight_ih_l0 is not net[1].weight_ih_l0
