"""What an export leaves on disk, when it succeeds and when it does not."""

import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import primir
from benchmarks.large_file import measure
from primir import _native
from tests.python.onnx_export.exporting import export
from tests.python.ops.models import make_model

SIZE = 300_000
each_storage = pytest.mark.parametrize("external", [False, True], ids=["embedded", "external"])


def adding(number, size=SIZE):
    """A model that adds `number` to its input, by way of three weights."""
    model = make_model("float[1] x", "a = Add(x, u); b = ReduceMax(a); c = Add(b, v); y = Add(c, w)")
    values = {"u": np.zeros(301, "f"), "v": np.full(1, number / 2, "f"), "w": np.full(size, number / 2, "f")}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in values.items())
    return model


def added_by(path):
    (y,) = onnxruntime.InferenceSession(path).run(None, {"x": np.zeros(1, "f")})
    assert y.min() == y.max()
    return y.max()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def export_command(source, target, external, progress="None"):
    code = "import os, sys; from primir._native import OnnxModel, save_onnx; "
    code += f"save_onnx(OnnxModel.load(sys.argv[1], [], {{}}), sys.argv[2], 18, {external}, {progress})"
    return [sys.executable, "-c", code, source, target]


@each_storage
def test_the_same_graph_gives_the_same_bytes(external, tmp_path):
    model = make_model("float[n,4] x", "i = NonZero(x); y = Softmax(x); z = Add(y, w)", opset=11)
    model.graph.initializer.append(numpy_helper.from_array(np.ones((999, 1, 4), "f"), "w"))
    loaded = _native.OnnxModel.parse(model.SerializeToString(), [], {})
    source = tmp_path / "source.onnx"
    onnx.save(model, source)
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        folder.mkdir()
    for folder in folders[:2]:
        _native.save_onnx(loaded, folder / "net.onnx", 18, external)
    subprocess.run(export_command(source, folders[2] / "net.onnx", external), check=True)
    assert contents(folders[0]) == contents(folders[1]) == contents(folders[2])
    assert len(contents(folders[0])) == 1 + external


def test_external_weights_are_aligned_and_small_ones_stay_inside(tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    entries = {tensor.name: {entry.key: entry.value for entry in tensor.external_data} for tensor in tensors}
    assert entries["v"] == {}
    assert (int(entries["u"]["offset"]) % 64, int(entries["w"]["offset"]) % 4096) == (0, 0)
    assert added_by(path) == 2


@each_storage
def test_progress_runs_from_nothing_to_all(external, tmp_path):
    calls = []
    export(adding(2, 3_000_000), tmp_path / "net.onnx", external_weights=external, progress=lambda *x: calls.append(x))
    written, totals = zip(*calls, strict=True)
    assert set(totals) == {4 * (3_000_000 + 301 + (not external))}
    assert (written[0], written[-1]) == (0, totals[0])
    assert list(written) == sorted(written)
    assert len(written) > 4


@each_storage
def test_replacing_a_model_removes_its_weights_and_no_others(external, tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    (old,) = tmp_path.glob("*.weights")
    export(adding(2), tmp_path / "net.onnx.2", external_weights=True)
    (tmp_path / "net.onnx.0123456789abcdef.weights").write_text("not those of the model")
    others = set(tmp_path.iterdir()) - {old}
    export(adding(4), path, external_weights=external)
    assert not old.exists()
    assert len(set(tmp_path.iterdir()) - others) == external
    assert all(other.exists() for other in others)
    assert added_by(path) == 4


@pytest.mark.parametrize("name", ["backup.onnx", "net.onnx.bak"])
def test_weights_that_a_copy_of_the_model_uses_stay(name, tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    shutil.copy(path, tmp_path / name)
    export(adding(4), path, external_weights=True)
    assert (added_by(tmp_path / name), added_by(path)) == (2, 4)


@each_storage
@pytest.mark.parametrize("was_external", [False, True])
def test_a_model_can_be_exported_onto_its_own_file(was_external, external, tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=was_external)
    loaded = _native.OnnxModel.load(path, [], {})
    for opset in (17, 21):
        _native.save_onnx(loaded, path, opset, external)
        assert added_by(path) == 2
    assert len(contents(tmp_path)) == 1 + external


@each_storage
def test_an_abandoned_export_changes_nothing(external, tmp_path):
    def progress(written, total):
        if written == total:
            raise KeyboardInterrupt

    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        export(adding(4), path, external_weights=external, progress=progress)
    assert contents(tmp_path) == before


@each_storage
def test_a_killed_export_leaves_the_earlier_model(external, save, tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    source = save(adding(4))
    before = contents(tmp_path)
    kill = "lambda written, total: written == total and os.kill(os.getpid(), 9)"
    assert subprocess.run(export_command(source, path, external, kill)).returncode == -signal.SIGKILL
    assert contents(tmp_path).items() >= before.items()
    assert added_by(path) == 2


@each_storage
def test_a_full_disk_changes_nothing(external, save, tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    source = save(adding(4))
    before = contents(tmp_path)
    result = subprocess.run(
        export_command(source, path, external),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (SIZE, SIZE)),
        capture_output=True,
        text=True,
    )
    assert "FileError: cannot write" in result.stderr
    assert contents(tmp_path) == before


def test_missing_weights_and_a_missing_folder_are_named(tmp_path):
    path = export(adding(2), tmp_path / "net.onnx", external_weights=True)
    with pytest.raises(primir.FileError, match=r"nowhere/out\.onnx.*No such file"):
        export(path, tmp_path / "nowhere/out.onnx")
    next(tmp_path.glob("*.weights")).unlink()
    with pytest.raises(primir.FileError, match=r"net\.onnx\.\w+\.weights"):
        export(path, tmp_path / "out.onnx")
    assert list(tmp_path.iterdir()) == [path]


@each_storage
@pytest.mark.parametrize("was_external", [False, True])
def test_weights_are_held_once(was_external, external, save, tmp_path):
    megabytes = 80
    source = export(adding(2, megabytes * 250_000), tmp_path / "large.onnx", external_weights=was_external)
    _, baseline = measure(*export_command(save(adding(2, 1)), tmp_path / "out.onnx", external))
    _, peak = measure(*export_command(source, tmp_path / "out.onnx", external))
    shutil.rmtree(tmp_path)
    assert peak - baseline < 1.3 * megabytes
