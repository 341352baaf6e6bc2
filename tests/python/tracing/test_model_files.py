"""The command line on Python models."""

import json

import numpy as np
import pytest

NET = """\
import mindspore as ms
from mindspore import nn


class Net(nn.Cell):
    def __init__(self, width=4):
        super().__init__()
        self.conv = nn.Conv2d(3, width, 3, stride=2, weight_init="ones")
        self.head = nn.SequentialCell(nn.ReLU(), nn.Conv2d(width, 2, 1, weight_init="ones"))

    def construct(self, x):
        print("tracing")
        assert x.shape[2] % 32 == 0
        return self.head(self.conv(x))


class Needy(Net):
    def __init__(self, width):
        super().__init__(width)


def make():
    return Net(8)


def pair(x, y):
    return x + y


built = Net()
built.set_inputs(ms.Tensor(shape=[None, 3, 32, 32], dtype=ms.float32))
"""
IMAGE = "--input", "x=f32[batch,3,H,W]"


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    (tmp_path / "net.py").write_text(NET)


@pytest.mark.parametrize("model", ["net.py:Net", "net:Net", "net.py:make", "net.py:Needy(width=5)", "net.py:built"])
def test_check_gives_shapes_and_requirements(cli, model):
    result = cli("check", model, *IMAGE, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (0, "tracing\n")
    assert report["outputs"] == [
        {"name": "output", "dtype": "float32", "shape": ["batch", 2, "(H + 1)//2", "(W + 1)//2"]}
    ]
    assert {"condition": "H % 32 == 0", "where": "net.py:13"} in report["requires"]


def test_a_cell_brings_the_inputs_that_it_has_declared(cli):
    assert "float32[x_dim0, 2, 16, 16]" in cli("check", "net.py:built").stdout


def test_inputs_go_by_name_or_in_order(cli):
    result = cli("check", "net.py:pair", "--input", "y=f32[n,1]", "--input", "f32[m]", "--dim", "n=3")
    assert result.stdout.split()[:12] == [
        "input",
        "x",
        "float32[m]",
        "input",
        "y",
        "float32[3,",
        "1]",
        "output",
        "output",
        "float32[3,",
        "m]",
        "ok:",
    ]


def test_a_fault_is_at_the_users_line(cli):
    result = cli("check", "net.py:Net", "--input", "x=f32[batch,1,H,W]", "--json")
    (diagnostic,) = json.loads(result.stdout)["diagnostics"]
    assert (result.returncode, diagnostic["where"]) == (1, "net.py:14")
    assert diagnostic["message"].split("\n")[:2] == [
        "net.py:14: Conv2d 'conv': x has 1 channels, but in_channels is 3",
        "    return self.head(self.conv(x))",
    ]


def test_a_fault_in_a_constructor_is_the_models(cli):
    result = cli("check", "net.py:Net(width=-1)", *IMAGE)
    assert result.returncode == 1 and "net.py:8: Conv2d: " in result.stdout


def test_show_lists_the_layers(cli):
    rows = [
        line.split() for line in cli("show", "net.py:Net", *IMAGE, "--dim", "W=8", "--dim", "H=32").stdout.splitlines()
    ]
    assert rows[0] == ["layer", "class", "output", "parameters"]
    assert rows[1] == ["(model)", "Net", "float32[batch,", "2,", "16,", "4]", str(4 * 3 * 3 * 3 + 2 * 4)]
    assert [row[:2] for row in rows[2:6]] == [
        ["conv", "Conv2d"],
        ["head", "SequentialCell"],
        ["head.0", "ReLU"],
        ["head.1", "Conv2d"],
    ]
    assert "ReLU" in cli("show", "net.py:Net", *IMAGE, "--nodes").stdout


def test_run_computes(cli, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((1, 3, 32, 4), "float32"))
    assert cli("run", "net.py:Net", "in.npz", "-o", "out.npz", *IMAGE).returncode == 0
    assert np.load(tmp_path / "out.npz")["output"][0, 0, 0, 0] == 4 * 27


def test_a_file_imports_its_neighbours_and_its_package(cli, tmp_path):
    (tmp_path / "zoo/parts").mkdir(parents=True)
    for name, text in {
        "__init__": "",
        "parts/__init__": "",
        "parts/base": NET,
        "parts/big": "from .base import Net",
    }.items():
        (tmp_path / f"zoo/{name}.py").write_text(text)
    (tmp_path / "my models").mkdir()
    (tmp_path / "my models/layers.py").write_text(NET)
    (tmp_path / "my models/json.py").write_bytes(b"\xef\xbb\xbffrom layers import Net\r\n")
    for model in ("zoo/parts/big.py:Net", "zoo.parts.big:Net", "my models/json.py:Net"):
        assert "H % 32 == 0" in cli("check", model, *IMAGE).stdout


def test_tabs_and_windows_line_ends_change_nothing(cli, tmp_path):
    expected = cli("check", "net.py:Net", *IMAGE).stdout
    (tmp_path / "net.py").write_bytes(b"\xef\xbb\xbf" + NET.replace("    ", "\t").replace("\n", "\r\n").encode())
    assert cli("check", "net.py:Net", *IMAGE).stdout == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py:Net"], "cannot read 'absent.py': there is no such file"),
        (["absent:Net"], "cannot import 'absent': ModuleNotFoundError"),
        (["net.py"], "name the model, as in net.py:Net; its cells are: Net, Needy, built"),
        (["net.py:Nett"], "'net.py' has nothing called Nett; did you mean Net?"),
        (["net.py:ms"], "not a Cell, a Cell class or a function"),
        (["net.py:Needy"], "net.py:18: cannot build Needy(width): missing a required argument: 'width'"),
        (["net.py:Net(open('x'))"], "'net.py' has nothing called open"),
        (["net.py:Net(lambda: 1)"], "write a name, and perhaps arguments"),
        (["net.py:Net"], "net.py:11: Net takes (x), but: missing a required argument: 'x'"),
        (["net.py:pair", *IMAGE], "as in --input 'y="),
        (["net.py:Net", *IMAGE, "--input", "z=f32[1]"], "unexpected keyword argument 'z'"),
        (["net.py:Net", "--input", "input=f32[1]"], "unexpected keyword argument 'input'"),
        (["net.py:Net", *IMAGE, *IMAGE], "the input 'x' is given two types"),
        (["net.py:Net", "--input", "x=f32(1,3)"], "cannot read the type 'f32(1,3)': write it like f32[batch,3,H,W]"),
        (
            ["net.py:Net", *IMAGE, "--dim", "height=3"],
            "no input has a size called 'height'; the model's sizes are: H, W, batch",
        ),
    ],
)
def test_bad_usage_says_what_to_do(cli, arguments, message):
    result = cli("check", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nimport unheard_of", "broken.py:2: ModuleNotFoundError: No module named 'unheard_of'"),
        ("x = 1\ndef f(:", "broken.py:2: SyntaxError: "),
        ("import sys\nsys.exit(0)", "if __name__ == '__main__'"),
    ],
)
def test_a_file_that_does_not_import_is_reported_at_its_line(cli, tmp_path, text, message):
    (tmp_path / "broken.py").write_text(text)
    result = cli("check", "broken.py:Net")
    assert result.returncode == 2 and message in result.stderr
