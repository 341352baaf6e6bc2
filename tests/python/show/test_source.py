"""`primir show --source`."""

from tests.python.formats.models import parse

MODEL = """\
from primir import nn, ops


def halve(x):
    return x[:, : x.shape[1] // 2]


class Net(nn.Cell):
    def construct(self, x):
        batch, width = x.shape
        x = halve(x)
        if batch > 4:
            x = halve(x)
        return x @ ops.ones((SIZE, 2))
"""


def shown(cli, tmp_path, size):
    (tmp_path / "net.py").write_text(MODEL.replace("SIZE", size))
    return cli("show", f"{tmp_path}/net.py:Net", "--input", "f32[b,16]", "--source")


def notes(done):
    rows = (line.partition("  # ") for line in done.stdout.splitlines())
    return [(code.split()[0] if code.strip() else "", note) for code, _, note in rows if note]


def test_each_line_has_its_shapes(cli, tmp_path):
    done = shown(cli, tmp_path, "x.shape[1]")
    assert done.returncode == 0
    found = notes(done)
    assert found[:3] == [("9", "x: float32[b, 16]"), ("10", "batch = b"), ("11", "x: float32[b, 8]")]
    assert ("13", "x: float32[b, 4]") in found and ("14", "return: float32[b, 2]") in found
    assert found[-2:] == [("5", "return: float32[b, 8]"), ("", "return: float32[b, 4]")]


def test_a_faulty_model_is_shown_up_to_its_fault(cli, tmp_path):
    done = shown(cli, tmp_path, "3")
    assert done.returncode == 1
    assert ("11", "x: float32[b, 8]") in notes(done) and "net.py:14" in done.stdout


def test_a_file_has_no_source(cli, save):
    path = save(parse("(float[n] x) => (y) { y = Relu(x) }"), "relu.onnx")
    assert "needs a Python model" in cli("show", path, "--source").stderr
