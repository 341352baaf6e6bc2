"""Exporting and loading, from Python and from the command line."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import primir
from examples import bert, decoder, lenet, resnet, unet
from primir import Parameter, Tensor, nn, ops

LENET = f"{Path(lenet.__file__)}:LeNet", "--input", "x=f32[batch,1,32,32]"
each_suffix = pytest.mark.parametrize("suffix", ["mindir", "onnx"])
random = np.random.default_rng(0)


def image(batch, channels, side):
    return random.standard_normal((batch, channels, side, side), "float32")


EXAMPLES = {
    "lenet": (lenet.LeNet, ["f32[batch,1,32,32]"], lambda n: [image(n, 1, 32)]),
    "resnet": (lambda: resnet.ResNet(18, 5), ["f32[batch,3,H,W]"], lambda n: [image(n, 3, 20 + n)]),
    "unet": (lambda: unet.UNet(2, 4, 2), ["f32[batch,3,H,W]"], lambda n: [image(n, 3, 4 * n)]),
    "bert": (
        lambda: bert.Bert(50, 16, 2, 2, 32),
        ["i32[batch,seq]", "bool[batch,seq]"],
        lambda n: [random.integers(50, size=(n, n + 4), dtype="int32"), np.arange(n + 4) < np.full((n, 1), 4)],
    ),
    "decoder": (
        decoder.Decoder,
        ["i32[batch,seq]", "f32[2,2,batch,2,past,16]"],
        lambda n: [random.integers(50, size=(n, 3), dtype="int32"), random.random((2, 2, n, 2, n - 1, 16), "float32")],
    ),
}


def assert_same(results, expected):
    results, expected = (x if isinstance(x, tuple | list) else [x] for x in (results, expected))
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(np.asarray(result), wanted.asnumpy(), rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_run_from_one_file_at_two_sizes(tmp_path, name):
    build, specs, inputs_of = EXAMPLES[name]
    net = build()
    for file_format in ("ONNX", "MINDIR"):
        primir.export(net, *specs, file_name=tmp_path / name, file_format=file_format)
    onnx.checker.check_model(tmp_path / f"{name}.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
    graphs = [primir.load(tmp_path / f"{name}.{suffix}") for suffix in ("onnx", "mindir")]
    report = primir.check(net, *specs)
    for graph in graphs:
        assert (graph.report.inputs, graph.report.outputs) == (report.inputs, report.outputs)
        assert {x.condition for x in graph.report.requires} == {x.condition for x in report.requires}
    for batch in (1, 3):
        arrays = inputs_of(batch)
        expected = net(*map(Tensor, arrays))
        assert_same(session.run(None, dict(zip((x.name for x in report.inputs), arrays, strict=True))), expected)
        for graph in graphs:
            assert_same(nn.GraphCell(graph)(*map(Tensor, arrays)), expected)


@each_suffix
def test_samples_give_numbers_unless_the_inputs_are_declared(tmp_path, suffix):
    net, path = nn.Dense(3, 2), tmp_path / f"net.{suffix}"
    primir.export(net, ops.ones((5, 3)), file_name=path)
    assert primir.check(path).outputs[0].shape == (5, 2)
    net.set_inputs("f32[batch,3]")
    primir.export(net, ops.ones((5, 3)), file_name=path)
    assert primir.check(path).outputs[0].shape == ("batch", 2)


@each_suffix
def test_a_loaded_graph_is_a_layer_like_any_other(tmp_path, suffix):
    inner, path = nn.Dense(20, 30), tmp_path / f"inner.{suffix}"
    primir.export(inner, "f32[n,20]", file_name=path)
    net = nn.SequentialCell(nn.GraphCell(primir.load(path), {"weight": inner.weight * 2}), nn.ReLU())
    x = Tensor(random.standard_normal((4, 20), "float32"))
    assert [parameter.name for parameter in net.get_parameters()] == ["0.weight", "0.bias"]
    assert primir.check(net, "f32[batch,20]").outputs[0].shape == ("batch", 30)
    expected = ops.relu(x @ inner.weight.T * 2 + inner.bias)
    assert_same(net(x), expected)
    primir.export(net, "f32[batch,20]", file_name=tmp_path / "outer.onnx")
    assert_same(onnxruntime.InferenceSession(tmp_path / "outer.onnx").run(None, {"input_data": x.asnumpy()}), expected)
    with pytest.raises(primir.ShapeError, match=r"must be float32\[n, 20\], but is float32\[4, 2\]"):
        net(ops.ones((4, 2)))


def test_state_in_a_loaded_graph_is_that_of_its_parameters(tmp_path):
    total = Parameter(Tensor([0.0]), "total")
    primir.export(lambda x: ops.assign_add(total, x) * 1, "f32[1]", file_name=tmp_path / "sum.mindir")
    net = nn.GraphCell(primir.load(tmp_path / "sum.mindir"))
    assert [net(Tensor([2.0])).item() for _ in range(3)] == [2, 4, 6]
    assert (net.total.item(), total.item()) == (6, 0)


@pytest.mark.parametrize("checkpoint", ["net.ckpt", "net.safetensors"])
def test_the_command_exports_converts_and_runs_with_a_checkpoint(cli, tmp_path, checkpoint):
    net, x = lenet.LeNet(), image(2, 1, 32)
    primir.save_checkpoint(net, tmp_path / checkpoint)
    np.savez(tmp_path / "in.npz", x=x)
    steps = [
        ("export", *LENET, "--checkpoint", checkpoint, "-o", "a.mindir", "--external-weights"),
        ("export", "a.mindir", "-o", "b.onnx", "--opset", "18"),
        ("export", "b.onnx", "-o", "c.mindir"),
        ("run", "c.mindir", "in.npz", "-o", "out.npz"),
    ]
    for step in steps:
        result = cli(*step)
        assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    assert onnx.load(tmp_path / "b.onnx").opset_import[0].version == 18
    assert_same(np.load(tmp_path / "out.npz")["output"], net(Tensor(x)))


def test_the_command_says_when_the_weights_are_untrained(cli):
    assert "without --checkpoint" in cli("export", *LENET, "-o", "a.onnx").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "net.pb"], 2, "must end in .mindir or .onnx"),
        (["-o", "net.mindir", "--opset", "18"], 2, "only an ONNX file has an opset"),
        (["-o", "net.onnx", "--opset", "9"], 2, "17"),
        (["-o", "net.onnx", "--opset", str(2**70)], 2, "opset"),
        (["-o", "part.ckpt/net.onnx"], 2, "cannot write 'part.ckpt/net.onnx'"),
        (["-o", "net.onnx", "--checkpoint", "absent.ckpt"], 2, "cannot read 'absent.ckpt'"),
        (["-o", "net.onnx", "--checkpoint", "other.ckpt"], 1, "fc3.bias: float32[10] in the model, float32[7] in the"),
        (["-o", "net.onnx", "--checkpoint", "part.ckpt"], 1, "has no values for 2 parameters\n        conv1.weight"),
        (["-o", "net.onnx", "--dim", "batch=1", "--input", "y=f32[1]"], 2, "unexpected keyword argument 'y'"),
    ],
)
def test_a_bad_export_writes_nothing(cli, tmp_path, arguments, status, message):
    primir.save_checkpoint(lenet.LeNet(7), tmp_path / "other.ckpt")
    primir.save_checkpoint(lenet.LeNet(), tmp_path / "part.ckpt", choice_func=lambda name: name.startswith("fc"))
    result = cli("export", *LENET, *arguments)
    assert result.returncode == status and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other.ckpt", "part.ckpt"]


def test_a_faulty_model_is_not_exported(tmp_path):
    with pytest.raises(primir.ShapeError, match="in_channels is 3"):
        primir.export(nn.Dense(3, 2), "f32[n,4]", file_name=tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(on_terminal):
    code = "import time, primir._base.progress as p\n"
    code += "with p.progress_bar('net') as tell: time.sleep(0.3); tell(5000, 10000)"
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    subprocess.run(
        [sys.executable, "-c", code],
        stderr=writer,
        check=True,
        env=os.environ | {"TQDM_NCOLS": "60", "TQDM_NROWS": "20"},
    )
    os.write(writer, b"end")
    assert (b"50%" in os.read(reader, 4096)) == on_terminal


def test_the_listed_ops_include_those_of_expansions(cli):
    listed = set(cli("ops", *LENET).stdout.strip().split(","))
    assert {"onnx.Conv", "ReLU", "onnx.MaxPool", "onnx.MatMul"} <= listed
    assert not listed & {"MakeTuple", "onnx.LSTM", "Sigmoid"}


def test_an_onnx_file_of_the_first_version_keeps_its_requirements():
    """It was exported from `x.reshape(-1, 2) @ [[1, 2], [3, 4]]` for `f32[2*n]`, after `assert len(x) <= 8`."""
    executable = primir.compile(Path(__file__).parents[2] / "data/onnx_exports/v1/limited.onnx")
    assert [needed.condition for needed in executable.report.requires] == ["n <= 4"]
    assert executable.run({"x": np.array([1, 0, 1, 1], "float32")})[0].tolist() == [[1, 2], [4, 6]]
    with pytest.raises(primir.ShapeError, match="requires n <= 4"):
        executable.run({"x": np.zeros(10, "float32")})


class Training(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layers = nn.SequentialCell(
            nn.Dense(4, 4, "ones", "zeros"), nn.BatchNorm1d(4, eps=1e-12), nn.Dropout(p=0.5)
        )
        self.frozen = nn.ReLU()
        self.set_train()
        self.frozen.set_train(False)

    def construct(self, x):
        return self.frozen(self.layers(x))


@pytest.mark.parametrize("wrap", [lambda net: net, lambda net: net.construct, lambda net: lambda x: net(x)])
def test_onnx_gets_a_cell_in_training_mode_as_it_runs_for_inference(wrap, tmp_path):
    net = Training()
    modes = [cell.training for _, cell in net.cells_and_names()]
    primir.export(wrap(net), "f32[n,4]", file_name=tmp_path / "net.onnx")
    assert (
        onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": np.ones((9, 4), "f")})[0].tolist()
        == [[4] * 4] * 9
    )
    assert [cell.training for _, cell in net.cells_and_names()] == modes


def test_so_does_the_command(cli, tmp_path):
    (tmp_path / "net.py").write_text("from primir import nn\nnet = nn.Dropout(p=0.5).set_train()")
    cli("export", "net.py:net", "--input", "f32[n]", "-o", "net.onnx")
    assert primir.compile(tmp_path / "net.onnx").run({"x": np.ones(99, "f")})[0].tolist() == [1] * 99
