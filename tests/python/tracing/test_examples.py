import shlex
from pathlib import Path

import numpy as np
import pytest

import primir
from examples import bert, decoder, lenet, resnet, unet
from primir import Tensor, ops
from tests.python.ops.formulas import admits, sizes_of

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("name", ["lenet", "resnet", "unet", "bert", "decoder", "faulty"])
def test_the_command_in_each_example_works(cli, tmp_path, name):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (command,) = (
        line for line in (ROOT / f"examples/{name}.py").read_text().splitlines() if line.startswith("primir ")
    )
    result = cli(*shlex.split(command)[1:])
    assert result.returncode == (name == "faulty")
    assert result.stdout.endswith("1 error\n" if name == "faulty" else "every shape exact\n")


@pytest.mark.parametrize(
    ("net", "count"),
    [(lambda: resnet.ResNet(18), 11_689_512), (resnet.ResNet, 25_557_032), (decoder.decoder_70b, 70_553_706_496)],
)
def test_the_parameter_counts_are_the_published_ones(net, count):
    assert sum(parameter.size for parameter in net().trainable_params()) == count


@pytest.mark.parametrize(
    ("net", "channels"), [(lenet.LeNet(), 1), (unet.UNet(width=2, depth=2), 3), (resnet.ResNet(18), 3)]
)
def test_the_requirements_admit_just_the_images_that_run(net, channels):
    report = primir.check(net, f"f32[1,{channels},H,W]")
    for sizes in ({"H": height, "W": width} for height in (3, 8, 30, 32, 35, 36) for width in (4, 32, 33)):
        image = ops.zeros((1, channels, sizes["H"], sizes["W"]))
        if admits(report, sizes):
            assert net(image).shape == sizes_of(report.outputs[0], sizes)
        else:
            with pytest.raises(primir.ShapeError):
                net(image)


def test_bert_is_limited_by_its_positions_and_ignores_padding():
    net = bert.Bert(vocabulary=20, width=8, heads=2, layers=2, positions=16)
    executable = primir.compile(net, "i32[batch,seq]", "bool[batch,seq]")
    assert [seq for seq in range(20) if admits(executable.report, {"batch": 1, "seq": seq})] == list(range(1, 17))
    ids = np.array([[3, 7, 1, 9, 9]], "int32")
    padded = executable.run({"ids": ids, "mask": np.arange(5)[None] < 3})[0]
    np.testing.assert_allclose(padded[:, :3], net(Tensor(ids[:, :3]), Tensor([[True] * 3]))[0].asnumpy(), atol=1e-5)


def test_decoding_token_by_token_equals_decoding_at_once():
    net = decoder.Decoder()
    ids, cache = Tensor([[5, 80, 3, 41], [7, 7, 0, 255]], primir.int32), ops.zeros((2, 2, 2, 2, 0, 16))
    at_once, _ = net(ids, cache)
    net.set_inputs("i32[batch,seq]", "f32[2,2,batch,2,past,16]")
    for i in range(4):
        logits, cache = net(ids[:, i : i + 1], cache)
        np.testing.assert_allclose(logits[:, 0].asnumpy(), at_once[:, i].asnumpy(), atol=1e-4)
