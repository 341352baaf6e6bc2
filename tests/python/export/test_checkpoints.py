import resource
import signal
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import primir
from examples.lenet import LeNet
from primir import Tensor, nn, ops
from tests.python.export.record_checkpoints import ARRAYS, FOLDER, save

SAMPLE = Path(__file__).parents[4] / "shared/mindir/lenet_1.1.1.ckpt"
each_suffix = pytest.mark.parametrize("suffix", ["ckpt", "safetensors"])


def values_of(cell):
    return {parameter.name: parameter.tolist() for parameter in cell.get_parameters()}


@pytest.mark.parametrize("name", ["plain.ckpt", "with_extras.ckpt", "plain.safetensors"])
def test_mindspores_files_load(name):
    loaded = primir.load_checkpoint(FOLDER / name, crc_check=True)
    for key, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded[key].asnumpy(), array, strict=True)
    if "extras" in name:
        assert (loaded["note"], loaded["epoch"].item()) == ("héllo", 3)


def test_our_files_are_mindspores_byte_for_byte(tmp_path):
    save(primir, tmp_path)
    for name in ("plain.ckpt", "with_extras.ckpt"):
        assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()
    for key, array in safetensors.numpy.load_file(tmp_path / "plain.safetensors").items():
        np.testing.assert_array_equal(array, ARRAYS[key], strict=True)


@pytest.mark.skipif(not SAMPLE.exists(), reason=f"the sample checkpoint is not at {SAMPLE}")
def test_the_trained_lenet_reads_a_one_and_a_zero():
    net = LeNet()
    missing, unused = primir.load_param_into_net(net, loaded := primir.load_checkpoint(SAMPLE))
    assert (missing, len(unused), loaded["momentum"].shape) == ([], 13, ())
    rows, columns = np.mgrid[-16:16, -16:16] + 0.5
    one, zero = (abs(columns) < 2) & (abs(rows) < 11), abs(np.hypot(rows / 10, columns / 7) - 1) < 0.2
    images = (np.stack([one, zero])[:, None] - 0.1307) / 0.3081
    assert net(Tensor(images, primir.float32)).argmax(1).tolist() == [1, 0]


@each_suffix
def test_a_cell_survives_saving_and_loading(tmp_path, suffix):
    def build():
        return nn.SequentialCell(nn.Dense(3, 2, dtype=primir.bfloat16), nn.BatchNorm1d(2))

    first, second = build(), build()
    primir.save_checkpoint(first, tmp_path / "net", format=suffix)
    primir.load_checkpoint(tmp_path / f"net.{suffix}", second, strict_load=True)
    primir.save_checkpoint(nn.Dense(1, 1), tmp_path / f"net.{suffix}")
    assert values_of(second) == values_of(first)
    assert [path.name for path in tmp_path.iterdir()] == [f"net.{suffix}"]


def test_a_tensor_in_several_pieces_is_joined(tmp_path):
    def entry(content):
        return b"\x0a\x14\x0a\x01w\x12\x0f\x08\x04\x12\x05UInt8\x1a\x02" + content + b"\x20\x00"

    (tmp_path / "big.ckpt").write_bytes(entry(b"\1\2") + entry(b"\3\4"))
    assert primir.load_checkpoint(tmp_path / "big.ckpt")["w"].tolist() == [1, 2, 3, 4]


def test_a_mismatch_lists_every_name_with_both_shapes_and_changes_nothing():
    net, other = LeNet(10), LeNet(7)
    before = values_of(net)
    with pytest.raises(RuntimeError) as caught:
        primir.load_param_into_net(net, other.parameters_dict() | {"fc1.bias": ops.ones(120, primir.int32)})
    assert str(caught.value).splitlines()[1:] == [
        "fc1.bias: float32[120] in the model, int32[120] in the checkpoint",
        "fc3.weight: float32[10, 84] in the model, float32[7, 84] in the checkpoint",
        "fc3.bias: float32[10] in the model, float32[7] in the checkpoint",
    ]
    assert values_of(net) == before


@pytest.mark.filterwarnings("ignore:the checkpoint has no value")
def test_a_wrappers_prefix_and_another_width_need_leniency():
    net, values = nn.Dense(1, 1), {"network.weight": Tensor([[2.0]], primir.float16), "step": Tensor(1)}
    assert primir.load_param_into_net(net, values, strict_load=True) == (["weight", "bias"], ["network.weight", "step"])
    assert primir.load_param_into_net(net, values) == (["bias"], ["step"])
    assert (net.weight.dtype, net.weight.item()) == (primir.float32, 2)
    with pytest.raises(primir.CheckpointError, match="float16"):
        primir.load_param_into_net(net, {"weight": values["network.weight"]}, strict_load=True)


def test_names_can_be_chosen():
    def names(**options):
        return list(primir.load_checkpoint(FOLDER / "plain.ckpt", **options))

    assert names(specify_prefix="int", filter_prefix=["int3"]) == ["int8", "int64"]
    assert names(choice_func=lambda name: "." in name) == ["block.größe"]


def test_a_compiled_graph_sees_what_is_loaded():
    net = nn.Dense(1, 1, "ones", "zeros")
    compiled = primir.jit(net)
    assert compiled(Tensor([[1.0]])).item() == 1
    primir.load_param_into_net(net, {"weight": Tensor([[5.0]]), "bias": Tensor([0.0])})
    assert compiled(Tensor([[1.0]])).item() == 5


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("plain.ckpt", lambda data: data[:-3], "3 bytes"),
        ("plain.ckpt", lambda data: b"", "it is empty"),
        ("plain.ckpt", lambda data: data + data, "holds 'float32' twice"),
        (
            "plain.ckpt",
            lambda data: data.replace(b"\x08\x02\x08\x03", b"\x08\x02\x08\x04", 1),
            r"float32\[2, 4\], but has 24",
        ),
        ("plain.ckpt", lambda data: data.replace(b"Float16", b"Float17"), "'float16' is of the type Float17"),
        ("plain.ckpt", lambda data: b"PK\3\4" + data, "a zip archive, such as a PyTorch checkpoint$"),
        ("with_extras.ckpt", lambda data: data.replace(b"epoch", b"Epoch"), "its checksum is wrong"),
        ("encrypted.ckpt", lambda data: data, "it is encrypted"),
        ("plain.safetensors", lambda data: data[:-3], "as safetensors"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, change, message):
    (tmp_path / name).write_bytes(change((FOLDER / name).read_bytes()))
    with pytest.raises(primir.FileError, match=message):
        primir.load_checkpoint(tmp_path / name, crc_check=True)


def test_every_truncation_is_refused_or_whole(tmp_path):
    data = (FOLDER / "plain.ckpt").read_bytes()
    opened = 0
    for length in range(len(data)):
        (tmp_path / "cut.ckpt").write_bytes(data[:length])
        try:
            loaded = primir.load_checkpoint(tmp_path / "cut.ckpt")
        except primir.FileError:
            continue
        opened += 1
        assert all(np.array_equal(value.asnumpy(), ARRAYS[name]) for name, value in loaded.items())
    assert opened == len(ARRAYS) - 1  # The format has no end mark, so a cut between two values cannot be seen.


@each_suffix
def test_a_failed_save_leaves_the_earlier_file(tmp_path, suffix):
    path = tmp_path / f"net.{suffix}"
    primir.save_checkpoint(nn.Dense(2, 2), path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(primir.FileError, match="cannot write"):
            primir.save_checkpoint(nn.Dense(100, 100), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_the_checksum_of_safetensors_is_mindspores(tmp_path):
    theirs = FOLDER / "with_checksum.safetensors"
    save(primir, tmp_path)
    notes = [safetensors.safe_open(path, "numpy").metadata() for path in (theirs, tmp_path / theirs.name)]
    assert notes[0]["crc_num"] == notes[1]["crc_num"]
    assert primir.load_checkpoint(theirs, crc_check=True).keys() == {*ARRAYS, "epoch"}
    damaged = bytearray(theirs.read_bytes())
    damaged[-1] ^= 1
    (tmp_path / "bad.safetensors").write_bytes(damaged)
    with pytest.raises(primir.FileError, match="its checksum is wrong"):
        primir.load_checkpoint(tmp_path / "bad.safetensors", crc_check=True, choice_func=lambda name: name == "epoch")


@each_suffix
def test_texts_come_back(tmp_path, suffix):
    texts = {"labels": "cat,dög", "empty": "", "format": "v2"}
    primir.save_checkpoint(nn.Dense(2, 2), tmp_path / "net", append_dict=texts, crc_check=True, format=suffix)
    loaded = primir.load_checkpoint(tmp_path / f"net.{suffix}", crc_check=True)
    assert {name: value for name, value in loaded.items() if isinstance(value, str)} == texts


def test_an_empty_text_takes_one_character_as_in_mindspore(tmp_path):
    primir.save_checkpoint(nn.Dense(1, 1), tmp_path / "net.ckpt", append_dict={"e": ""}, remove_redundancy=False)
    assert (tmp_path / "net.ckpt").read_bytes().endswith(b"\x12\x03str\x1a\x04\0\0\0\0")


@pytest.mark.parametrize("name", ["plain.ckpt", "plain.safetensors"])
@pytest.mark.parametrize(
    "options", [{"specify_prefix": "backbone"}, {"filter_prefix": list("bfiu")}, {"choice_func": lambda name: False}]
)
def test_filters_that_leave_nothing_are_an_error(name, options):
    with pytest.raises(ValueError, match="no value that passes the filters"):
        primir.load_checkpoint(FOLDER / name, nn.Dense(1, 1), **options)


def test_parameters_without_a_value_are_reported(tmp_path):
    primir.save_checkpoint({"weight": ops.ones((2, 2))}, tmp_path / "half.ckpt")
    with pytest.warns(UserWarning, match="no value for these parameters of the net: bias$") as caught:
        primir.load_checkpoint(tmp_path / "half.ckpt", nn.Dense(2, 2), strict_load=True)
        primir.load_param_into_net(nn.Dense(2, 2), {"weight": ops.ones((2, 2))})
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_trailing_axes_of_one_are_dropped():
    net, weight = nn.Dense(4, 3, has_bias=False), np.arange(12, dtype="f").reshape(3, 4)
    primir.load_param_into_net(net, {"weight": Tensor(weight[..., None, None])})
    assert net.weight.tolist() == weight.tolist()
    with pytest.raises(primir.CheckpointError):
        primir.load_param_into_net(net, {"weight": Tensor(weight.reshape(4, 3, 1))})


@each_suffix
def test_a_dtype_that_primir_lacks_hides_no_other_value(tmp_path, suffix):
    path, arrays = tmp_path / f"net.{suffix}", {"w": np.ones(2, "f"), "q": np.int8([[33, 67]])}
    if suffix == "ckpt":
        primir.save_checkpoint({name: Tensor(array) for name, array in arrays.items()}, path)
        path.write_bytes(path.read_bytes().replace(b"Int8", b"Int4"))
    else:
        safetensors.numpy.save_file(arrays, path, {"format": "ms", "q": "Int4"})
    assert list(primir.load_checkpoint(path, choice_func=lambda name: name == "w")) == ["w"]
    with pytest.raises(primir.FileError, match="'q' is of the type Int4"):
        primir.load_checkpoint(path)


def test_a_wrappers_prefix_goes_before_an_optimizers():
    net = nn.Dense(1, 1, has_bias=False)
    values = {"adam_m.net.weight": Tensor([[0.0]]), "net.weight": Tensor([[5.0]])}
    assert primir.load_param_into_net(net, values) == ([], ["adam_m.net.weight"])
    assert net.weight.item() == 5
