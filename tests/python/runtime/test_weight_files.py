"""Weights in files beside the model."""

import numpy as np
import pytest
from onnx import TensorProto

import primir
from tests.python.ops.models import make_model

WEIGHTS = np.arange(2000, dtype=np.float32)


@pytest.fixture
def folder(tmp_path):
    """An empty folder for the model. Valid weights lie outside it."""
    WEIGHTS.tofile(tmp_path / "outside")
    (tmp_path / "model").mkdir()
    return tmp_path / "model"


def write_model(path, location, **entries):
    model = make_model("float x", "y = Add(x, w)")
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    return path


def assert_loads(path):
    np.testing.assert_array_equal(primir.compile(path).run({"x": np.float32(1)})[0], WEIGHTS + 1)


def assert_refused(path, message):
    with pytest.raises(primir.FileError, match=message):
        primir.compile(path)


def test_a_missing_file(folder):
    assert_refused(write_model(folder / "m.onnx", "data"), "data'.*No such file")


@pytest.mark.parametrize(("count", "offset"), [(0, 0), (1999, 0), (2000, 1), (2000, 2**64 - 1)])
def test_a_short_file(folder, count, offset):
    WEIGHTS[:count].tofile(folder / "data")
    assert_refused(write_model(folder / "m.onnx", "data", offset=offset), "too short")


def test_a_model_without_a_path(folder):
    assert_refused(write_model(folder / "m.onnx", "data").read_bytes(), "without the model's path")


@pytest.mark.parametrize("location", ["{}/outside", "../outside", "a/../../outside", "link", "up/outside", "link\0x"])
def test_a_path_that_leaves_the_folder(folder, location):
    (folder / "link").symlink_to("../outside")
    (folder / "up").symlink_to("..")
    assert_refused(write_model(folder / "m.onnx", location.format(folder.parent)), "outside the model's folder")


def test_a_link_to_a_folder_whose_name_merely_starts_alike(folder):
    folder.with_name("model2").mkdir()
    WEIGHTS.tofile(folder.with_name("model2") / "data")
    (folder / "data").symlink_to("../model2/data")
    assert_refused(write_model(folder / "m.onnx", "data"), "outside the model's folder")


def test_links_that_stay_inside_a_linked_folder(folder, monkeypatch):
    (folder / "parts").mkdir()
    WEIGHTS.tofile(folder / "parts/real")
    (folder / "data").symlink_to("parts/real")
    folder.with_name("alias").symlink_to(folder)
    assert_loads(write_model(folder.with_name("alias") / "m.onnx", "data"))
    monkeypatch.chdir(folder)
    assert_loads("m.onnx")


def test_a_cache_of_links_into_a_folder_of_blobs(folder):
    blobs = folder.with_name("blobs")
    (blobs / "deeper").mkdir(parents=True)
    write_model(blobs / "1", "data")
    (folder / "m.onnx").symlink_to("../blobs/1")
    WEIGHTS.tofile(blobs / "2")
    (folder / "data").symlink_to("../blobs/2")
    assert_loads(folder / "m.onnx")
    WEIGHTS.tofile(blobs / "deeper/3")
    for target in ("../outside", "../blobs/deeper/3"):
        (folder / "data").unlink()
        (folder / "data").symlink_to(target)
        assert_refused(folder / "m.onnx", "outside the model's folder")


def test_the_files_are_not_needed_after_compiling(folder):
    WEIGHTS.tofile(folder / "data")
    executable = primir.compile(write_model(folder / "m.onnx", "data"))
    for name in ("data", "m.onnx"):
        (folder / name).write_bytes(b"")
    np.testing.assert_array_equal(executable.run({"x": np.float32(0)})[0], WEIGHTS)
