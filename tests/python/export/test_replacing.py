"""What an export does to the files, links and permissions that are there already."""

import os
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import primir
from primir import nn
from tests.python.ops.models import make_model

ONES = np.ones((1, 64), "f")
each_suffix = pytest.mark.parametrize("suffix", ["onnx", "mindir"])


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mask = os.umask(0o022)
    yield
    os.umask(mask)


def export_dense(path, fill, external=True):
    """It gives 64 for ones if `fill` is "ones", and 0 if it is "zeros"."""
    primir.export(nn.Dense(64, 64, fill, "zeros"), "f32[n,64]", file_name=path, external_weights=external)


def result(path):
    (y,) = primir.compile(path).run({"x": ONES})
    if path.endswith(".onnx"):
        np.testing.assert_array_equal(onnxruntime.InferenceSession(path).run(None, {"x": ONES})[0], y)
    return y.mean()


def modes():
    return {os.stat(name).st_mode & 0o777 for name in os.listdir()}


@each_suffix
@pytest.mark.parametrize("copy", [shutil.copy, os.link])
@pytest.mark.parametrize("name", ["best.bak", ".hidden", "old/kept", "kept.weights"])
def test_a_copy_of_the_model_keeps_its_weights(name, copy, suffix):
    os.mkdir("old")
    export_dense(f"net.{suffix}", "ones")
    copy(f"net.{suffix}", name)
    export_dense(f"net.{suffix}", "zeros")
    os.rename(name, f"restored.{suffix}")
    assert (result(f"restored.{suffix}"), result(f"net.{suffix}")) == (64, 0)


def test_weights_stay_where_the_folder_is_too_large_to_search():
    export_dense("net.onnx", "ones")
    with open("archive.tar", "wb") as file:
        file.truncate(2**33)
    export_dense("net.onnx", "zeros")
    assert sum(name.endswith(".weights") for name in os.listdir()) == 2


@each_suffix
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("target", ["store/v1", "v1"])
def test_an_export_to_a_link_works_under_both_names(target, exists, suffix):
    os.mkdir("store")
    target, link = f"{target}.{suffix}", f"current.{suffix}"
    if exists:
        export_dense(target, "zeros")
    os.symlink(target, link)
    export_dense(link, "ones")
    assert os.readlink(link) == target and (result(target), result(link)) == (64, 64)


def test_a_link_to_a_model_needs_none_to_its_weights():
    export_dense("store/v1.onnx", "ones")
    os.symlink("store/v1.onnx", "current.onnx")
    assert primir.compile("current.onnx").run({"x": ONES})[0].mean() == 64


def test_a_circle_of_links_is_refused():
    os.symlink("net.onnx", "net.onnx")
    with pytest.raises(primir.FileError, match="circle"):
        export_dense("net.onnx", "ones")


@each_suffix
@pytest.mark.parametrize("was_external", [True, False])
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_weights_are_open_to_whom_the_old_ones_were(mode, was_external, suffix):
    export_dense(f"net.{suffix}", "ones", was_external)
    for name in os.listdir():
        os.chmod(name, mode)
    export_dense(f"net.{suffix}", "zeros")
    assert modes() == {mode} and len(os.listdir()) == 2


@pytest.mark.parametrize("name", ["net.ckpt", "net.safetensors"])
def test_a_checkpoint_keeps_its_permissions(name):
    primir.save_checkpoint(nn.Dense(2, 2), name)
    assert modes() == {0o644}
    os.chmod(name, 0o640)
    primir.save_checkpoint(nn.Dense(2, 2), name)
    assert modes() == {0o640} and os.listdir() == [name]


@each_suffix
def test_missing_folders_are_made(suffix):
    export_dense(f"out/v1/net.{suffix}", "ones")
    assert result(f"out/v1/net.{suffix}") == 64


def save_with_data(folder):
    model = make_model("float[n,64] x", "y = MatMul(x, w)", opset=18)
    model.graph.initializer.append(numpy_helper.from_array(np.ones((64, 64), "f"), "w"))
    os.mkdir(folder)
    onnx.save(model, f"{folder}/net.onnx", save_as_external_data=True, location="data")


def test_infer_beside_the_model_shares_its_weights(cli):
    save_with_data("a")
    assert "warning" not in cli("infer", "a/net.onnx", "-o", "a/typed.onnx").stderr
    assert result("a/typed.onnx") == 64 and len(os.listdir("a")) == 3


def test_infer_into_another_folder_does_not_take_the_data_that_is_there(cli):
    save_with_data("a")
    np.zeros((64, 64), "f").tofile("data")
    assert "warning" not in cli("infer", "a/net.onnx", "-o", "typed.onnx").stderr
    assert result("typed.onnx") == 64


def test_infer_in_a_cache_of_links(cli):
    save_with_data("blobs")
    os.mkdir("snapshot")
    for name, blob in (("net.onnx", "1"), ("data", "2")):
        os.rename(f"blobs/{name}", f"blobs/{blob}")
        os.symlink(f"../blobs/{blob}", f"snapshot/{name}")
    assert "warning" not in cli("infer", "snapshot/net.onnx", "-o", "snapshot/typed.onnx").stderr
    assert result("snapshot/typed.onnx") == 64
