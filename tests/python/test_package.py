"""The installed CMake package, used from a project outside the source tree."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import primir

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
OP_TEST = ROOT.parent / "shared/seeds/test_ops_biasadd.cc"


def run(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    assert (BUILD / "cmake_install.cmake").exists(), "there is no build/ to install from; run ./build.sh"
    folder = tmp_path_factory.mktemp("package")
    run("cmake", "--install", BUILD, "--prefix", folder / "staged")
    # The package must work wherever it is moved to.
    return (folder / "staged").rename(folder / "prefix")


@pytest.fixture(scope="module")
def project(prefix):
    folder = prefix.parent
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DOP_TEST={OP_TEST if OP_TEST.exists() else ''}"]
    run("cmake", "-S", ROOT / "tests/cpp/package", "-B", folder / "build", "-G", "Ninja", *options)
    return folder / "build"


def count_passing_tests(project, target):
    run("cmake", "--build", project, "--target", target, "--parallel", "1")
    results = project / f"{target}.json"
    run(project / target, f"--gtest_output=json:{results}")
    return json.loads(results.read_text())["tests"]


def test_an_outside_project_registers_ops_and_reads_models(project):
    assert count_passing_tests(project, "own_tests") > 0


def test_the_op_classes_need_only_installed_headers(project):
    written = sum(path.read_text().count("TEST_F(") for path in ROOT.glob("tests/cpp/core/ops/classes/*.cc"))
    assert count_passing_tests(project, "class_tests") == written > 0


@pytest.mark.skipif(not OP_TEST.exists(), reason=f"MindSpore's op test is not at {OP_TEST}")
def test_mindspores_op_test_passes_unchanged(project):
    assert count_passing_tests(project, "op_test") == 3


def test_the_matchers_are_installed(prefix):
    assert (prefix / "include/primir/common/array_matchers.h").exists()


def test_the_custom_op_example_runs_eagerly_and_in_a_graph(prefix, tmp_path):
    run("cmake", "-S", ROOT / "examples/custom_op", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "custom_op").splitlines() == [
        "by name: float32[2] {1.5, 2.5} int32[3] {12, 22, 32}",
        "by synonym: float32[2] {1.5, 2.5} int32[3] {12, 22, 32}",
        "in place: float32[2] {1.5, 2.5} int32[3] {12, 22, 32}",
        "in a graph: float32[2] {6, 12}",
        "in a graph: float32[3] {20, 30, 42}",
    ]


def test_the_deploy_example_runs_an_export_without_python(prefix, tmp_path):
    net = primir.nn.Dense(3, 2, primir.Tensor([[1.0, 2, 3], [0, 0, -1]]), "ones", activation="relu")
    primir.export(net, "f32[batch,3]", file_name=tmp_path / "net.mindir")
    run("cmake", "-S", ROOT / "examples/deploy", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "deploy", tmp_path / "net.mindir", "batch=2") == "float32[2, 2] 7 0 7 0\n"
    assert "python" not in run("ldd", tmp_path / "deploy")


def test_the_plugin_example_checks_and_runs_its_operator(prefix, tmp_path, monkeypatch):
    run("cmake", "-S", ROOT / "examples/plugin", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    monkeypatch.chdir(tmp_path)
    run(sys.executable, ROOT / "examples/plugin/model.py")
    command = [sys.executable, "-m", "primir"]
    assert "samples % 160 == 0" in run(*command, "check", "frames.onnx", "--plugin", "libframes.so")
    signal = np.random.default_rng(0).random((2, 480), np.float32)
    np.savez("in.npz", signal=signal)
    run(*command, "run", "frames.onnx", "in.npz", "-o", "out.npz", "--plugin", "libframes.so")
    np.testing.assert_array_equal(np.load("out.npz")["loudest"], signal.reshape(2, 3, 160).max(2))
