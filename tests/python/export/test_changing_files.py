"""What was loaded stays what was loaded, whatever happens to its file."""

import os
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import primir
from primir import _native, nn, ops
from tests.python.children import in_child
from tests.python.ops.models import make_model

# The larger is past the size from which a file is mapped.
each_width = pytest.mark.parametrize("width", [64, 640])


def overwrite(path, other):
    shutil.copyfile(other, path)


def overwrite_keeping_times(path, other):
    before = os.stat(path)
    overwrite(path, other)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path, other):
    os.truncate(path, 0)


each_change = pytest.mark.parametrize("change", [overwrite, overwrite_keeping_times, truncate])


def export_dense(path, fill, width, **options):
    primir.export(nn.Dense(width, width, fill, "zeros"), f"f32[n,{width}]", file_name=path, **options)
    return path


@each_change
@each_width
@pytest.mark.parametrize("suffix", ["ckpt", "safetensors"])
def test_a_checkpoint(suffix, width, change, tmp_path):
    best, last = tmp_path / f"best.{suffix}", tmp_path / f"last.{suffix}"
    primir.save_checkpoint(nn.Dense(width, width, "ones"), best)
    primir.save_checkpoint(nn.Dense(width, width, "zeros"), last)
    values = primir.load_checkpoint(best)
    change(best, last)
    assert values["weight"].asnumpy().min() == 1


@each_change
@each_width
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("suffix", ["onnx", "mindir"])
def test_a_graph_and_an_executable(suffix, external, width, change, tmp_path):
    served = export_dense(tmp_path / f"served.{suffix}", "ones", width, external_weights=external)
    new = export_dense(tmp_path / f"new.{suffix}", "zeros", width, external_weights=external)
    graph, executable = primir.load(served), primir.compile(served)
    for path, other in zip(sorted(tmp_path.glob("served*")), sorted(tmp_path.glob(f"{new.name}*")), strict=True):
        change(path, other)
    assert nn.GraphCell(graph)(ops.ones((1, width))).min() == width
    assert executable.run({"x": np.ones((1, width), "f")})[0].min() == width


def test_a_graph_outlives_a_new_export(tmp_path):
    path = export_dense(tmp_path / "served.onnx", "ones", 64, external_weights=True)
    cell = nn.GraphCell(primir.load(path))
    export_dense(path, "zeros", 64, external_weights=True)
    assert cell(ops.ones((1, 64))).min() == 64


def test_a_graph_without_its_weights_can_still_be_checked(tmp_path):
    path = export_dense(tmp_path / "net.onnx", "ones", 64, external_weights=True)
    next(tmp_path.glob("*.weights")).unlink()
    cell = nn.GraphCell(primir.load(path))
    assert primir.check(cell, "f32[b,64]").outputs[0].shape == ("b", 64)
    with pytest.raises(primir.FileError, match="No such file"):
        cell(ops.ones((1, 64)))


@each_change
def test_a_model_that_was_only_checked_notices_the_change(change, tmp_path):
    path, other = export_dense(tmp_path / "a.onnx", "ones", 640), export_dense(tmp_path / "b.onnx", "zeros", 640)
    model = _native.OnnxModel.load(path, [], {})
    change(path, other)
    for use in (model.annotated, model.dump, lambda: model.as_graph().weights()[0][1].read()):
        with pytest.raises(primir.FileError, match=r"a\.onnx.*has been changed"):
            use()


def test_no_model_mixes_two_versions_of_its_weights(tmp_path):
    model = make_model("float x", "a = Add(x, u); y = Add(a, v)")
    model.graph.initializer.extend(numpy_helper.from_array(np.ones(300, "f"), name) for name in "uv")
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="data")
    (_, first), (_, second) = _native.OnnxModel.load(tmp_path / "net.onnx", [], {}).as_graph().weights()
    first.read()
    np.zeros(600, "f").tofile(tmp_path / "new")
    os.replace(tmp_path / "new", tmp_path / "data")
    with pytest.raises(primir.FileError, match="has been changed"):
        second.read()


@pytest.mark.parametrize("change", ["os.truncate('data', 0)", "np.memmap('data', 'f', 'r+')[:] = 0"])
def test_a_table_that_stays_in_its_file(change, tmp_path):
    code = f"""
    import onnx, pytest
    model = make_model("int64[n] i", "y = Gather(t, i)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1024, 1024), "f"), "t"))
    onnx.save(model, "net.onnx", save_as_external_data=True, location="data")
    executable = primir.compile("net.onnx")
    row = lambda i: executable.run({{"i": np.array([i])}})[0]
    os.utime("data")
    assert row(5).min() == 1
    {change}
    assert row(5).min() == 1
    with pytest.raises(primir.FileError, match="data.*has been changed"):
        row(1023)
    """
    in_child(tmp_path, code)
