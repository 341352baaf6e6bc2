"""Mistakes that people make. In each model, the line marked `# fault` must be the one that is reported."""

import inspect
import itertools
import math
import os
import re

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops

MISTAKES = []


def mistake(*specs, says, error=primir.ShapeError):
    def register(model):
        MISTAKES.append(pytest.param(model, specs, says, error, id=model.__name__))
        return model

    return register


@mistake(
    "f32[n,1,28,28]",
    says=[
        "Dense 'fc': x has 4608 on its last axis, but in_channels is 6272",
        "operands x: float32[n, 4608]",
        "note: 4608 comes from Flatten 'flatten' at ",
        "note: 6272 comes from the parameter 'fc.weight', declared at ",
    ],
)
class DenseAfterFlatten(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 8, 5, pad_mode="valid")
        self.flatten = nn.Flatten()
        self.fc = nn.Dense(8 * 28 * 28, 10)

    def construct(self, x):
        x = self.conv(x)
        x = self.flatten(x)
        return self.fc(x)  # fault


@mistake(
    "f32[n,224,224,3]", says=["Conv2d 'stem': x has 224 channels, but in_channels is 3", "x.transpose(0, 3, 1, 2)"]
)
class ChannelsLast(nn.Cell):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 7)

    def construct(self, x):
        return self.stem(x)  # fault


@mistake(
    "f32[n,8,33,33]",
    says=["on axis 2 they have 33 and 32", "33 comes from the input 'x'", "32 comes from Conv2dTranspose 'up'"],
)
class SkipOffByOne(nn.Cell):
    def __init__(self):
        super().__init__()
        self.pool = nn.MaxPool2d(2, 2)
        self.up = nn.Conv2dTranspose(8, 8, 2, 2)

    def construct(self, x):
        y = self.pool(x)
        y = self.up(y)
        return ops.concat((x, y), 1)  # fault


@mistake("f32[n,8,H,W]", says=["H and H - 1 differ", "H - 1 comes from Conv2d 'conv'", "given H >= 8, which assert"])
class ResidualAroundValidConvolution(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 2, pad_mode="valid")

    def construct(self, x):
        assert x.shape[2] >= 8
        y = self.conv(x)
        return x + y  # fault


@mistake("f32[n,seq,100]", says=["x has 100*n*seq elements, but the shape [n, seq, 8, 12] has 96*n*seq"])
def heads_do_not_divide_the_width(x):
    batch, seq, width = x.shape
    return x.reshape(batch, seq, 8, width // 8)  # fault


@mistake("f32[seq,n,100]", says=["MultiheadAttention", "8 does not divide 100"])
def attention_heads_do_not_divide_the_width(x):
    attention = nn.MultiheadAttention(100, 8)  # fault
    return attention(x, x, x)


@mistake("f32[n,10]", says=["an index must be an integer", "5.0"], error=primir.DTypeError)
def float_index(x):
    middle = x.shape[1] / 2
    return x[:, middle]  # fault


@mistake("f32[n,m]", says=["must be an integer"], error=primir.DTypeError)
def symbolic_float_slice(x):
    return x[:, : x.shape[1] / 2]  # fault


@mistake("f32[n,seq]", says=["Embedding 'words': the ids must be int32 or int64"], error=primir.DTypeError)
class FloatIds(nn.Cell):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(100, 8)

    def construct(self, ids):
        return self.words(ids)  # fault


@mistake("f32[n,3,H,W]", says=["Conv2d 'layers.2.0': x has 32 channels", "32 comes from Conv2d 'layers.0'"])
class ChannelsBetweenBlocks(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layers = nn.SequentialCell(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.SequentialCell(nn.Conv2d(64, 64, 3)))

    def construct(self, x):
        return self.layers(x)  # fault


@mistake("f32[n,3,H,W]", says=["x has 16 channels, but num_features is 32", "32 comes from the parameter 'norm.gamma'"])
class NormOfOtherWidth(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(32)

    def construct(self, x):
        x = self.conv(x)
        return self.norm(x)  # fault


@mistake("f32[n,16,49]", says=["x has 49 on its last axis", "x.transpose(0, 2, 1)"])
class LayerNormOverTokens(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm((16,))

    def construct(self, x):
        return self.norm(x)  # fault


@mistake("f32[3,32,32]", says=["must be [batch, channels, height, width]"])
class NoBatchAxis(ChannelsLast):
    def construct(self, x):
        return self.stem(x)  # fault


@mistake("f32[n,3,4,4]", says=["the window spans 7, more than the input's 4"])
class ImageSmallerThanWindow(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 7, pad_mode="valid")

    def construct(self, x):
        return self.conv(x)  # fault


@mistake("f32[n,4,10,16]", says=["operator @: the inner sizes must be equal, but a gives 16 and b gives 10"])
def keys_not_transposed(x):
    return ops.softmax(x @ x)  # fault


@mistake("f32[8,4,10,10]", "f32[8,10]", says=["10 and 8 differ", "8 comes from the input 'mask'"])
def mask_without_head_axes(scores, mask):
    return scores + mask  # fault


@mistake("f32[n,197,64]", says=["197 and 196 differ", "196 comes from the parameter 'positions'"])
class PositionsWithoutClassToken(nn.Cell):
    def __init__(self):
        super().__init__()
        self.positions = Parameter(ops.zeros((1, 196, 64)))

    def construct(self, x):
        return x + self.positions  # fault


@mistake("f32[n,4,6,8]", says=["perm is [0, 2, 1], but x has rank 4"])
def partial_permutation(x):
    return ops.transpose(x, (0, 2, 1))  # fault


@mistake("f32[n,10]", says=["softmax: axis 2 is out of range for rank 2"])
def axis_out_of_range(x):
    return ops.softmax(x, axis=2)  # fault


@mistake("f32[n,3]", says=["the index 3 is out of range for axis 1 of size 3"])
def index_out_of_range(x):
    return x[:, 3]  # fault


@mistake("f32[n,4,6]", says=["view: the shape [-1, 4, -1] has more than one -1"])
def two_inferred_sizes(x):
    return x.view(-1, 4, -1)  # fault


@mistake("f32[n,4]", "i32[n,4]", says=["must have the same dtype, but are float32 and int32"], error=primir.DTypeError)
def concat_of_other_dtypes(x, y):
    return ops.Concat(1)((x, y))  # fault


@mistake("f32[n,4]", says=["a mask must be of bool"], error=primir.DTypeError)
def float_mask(x):
    return ops.select(x, x, -x)  # fault


@mistake("f32[n,3,H,W]", says=["ValueError: too many values to unpack"])
def too_few_names_for_the_shape(x):
    batch, seq, width = x.shape  # fault
    return batch * seq * width


@mistake("f32[n,seq,16]", says=["Dense 'fc': the input must be a Tensor, not tuple"], error=TypeError)
class RecurrentResultIsAPair(nn.Cell):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(16, 8, batch_first=True), nn.Dense(8, 2)

    def construct(self, x):
        x = self.lstm(x)
        return self.fc(x)  # fault


@mistake("f32[n,seq,16]", says=["16 comes from LSTM 'lstm'"])
class BothDirectionsForgotten(nn.Cell):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(16, 8, batch_first=True, bidirectional=True), nn.Dense(8, 2)

    def construct(self, x):
        x, _ = self.lstm(x)
        return self.fc(x[:, -1])  # fault


@mistake("f32[n,4]", says=["AttributeError", "has no attribute 'fc'"])
class MisspeltLayer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Dense(4, 4)

    def construct(self, x):
        return self.fc(x)  # fault


@mistake("f32[n,4]", says=["rename its method forward"], error=primir.TraceError)
def forward_in_place_of_construct(x):
    class Net(nn.Cell):
        def forward(self, x):
            return x

    return Net()(x)  # fault


@mistake("f32[n,4]", says=["must first call super().__init__()"], error=primir.TraceError)
def super_init_forgotten(x):
    class Net(nn.Cell):
        def __init__(self):
            self.fc = nn.Dense(4, 4)  # fault

    return Net()(x)


@mistake("f32[n,H]", says=["the index 20 is out of range", "given H <= 16, which assert"])
def requirements_in_conflict(x):
    assert x.shape[1] <= 16
    return x[:, 20]  # fault


@mistake("f32[n,4]", says=["matmul: the inner sizes must be equal", "called from "])
def fault_in_a_helper_on_a_later_line(x):
    def project(y):
        return (
            y.reshape(-1, 2, 2)
            .transpose(0, 2, 1)
            .matmul(ops.ones((3, 3)))  # fault
            .sum()
        )

    return project(x)


# What cannot become a graph.


@mistake("f32[n,4]", says=["the size n is symbolic", "a while loop", "--dim"], error=primir.TraceError)
def range_of_a_symbolic_size(x):
    return [x[i] for i in range(x.shape[0])]  # fault


@mistake("f32[n,4]", says=["not known until the model runs", "compute with ops"], error=primir.TraceError)
def numpy_on_an_input(x):
    return Tensor(np.exp(x.asnumpy()))  # fault


@mistake("f32[n,4]", says=["the size n is symbolic"], error=primir.TraceError)
def size_as_a_key(x):
    return x * {1: 0.5, 2: 0.25}.get(x.shape[0], 1)  # fault


@mistake("f32[n,4]", says=["computed from symbolic sizes"], error=primir.TraceError)
def unknown_function_of_a_size(x):
    return x * math.tanh(x.shape[0] / 2)  # fault


@mistake("f32[n,4]", says=["cannot become a branch of the graph", "use primir.cond"], error=primir.TraceError)
def break_past_an_else(x):
    for _ in range(3):
        if x.sum() > 0:  # fault
            break
    else:
        x = x + 1
    return x


@mistake("f32[n,4]", says=["the size n is symbolic"], error=primir.TraceError)
def refusal_is_caught(x):
    try:
        gain = {1: 2}[x.shape[0]]  # fault
    except Exception:
        gain = 1
    return x * gain


@mistake("f32[n,4]", says=["cannot become a branch of the graph"], error=primir.TraceError)
def raise_as_a_jump(x):
    try:
        if x.sum() > 2:  # fault
            raise KeyError
    except KeyError:
        return -x
    return x


@mistake("f32[n,4]", says=["has changed this tensor depends on a branch", ".copy()"], error=primir.TraceError)
def assignment_through_an_uncertain_alias(x):
    a, b = x + 1, x + 2
    chosen = a if x.sum() > 0 else b
    chosen[0] = 0
    return a * 2  # fault


@mistake("f32[n,4]", says=["made outside the model's run", "make it a Parameter"], error=primir.TraceError)
class StateInAPlainTensor(nn.Cell):
    def __init__(self):
        super().__init__()
        self.cache = ops.zeros((2, 4))

    def construct(self, x):
        self.cache[0] = x[0]  # fault
        return self.cache


@mistake("f32[n,4]", says=["the keys ['a', 'b'] on one path"], error=primir.TraceError)
def order_of_keys_differs(x):
    return {"a": x, "b": -x} if x.sum() > 0 else {"b": -x, "a": x}  # fault


@mistake("f32[n,4]", says=["cannot leave an iterator"], error=primir.TraceError)
def break_out_of_an_endless_iterator(x):
    for i in itertools.count():  # fault
        if x.sum() < i:
            break
    return x


@mistake("f32[2,4]", says=["a truth value needs one element, but the tensor is bool[2, 4]"])
def truth_of_many_elements(x):
    if x > 0:  # fault
        x = -x
    return x


@mistake("f32[n,4]", says=["results is changed in a branch"], error=primir.TraceError)
def list_changed_in_a_branch(x):
    results = [x]
    if x.sum() > 0:  # fault
        results.append(x)
    return results


@mistake("f32[n,4]", says=["self is changed in a loop", "keep it in a Parameter"], error=primir.TraceError)
class AttributeSetInALoop(nn.Cell):
    def construct(self, x):
        while x.sum() > 1:  # fault
            self.halved = True
            x = x / 2
        return x


@mistake(
    "f32[n,4]",
    says=["x is int32[n, 4] on one path and float32[n, 4] on the other", "used at "],
    error=primir.DTypeError,
)
def branches_of_other_dtypes(x):
    if x.sum() > 0:  # fault
        x = x.astype(primir.int32)
    return x


@mistake("f32[n,4]", says=["y is assigned on only one path"], error=primir.TraceError)
def assigned_on_one_path(x):
    if x.sum() > 0:  # fault
        y = x
    return y


@mistake("f32[n,4]", says=["the result is float32[n, 4] on one path and None on the other"], error=primir.TraceError)
def returns_on_one_path(x):
    if x.sum() > 0:  # fault
        return x
    return None


@mistake("f32[n,4]", says=["turns float32[n, 4] into float32[2, n, 4]"])
def rank_changes_in_a_loop(x):
    while x.sum() > 0:  # fault
        x = ops.stack((x, -x))
    return x


@mistake("f32[n,1,4]", says=["comes from squeeze at ", "name the axes to squeeze"], error=primir.TraceError)
def squeeze_of_a_symbolic_size(x):
    x = x.squeeze()
    return x.shape[0]  # fault


@mistake(
    "f32[n,4]", says=["has escaped from a trace that is over", "return it from construct"], error=primir.TraceError
)
def value_from_an_earlier_trace(x):
    kept = []
    primir.check(lambda y: kept.append(y + 1), "f32[m]")
    return x + kept[0]  # fault


def test_an_op_that_fails_owns_what_it_required_first():
    report = primir.check(lambda x: x.reshape(x.shape[0], 5, -1), "f32[n,144]", raise_on_error=False)
    (needed,) = report.requires
    assert (needed.condition, needed.op, needed.where) == ("n >= 1", "reshape", report.diagnostics[0].where)


@pytest.mark.parametrize(("model", "specs", "says", "error"), MISTAKES)
def test_the_faulty_line_is_reported(model, specs, says, error):
    lines, first = inspect.getsourcelines(model)
    (number,) = (first + i for i, line in enumerate(lines) if line.rstrip().endswith("# fault"))
    with pytest.raises(error) as caught:
        primir.check(model() if isinstance(model, type) else model, *specs)
    (diagnostic,) = caught.value.report.diagnostics
    assert diagnostic.where == f"{os.path.relpath(__file__)}:{number}"
    assert diagnostic.message.split("\n")[1].strip() == lines[number - first].strip()
    assert set(re.findall(r"\w+\.py(?=:)", diagnostic.message)) == {os.path.basename(__file__)}
    for text in says:
        assert text in diagnostic.message
