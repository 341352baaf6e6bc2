"""The `primir` command, run as a user runs it."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.python.formats.models import parse, stated_types

ROOT = Path(__file__).parents[2]
SOUND = parse("""(float[batch, k] x) => (y) <float[2, 3] w = {1, 2, 3, 4, 5, 6}> {
    [dense] product = MatMul(x, w)
    y = Softmax <axis = 1> (product)
}""")


@pytest.fixture
def model(save):
    return save(SOUND)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_check_prints_a_table(cli, model):
    result = cli("check", model)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "input     x       float32[batch, k]",
        "output    y       float32[batch, 3]",
        "requires  k == 2  MatMul 'dense'",
        "ok: 2 nodes, every shape exact",
    ]


def test_json(cli, model):
    assert json.loads(cli("check", model, "--json").stdout) == {
        "ok": True,
        "inputs": [{"name": "x", "dtype": "float32", "shape": ["batch", "k"]}],
        "outputs": [{"name": "y", "dtype": "float32", "shape": ["batch", 3]}],
        "symbols": {"batch": {"min": 0, "max": None, "multiple_of": 1}, "k": {"min": 2, "max": 2, "multiple_of": 1}},
        "requires": [{"condition": "k == 2", "where": "dense"}],
        "assumes": [],
        "diagnostics": [],
    }


def test_json_of_a_faulty_model(cli, model):
    result = cli("check", model, "--json", "--dim", "k=5")
    report = json.loads(result.stdout)
    [error] = report["diagnostics"]
    assert (result.returncode, report["ok"], error["severity"], error["where"]) == (1, False, "error", "dense")
    assert "float32[batch, 5]" in error["message"]


def test_input_and_dim_combine(cli, model):
    report = json.loads(cli("check", model, "--json", "--input", "x=f32[a,2*b,2]", "--dim", "b=4").stdout)
    assert (report["outputs"][0]["shape"], report["requires"]) == (["a", 8, 3], [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["infer", "model.onnx"], "--output"),
        (["check", "model.onnx", "--dim", "k"], "seq=512"),
        (["check", "model.onnx", "--dim", "k=-1"], "k=-1"),
        (["check", "model.onnx", "--dim", f"k={2**64}"], str(2**64)),
        (["check", "model.onnx", "--dim", "seq=1"], "batch, k"),
        (["check", "model.onnx", "--input", "z=f32[1]"], "'z'"),
        (["check", "model.onnx", "--input", "x=f32[1"], "f32[1"),
    ],
)
def test_bad_usage(cli, model, arguments, cause):
    result = cli(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_show_gives_each_node_with_its_type(cli, model):
    result = cli("show", model)
    assert result.returncode == 0
    assert "%product: float32[batch, 3] = MatMul(%x, %w" in result.stdout
    assert "%y: float32[batch, 3] = Softmax(%product" in result.stdout


def test_show_gives_the_graph_of_a_faulty_model_too(cli, model):
    result = cli("show", model, "--dim", "k=5")
    assert result.returncode == 1
    assert "= Softmax(" in result.stdout and "MatMul 'dense'" in result.stdout


@pytest.mark.parametrize("output", ["out.onnx", "model.onnx"])
def test_infer_writes_the_annotated_model_and_nothing_else(cli, model, tmp_path, output):
    assert cli("infer", model, "-o", output, "--dim", "batch=7").returncode == 0
    written = onnx.load(tmp_path / output)
    onnx.checker.check_model(written, full_check=True)
    assert stated_types(written.graph) == {
        "x": ("float32", [7, "k"]),
        "product": ("float32", [7, 3]),
        "y": ("float32", [7, 3]),
    }
    assert (written.graph.node, written.graph.initializer) == (SOUND.graph.node, SOUND.graph.initializer)
    assert files_in(tmp_path).keys() == {"model.onnx", output}


def test_infer_keeps_a_link_and_the_permissions(cli, model, tmp_path):
    model.chmod(0o640)
    (link := tmp_path / "link.onnx").symlink_to(model.name)
    assert cli("infer", link, "-o", link).returncode == 0
    assert link.is_symlink() and model.stat().st_mode & 0o777 == 0o640
    assert "product" in stated_types(onnx.load(model).graph)


def test_infer_writes_nothing_for_a_faulty_model(cli, model, tmp_path):
    before = files_in(tmp_path)
    result = cli("infer", model, "-o", model, "--dim", "k=5")
    assert result.returncode == 1 and "MatMul 'dense'" in result.stderr
    assert files_in(tmp_path) == before


def test_a_write_that_fails_midway_leaves_the_old_file(cli, model, tmp_path):
    before = files_in(tmp_path)
    result = cli("infer", model, "-o", model, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
    assert result.returncode == 2 and "cannot write" in result.stderr
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("output", ["absent/out.onnx", "model.onnx/out.onnx", ".", ""])
def test_infer_to_an_unwritable_place(cli, model, tmp_path, output):
    before = files_in(tmp_path)
    result = cli("infer", model, "-o", output)
    assert result.returncode == 2 and f"cannot write '{output}'" in result.stderr
    assert files_in(tmp_path) == before


def test_infer_writes_into_a_pipe(cli, model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert cli("infer", model, "-o", pipe).returncode == 0
        assert "product" in stated_types(onnx.load_from_string(reader.read()).graph)


def test_infer_warns_when_the_weights_are_left_behind(cli, corpus_folder):
    result = cli("infer", corpus_folder / "unet.onnx", "-o", "out.onnx")
    assert result.returncode == 0 and "external data" in result.stderr


def test_check_imports_neither_numpy_nor_onnx(cli, model):
    result = cli("check", model, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "primir" in packages
    assert not packages & {"numpy", "onnx", "google"}


def test_the_demo_shows_a_requirement_and_then_breaks_it(tmp_path):
    command = [sys.executable, ROOT / "examples" / "demo.py"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    _, first, second, sound, faulty = result.stdout.split("$ primir check ")
    assert "requires  seq <= 128" in first and "every shape exact" in first
    assert "--dim seq=129" in second and "\nerror " in second
    assert "requires  H % 16 == 0" in sound and "faulty.py:19: operator + in 'blocks.1'" in faulty
    onnx.checker.check_model(tmp_path / "build" / "demo.onnx", full_check=True)
