"""`primir run`, as a user runs it."""

import io
import resource
import signal
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper

from primir import FileError
from primir._cli import npz
from tests.python.ops.models import make_model

X = np.arange(4, dtype=np.float32)
RUN = ("run", "model.onnx", "in.npz", "-o", "out.npz")


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def archive(content, name="x.npy", compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as file:
        file.writestr(name, content)
    return data.getvalue()


def with_directory_byte(data, offset, value):
    at = data.index(b"PK\1\2") + offset
    return data[:at] + bytes([value]) + data[at + 1 :]


def with_outputs_named(*names):
    model = make_model("float[n] x", "y = Neg(x)", outputs=names)
    model.graph.node.extend(helper.make_node("Identity", ["y"], [name]) for name in dict.fromkeys(names))
    return model


@pytest.fixture
def files(save):
    save(make_model("float[n] x", "y = Reshape(x, [2, -1])"))
    save(archive(npy(X)), "in.npz")


def test_success_is_silent(files, cli, tmp_path):
    result = cli(*RUN, "--threads", "2", "--debug")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    with np.load(tmp_path / "out.npz") as outputs:
        assert {name: array.tolist() for name, array in outputs.items()} == {"y": [[0, 1], [2, 3]]}


GOOD = archive(npy(X))
PACKED = archive(npy(X), compression=zipfile.ZIP_LZMA)
FAULTS = {
    "requirement": (archive(npy(X[:3])), 1, "requires"),
    "dtype": (archive(npy(X.astype(float))), 1, "must be float32"),
    "raw bytes": (archive(npy(X.view("V4"))), 1, "dtype void"),
    "name": (archive(npy(X), "z.npy"), 2, "no input called 'z'"),
    "npy": (npy(X), 2, "no .npz archive"),
}
UNREADABLE = {
    "cut archive": GOOD[:-30],
    "cut array": archive(npy(X)[:-1]),
    "no array": archive("some text"),
    "header": archive(npy(X).replace(b"}", b"(")),
    "pickle": archive(npy(X.astype(object))),
    "encrypted": with_directory_byte(GOOD, 8, 1),
    "compression": with_directory_byte(GOOD, 10, 77),
    "stream": PACKED[:44] + b"\xff" * 8 + PACKED[52:],
}


@pytest.mark.parametrize("fault", UNREADABLE)
def test_an_unreadable_archive(fault, save):
    with pytest.raises(FileError, match=r"cannot read .*in\.npz"):
        npz.read(str(save(UNREADABLE[fault], "in.npz")), ())


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_inputs_leave_the_output_as_it_was(fault, files, save, cli):
    content, status, message = FAULTS[fault]
    save(content, "in.npz")
    output = save(b"earlier", "out.npz")
    result = cli(*RUN)
    assert (result.returncode, output.read_bytes()) == (status, b"earlier")
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [RUN[:3], (*RUN, "--threads", "0"), (*RUN[:4], "nowhere/out.npz"), ("run", "model.onnx", "absent.npz", *RUN[3:])],
)
def test_bad_usage(arguments, files, cli):
    assert cli(*arguments).returncode == 2


def test_a_faulty_model(files, save, cli, tmp_path):
    save(make_model("float[4] x", "y = Reshape(x, [3])"))
    result = cli(*RUN)
    assert (result.returncode, (tmp_path / "out.npz").exists()) == (1, False)
    assert "Reshape" in result.stderr


def test_a_write_that_fails_halfway_leaves_nothing_behind(files, save, cli, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    output = save(b"earlier", "out.npz")
    before = set(tmp_path.iterdir())
    assert cli(*RUN, preexec_fn=limit_file_size).returncode == 2
    assert (output.read_bytes(), set(tmp_path.iterdir())) == (b"earlier", before)


def test_odd_output_names(files, save, cli, tmp_path):
    names = ["file", "allow_pickle", "/model/out:0", "../up", "größe", "a b/", "twice", "twice"]
    save(with_outputs_named(*names))
    assert cli(*RUN).returncode == 0
    with np.load(tmp_path / "out.npz") as outputs:
        assert {name: array.tolist() for name, array in outputs.items()} == dict.fromkeys(names, (-X).tolist())


@pytest.mark.parametrize("name", ["a\0b", "a" * 70_000], ids=["nul", "long"])
def test_an_output_name_that_no_archive_can_hold(name, files, save, cli):
    save(with_outputs_named(name))
    result = cli(*RUN)
    assert result.returncode == 2
    assert "cannot hold the name" in result.stderr


def test_input_names_that_differ_by_the_suffix(save, cli, tmp_path):
    save(make_model('float[n] x, float[n] "x.npy"', 'y = Sub(x, "x.npy")'))
    np.savez(tmp_path / "in.npz", **{"x": X, "x.npy": 3 * X})
    assert cli(*RUN).returncode == 0
    with np.load(tmp_path / "out.npz") as outputs:
        np.testing.assert_array_equal(outputs["y"], -2 * X)


def test_bfloat16_travels_as_the_raw_bytes_that_numpy_stores(save, cli, tmp_path):
    save(make_model("bfloat16[n] x", "y = Neg(x)"))
    np.savez(tmp_path / "in.npz", x=X.astype(ml_dtypes.bfloat16))
    assert cli(*RUN).returncode == 0
    with np.load(tmp_path / "out.npz") as outputs:
        np.testing.assert_array_equal(outputs["y"].view(ml_dtypes.bfloat16), -X)


def test_a_string_that_an_archive_would_shorten_is_refused(cli, save, tmp_path):
    model = make_model("string[1] x", "y = StringConcat(x, end)")
    model.graph.initializer.append(onnx.helper.make_tensor("end", onnx.TensorProto.STRING, [1], [b"?"]))
    model.graph.initializer[0].string_data[0] = b"\0"
    np.savez(tmp_path / "in.npz", x=np.array(["a"]))
    result = cli("run", save(model), "in.npz", "-o", "out.npz")
    assert result.returncode == 2 and "would drop the NUL" in result.stderr
    assert not (tmp_path / "out.npz").exists()
