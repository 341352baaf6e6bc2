"""PyTorch models are checked, compiled and exported as they are."""

import copy
import dataclasses
import functools
import math
import threading

import numpy as np
import onnxruntime
import pytest

import primir
from tests.python.pytorch.agreement import assert_agrees, assert_agrees_on_rows, conditions, torch, types

nn, F = torch.nn, torch.nn.functional


def convnet():
    layers = nn.Conv2d(3, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5))


def test_shapes_and_requirements():
    report = primir.check(convnet().eval(), "f32[batch,3,H,W]")
    assert types(report) == ["float32[batch, 5]"]
    assert conditions(report) == ["H >= 3", "W >= 3"]


def test_a_tensor_stands_for_its_type_and_other_values_are_passed():
    def scaled(x, pair, factor):
        return {"sum": x * factor + pair[0] + pair[1]}

    report = primir.check(scaled, torch.ones(2, 3, dtype=torch.float16), ["f32[]", "i64[3]"], 2)
    assert types(report) == ["float16[2, 3]"]


@pytest.mark.parametrize(
    ("build", "spec", "shapes"),
    [
        (convnet, "f32[n,3,H,W]", [(2, 3, 9, 12), (0, 3, 3, 3)]),
        (lambda: nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True), "f32[n,t,3]", [(2, 5, 3), (1, 1, 3)]),
        (lambda: nn.GRU(3, 4, 2), "f32[t,n,3]", [(5, 2, 3)]),
        (lambda: nn.RNN(3, 4, nonlinearity="relu", bidirectional=True), "f32[t,3]", [(5, 3)]),
        (lambda: nn.LSTMCell(3, 4), "f32[n,3]", [(2, 3)]),
        (lambda: nn.GRUCell(3, 4), "f32[n,3]", [(2, 3)]),
        (lambda: nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), "f32[n,t,4]", [(2, 5, 4), (1, 1, 4)]),
        (lambda: nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 3, 2)), "f32[n,2,t]", [(2, 2, 5)]),
        (lambda: nn.Upsample(scale_factor=0.7, mode="bicubic"), "f32[1,1,H,W]", [(1, 1, 90, 11)]),
    ],
)
def test_layers_give_their_values(build, spec, shapes):
    assert_agrees(build().eval(), [spec], *([shape] for shape in shapes))


def test_export_is_for_inference_and_leaves_the_mode(tmp_path):
    net, x = convnet(), torch.randn(2, 3, 8, 9)
    primir.export(net, "f32[n,3,H,W]", file_name=tmp_path / "net.onnx")
    assert all(module.training for module in net.modules())
    [y] = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"input": x.numpy()})
    np.testing.assert_allclose(y, net.eval()(x).detach().numpy(), 1e-4, 1e-5)


def test_assignments_reach_views():
    def shifted(x):
        y = torch.zeros(x.shape[0], 4)
        left, flat = y[:, :2], y.view(-1)
        left += x
        y.t()[3].fill_(7)
        return flat, x.clone().mul_(2), x

    assert_agrees(shifted, ["f32[n,2]"], [(3, 2)], [(1, 2)])


def test_integers_index_before_tensors():
    assert_agrees(lambda x: x[0, :, torch.tensor([1, 0])], ["f32[2,n,3]"], [(2, 5, 3)])


def test_a_view_of_axes_that_are_apart_is_an_error():
    with pytest.raises(primir.ShapeError, match="not contiguous"):
        primir.check(lambda x: x.transpose(0, 1).view(-1), torch.ones(2, 3))
    assert primir.check(lambda x: (x.t() + 1).t().view(-1), torch.ones(2, 3)).ok


def test_an_assignment_whose_reach_depends_on_the_layout_is_refused():
    def model(x):
        y = x.t() + 1
        y.reshape(-1).zero_()
        return y

    with pytest.raises(primir.TraceError, match="clone"):
        primir.check(model, torch.ones(2, 3))


def test_branches_on_sizes_and_data():
    def model(x):
        shift = [1, 2]
        if x.size(0) > 2:
            shift[0] = 0
        x = torch.roll(x, shift, (0, 1))
        return x * 2 if x.sum() > 0 else F.relu(x)

    assert_agrees(model, ["f32[n,3]"], *([(n, 3)] for n in range(6)))


def test_a_branch_between_none_and_a_tensor():
    def model(x):
        mask = None if len(x) == 1 else torch.ones(len(x), len(x)).tril()
        return x + 1 if mask is None else mask @ x

    assert types(primir.check(model, "f32[n,3]")) == ["float32[n, 3]"]
    assert_agrees(model, ["f32[n,3]"], *([(n, 3)] for n in range(3)))


def test_a_branch_that_is_faulty_requires_the_other():
    def model(x):
        return x @ torch.ones(5, 2) if len(x) > 8 else x

    assert conditions(primir.check(model, "f32[n,3]")) == ["n <= 8"]


def test_sizes_of_0_and_1_are_not_special():
    def model(x):
        return torch.cat([torch.empty(0), x.unflatten(1, (2, -1))], 1)

    assert_agrees(model, ["f32[n,6]"], [(0, 6)], [(1, 6)], [(4, 6)])
    assert_agrees(lambda x: torch.squeeze(x, 0), ["f32[n,6]"], [(1, 6)], [(4, 6)])


def test_results_may_be_any_objects():
    @dataclasses.dataclass
    class Result:
        logits: object
        cache: object

    class Cache:
        def __init__(self, keys):
            self.layers, self.name = [keys], "cache"

    report = primir.check(lambda x: Result(torch.relu(x), Cache(x[:, :1])), "f32[n,3]")
    assert types(report) == ["float32[n, 3]", "float32[n, 1]"]


@functools.lru_cache
def positions(length):
    return torch.arange(length)


class Growing(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.arange(4.0))
        self.register_buffer("calls", torch.zeros(()))
        self.seen = []

    @torch.no_grad()
    def forward(self, x):
        if x.size(0) > len(self.table):
            self.table = positions(x.size(0)).float()
        self.calls += 1
        self.seen.append(x)
        self.last = x
        return x + self.table[: x.size(0)] + x.view(2, -1).sum()


@pytest.mark.parametrize("spec", ["f32[n]", "f32[5]"])
def test_tracing_leaves_no_trace(spec):
    net = Growing()
    table, names = net.table, set(vars(net))
    assert primir.check(net, spec, raise_on_error=False).ok == (spec == "f32[n]")
    assert (net.table is table, net.calls.item(), net.seen, set(vars(net))) == (True, 0, [], names)
    assert torch.is_grad_enabled()
    assert positions(5).tolist() == [0, 1, 2, 3, 4]


def test_a_table_that_grows_in_a_branch():
    assert_agrees(Growing(), ["f32[n]"], [(2,)], [(4,)], [(10,)])


def test_a_module_is_followed_from_a_function_without_source():
    model = eval("lambda x: net(x)", {"net": Growing()})
    assert types(primir.check(model, "f32[n]")) == ["float32[n]"]
    assert vars(nn.Module)["_compiled_call_impl"] is None


def test_other_threads_run_pytorch_meanwhile():
    net, results = convnet().eval(), []

    def model(x):
        thread = threading.Thread(target=lambda: results.append(net(torch.ones(1, 3, 8, 8))))
        thread.start()
        thread.join()
        return net(x)

    assert primir.check(model, "f32[n,3,8,8]").ok
    assert type(results[0]) is torch.Tensor
    assert results[0].requires_grad


def test_hooks_and_autograd_functions():
    class Halved(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x / 2 if x.size(0) > 1 else x

    layer = nn.Linear(2, 3)
    layer.register_forward_pre_hook(lambda module, args: args[0] + 1)
    layer.register_forward_hook(lambda module, args, result: Halved.apply(result))
    assert_agrees(layer, ["f32[n,2]"], [(1, 2)], [(3, 2)])


def test_an_error_names_the_users_line_and_the_layer():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Sequential(nn.Linear(4, 2))

        def forward(self, x):
            return self.head(x)

    with pytest.raises(primir.ShapeError, match=r"test_modules.py:\d+: Linear 'head.0'.*\n +return self.head\(x\)"):
        primir.check(Net(), "f32[n,3]")
    with pytest.raises(primir.DTypeError, match=r"test_modules.py:\d+: matmul: the operands must have one dtype"):
        primir.check(lambda x: torch.matmul(x.half(), x), "f32[2,2]")


def test_an_unknown_function_is_named_and_can_be_given_a_rule(monkeypatch):
    def model(x):
        return torch.special.entr(x.abs())

    with pytest.raises(primir.UnsupportedError, match=r"test_modules.py:\d+.* no rule for torch.special.entr"):
        primir.check(model, "f32[n]")
    from primir._torch.user_rules import USER_RULES

    primir.torch_rule(torch.special.entr)(lambda x: -torch.xlogy(x, x))
    try:
        assert_agrees(model, ["f32[n]"], [(3,)])
    finally:
        USER_RULES.clear()


def catching(x):
    try:
        return x.view(2, -1)
    except RuntimeError:
        return x


def casting(x):
    with torch.autocast("cpu"):
        return x @ x


@pytest.mark.parametrize("model", [catching, casting, lambda x: torch.vmap(torch.sum)(x), lambda x: torch.split(x, 2)])
def test_what_cannot_be_followed_is_refused(model):
    with pytest.raises((primir.TraceError, primir.UnsupportedError)):
        primir.check(model, "f32[n]")


def test_training_updates_the_compiled_copy_of_a_buffer():
    net, x = nn.BatchNorm1d(2), torch.randn(5, 2)
    twin = copy.deepcopy(net)

    def model(x):
        return net(x), net.running_var

    run = primir.compile(model, "f32[n,2]").run
    for _ in range(2):
        y, variance = run({"x": x.numpy()})
        np.testing.assert_allclose(y, twin(x).detach(), 1e-4, 1e-5)
        np.testing.assert_allclose(variance, twin.running_var, 1e-4)
    assert net.running_var.tolist() == [1, 1]


def test_the_command_line(cli, tmp_path):
    source = "from torch import nn\nclass Net(nn.Linear):\n def __init__(self, n=2): super().__init__(n, n)\n"
    (tmp_path / "net.py").write_text(source)
    shown = cli("show", "net.py:Net(50000)", "--input", "f32[n,50000]").stdout
    assert "float32[n, 50000]  2,500,050,000" in shown
    torch.save({"weight": torch.eye(2) * 3, "bias": torch.ones(2)}, tmp_path / "net.pt")
    assert (
        cli("export", "net.py:Net", "--input", "f32[n,2]", "--checkpoint", "net.pt", "-o", "net.onnx").returncode == 0
    )
    [y] = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"input": np.ones((1, 2), np.float32)})
    assert y.tolist() == [[4, 4]]


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x + (type(x) is torch.Tensor) + (type(torch.ones(1)) == torch.Tensor),  # noqa: E721
        lambda x: (x.clone().unsqueeze_(0).transpose_(0, 2), x.clone().t_()),
        lambda x: torch.add(x, 1, out=torch.empty(0)),
        lambda x: torch.max(x, 1, out=(torch.empty(0), torch.empty(0, dtype=torch.long)))[:],
        lambda x: (x.log().nansum(1), x.log().nanmean(0), x.trace(), x[:0].median()),
        lambda x: (torch.linalg.cross(x[:, 1:], x[:, :3]), torch.vdot(x[0], x[-1]), torch.column_stack([x[:, 0], x])),
        lambda x: (F.bilinear(x, x[:, :2], torch.arange(24.0).view(3, 4, 2)), F.pairwise_distance(x, x * 2), x.mH),
        lambda x: F.max_pool1d(x.t(), (len(x) + 1) // 2),
        lambda x: F.max_pool2d(x[None], (len(x) // 2 + 2, 2), 2, 1, (1, 2), ceil_mode=True),
        lambda x: F.avg_pool1d(x.t(), len(x) // 2 + 2, 2, 1, ceil_mode=True, count_include_pad=False),
        lambda x: F.avg_pool2d(x[None], (len(x) // 2 + 2, 3), (len(x) // 3 + 1, 2), 1, ceil_mode=True),
        lambda x: F.avg_pool2d(x[None], (len(x), 3), divisor_override=5),
        lambda x: x * math.ceil(math.log2(len(x))) + math.isqrt(len(x)) + math.exp(len(x) / 4),
        lambda x: x * F.pad(x.t().exp(), (1, 0)).stride(0) + x.long().type_as(x.t()).stride(0),
    ],
)
def test_functions_give_their_values(model):
    assert_agrees_on_rows(model, [1, 2, 3, 4, 8, 9])


def test_the_root_of_a_square_is_a_formula():
    def model(x):
        tokens = x.flatten()
        side = int(len(tokens) ** 0.5)
        return torch.zeros(side, math.isqrt(len(tokens)), int(math.sqrt(len(tokens))))

    assert types(primir.check(model, "f32[n,n]")) == ["float32[n, n, n]"]


def test_ravel_copies_what_is_not_contiguous():
    def model(x):
        x[:, 0].ravel().add_(1)
        x.ravel().mul_(2)
        return torch.clone(x)

    assert_agrees(model, ["f32[3,4]"], [(3, 4)])


def test_a_tensor_follows_the_array_that_it_is_made_from():
    def model(x):
        array = np.zeros(4, np.float32)
        shared = torch.from_numpy(array)
        array[0] = 5
        return x + shared

    assert_agrees_on_rows(model, [2])


class Doubling(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        return result * 2 if function is F.linear else result


DOUBLING = torch.ones(2, 4).as_subclass(Doubling)


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (lambda x: (torch.einsum("ab->ba", x).add_(1), x), "whether the assignment"),
        (lambda x: torch.from_numpy(np.ones(4)).add_(1), "also change the NumPy array"),
        (lambda x: torch.randn(4, generator=torch.Generator().manual_seed(0)), "cannot be reproduced"),
        (lambda x: torch.manual_seed(0) and torch.randn(4), "cannot be reproduced"),
        (lambda x: F.linear(x, DOUBLING), "is a Doubling"),
        (lambda x: x.unsqueeze_(0) if torch.sum(x) > 0 else x, "same branch or loop"),
        (nn.LazyLinear(3), "call the model once"),
    ],
)
def test_what_would_give_other_values_is_refused(model, says):
    with pytest.raises(primir.Error, match=says):
        primir.check(model, "f32[n,4]")
