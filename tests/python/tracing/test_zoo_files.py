"""Model files as zoos write them: with their own command line, folders, devices and configs."""

import sys

import numpy as np
import pytest

import primir

INPUT = "--input", "f32[n]"
TILED = "def net(x):\n    return x.tile((TIMES,))\n"
CONFIGURED = """\
from dataclasses import dataclass
from mindspore import nn

@dataclass
class Settings:
    width: int = 1

settings = Settings(2)

def of_config(config):
    return nn.Dense(1, config.width)

def of_keywords(width, act=nn.Identity):
    return nn.SequentialCell(nn.Dense(1, width), act())
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def assert_output(result, shape):
    assert f"output  float32[{shape}]" in result.stdout, result.stdout + result.stderr


def test_a_file_sees_only_its_own_arguments(cli, write):
    parser = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--times', type=int, default=2)\n"
    write({"net.py": f"{parser}TIMES = p.parse_args().times\n{TILED}"})
    assert_output(cli("check", "net.py:net", *INPUT), "2*n")
    assert_output(cli("check", "net.py:net", *INPUT, "--args=--times 3"), "3*n")


def test_the_callers_arguments_are_hidden_and_come_back(write, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", ["caller", "a", "b"])
    write({"counts_arguments.py": f"import sys\nTIMES = len(sys.argv)\n{TILED}"})
    assert primir.check("counts_arguments.py:net", "f32[5]").outputs[0].shape == (5,)
    assert sys.argv == ["caller", "a", "b"]


@pytest.mark.parametrize(
    ("file", "statement", "other"),
    [
        ("src/net.py", "from src.parts import TIMES", "src/parts.py"),
        ("src/net.py", "from parts import TIMES", "src/parts.py"),
        ("src/net.py", "from parts import TIMES", "parts.py"),
        ("models/net.py", "from .parts import TIMES", "models/parts.py"),
        ("models/net.py", "from .models import TIMES", "models/models.py"),
        ("json/net.py", "from .parts import TIMES", "json/parts.py"),
        ("zoo-1.0/models/net.py", "from ..parts import TIMES", "zoo-1.0/parts.py"),
        ("net.py", "from .parts import TIMES", "parts.py"),
    ],
)
def test_imports_in_folders_without_init(cli, write, file, statement, other):
    write({file: f"{statement}\n{TILED}", other: "TIMES = 3"})
    assert_output(cli("check", f"{file}:net", *INPUT), "3*n")


def test_several_models_share_no_modules_and_no_settings(cli, write):
    start = "import mindspore as ms\nassert ms.get_context('mode') == 1\nms.set_context(mode=0)\n"
    for folder, times in (("a", 2), ("b", 3)):
        write({f"{folder}/net.py": f"{start}from .parts import TIMES\n{TILED}", f"{folder}/parts.py": f"TIMES={times}"})
    result = cli("check", "a/net.py:net", "b/net.py:net", *INPUT)
    assert_output(result, "2*n")
    assert_output(result, "3*n")


def test_another_device_can_be_checked_and_exported_but_not_run(cli, write):
    start = "import mindspore as ms\nms.set_context(device_target='Ascend')\n"
    write({"net.py": f"{start}TIMES = 2 if ms.get_context('device_target') == 'Ascend' else 3\n{TILED}"})
    assert_output(cli("check", "net.py:net", *INPUT), "2*n")
    assert cli("export", "net.py:net", *INPUT, "-o", "net.onnx").returncode == 0
    np.savez("in.npz", x=np.ones(2, "float32"))
    result = cli("run", "net.py:net", "in.npz", "-o", "out.npz", *INPUT)
    assert result.returncode == 2 and "CPU alone" in result.stderr


def test_a_named_device_lasts_only_for_the_check():
    def net(x):
        primir.set_device("Ascend")
        return x

    assert primir.check(net, "f32[1]").ok and primir.get_context("device_target") == "CPU"
    with pytest.raises(primir.Error, match="CPU alone"):
        primir.compile(net, "f32[1]")


@pytest.fixture
def configs(write):
    write(
        {
            "net.py": CONFIGURED,
            "src/config.py": "class small:\n    width = 7",
            "base.yaml": "width: 3\nmodel: {width: 4}\n---\nwidth: the help text",
            "wide.yaml": "model: {depth: 2}\nwidth: 8",
            "sizes.json": '{"layers": [{"width": 5}]}',
            "broken.yaml": "width: [",
        }
    )


def test_arguments_may_be_objects_and_the_values_of_files(cli, configs):
    widths = {
        "of_config(settings)": 2,
        "of_config(Settings(width=6))": 6,
        "of_config(src.config.small)": 7,
        "of_config(yaml('base.yaml'))": 3,
        "of_config(yaml('base.yaml', 'wide.yaml'))": 8,
        "of_config(yaml('base.yaml', 'wide.yaml').model)": 4,
        "of_config(yaml('base.yaml', width=9))": 9,
        "of_keywords(**json('sizes.json').layers[-1], act=nn.ReLU)": 5,
    }
    result = cli("check", *(f"net.py:{call}" for call in widths), "--input", "f32[n,1]")
    outputs = [line.split(maxsplit=2)[2] for line in result.stdout.splitlines() if line.startswith("output")]
    assert outputs == [f"float32[n, {width}]" for width in widths.values()], result.stderr


def test_bad_arguments_say_what_is_wrong(cli, configs):
    messages = {
        "yaml('absent.yaml')": "cannot read 'absent.yaml': No such file",
        "yaml('broken.yaml')": "cannot read 'broken.yaml': while parsing",
        "yaml('base.yaml').depth": "the config has no 'depth'; it has: width, model",
        "setting": "'net.py' has nothing called setting; did you mean settings?",
        "Settings(depth=1)": "cannot evaluate Settings(depth=1): TypeError",
        "**settings": "** needs a mapping",
    }
    result = cli("check", *(f"net.py:of_config({text})" for text in messages), "--input", "f32[n,1]")
    assert result.returncode == 2
    assert [message for message in messages.values() if message not in result.stderr] == []
