"""What a model keeps: from one run to the next, after a trace, and from a checkpoint."""

import collections
import functools
import gc
import json
import struct
from typing import ClassVar

import numpy as np
import pytest

import primir
from tests.python.pytorch.agreement import assert_agrees_on_rows, torch

load_weights = pytest.importorskip("primir._driver.torch_models").load_weights

nn = torch.nn


class Keeping(nn.Module):
    def __init__(self, update):
        super().__init__()
        self.register_buffer("counts", torch.zeros(4, dtype=torch.long))
        self.register_buffer("average", torch.zeros(4))
        self.weight, self.plain, self.update = nn.Parameter(torch.ones(4)), torch.zeros(4), update

    def forward(self, x):
        before = self.average
        self.update(self, x)
        return before, self.counts + self.average + self.weight + self.plain


@pytest.mark.parametrize(
    "update",
    [
        lambda net, x: net.counts.add_((x > 0).sum(0)),
        lambda net, x: net.to(x.device, x.dtype),
        lambda net, x: net.plain.add_(x.sum(0)),
        lambda net, x: setattr(net, "average", 0.9 * net.average + x.sum(0)),
        lambda net, x: setattr(net.weight, "data", 0.9 * net.weight.data + x.sum(0)),
    ],
)
def test_state_lasts_from_run_to_run(update):
    assert_agrees_on_rows(Keeping(update))


def test_an_assignment_to_shared_memory_is_refused():
    net = Keeping(lambda net, x: net.average.add_(1))
    net.plain = net.average[:]
    with pytest.raises(primir.UnsupportedError, match=r"'average' .* shares its memory"):
        primir.check(net, "f32[n,4]")


TABLES = {}
LAST = None


@functools.cache
def table(length):
    return torch.arange(length)


def tables():
    yield table(4)


class Slotted:
    __slots__ = ("value",)


class Hoarding(nn.Module):
    seen: ClassVar = {}

    def __init__(self):
        super().__init__()
        self.recent, self.lists = collections.deque(maxlen=2), collections.defaultdict(list)
        self.calls, self.slotted = np.zeros(1), Slotted()

    def forward(self, x, memo={}):  # noqa: B006
        global LAST
        LAST = self.slotted.value = type(self).last = self.seen["x"] = memo["x"] = x
        TABLES["positions"] = next(tables())
        self.recent.append(x)
        self.lists["x"].append(x)
        self.calls += 1
        return x.view(2, -1)


@pytest.mark.parametrize("spec", ["f32[n]", "f32[3]"])
def test_no_value_of_a_trace_outlives_it(spec):
    net, caught = Hoarding(), []
    table.cache_clear()
    net.register_forward_pre_hook(lambda module, args: caught.append(args))
    assert primir.check(net, spec, raise_on_error=False).ok == (spec == "f32[n]")
    assert not any([TABLES, net.seen, net.recent, net.lists, net.calls[0], caught, *Hoarding.forward.__defaults__])
    assert (LAST, hasattr(Hoarding, "last"), hasattr(net.slotted, "value")) == (None, False, False)
    assert table(4).tolist() == [0, 1, 2, 3]
    assert gc.isenabled()


STATE = {"weight": torch.full((1, 1), 3.0)}


def loaded(path):
    net = nn.Linear(1, 1, bias=False)
    load_weights(net, str(path))
    return net.weight.item()


def test_a_safetensors_file_may_have_metadata(tmp_path):
    header = {"__metadata__": {"format": "pt"}, "weight": {"dtype": "F32", "shape": [1, 1], "data_offsets": [0, 4]}}
    text = json.dumps(header).encode()
    (tmp_path / "net.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + struct.pack("<f", 3))
    assert loaded(tmp_path / "net.safetensors") == 3


@pytest.mark.parametrize("saved", [{"epoch": 2, "model": STATE}, {"module.weight": STATE["weight"]}])
def test_weights_are_found_in_what_training_saves(saved, tmp_path):
    torch.save(saved, tmp_path / "net.pt")
    assert loaded(tmp_path / "net.pt") == 3


@pytest.mark.parametrize(
    ("saved", "says"),
    [(STATE | {"bias": torch.ones(1)}, "no place for 1 tensor"), ({"model": STATE, "ema": STATE}, "model, ema")],
)
def test_a_checkpoint_that_may_be_of_another_model_is_refused(saved, says, tmp_path):
    torch.save(saved, tmp_path / "net.pt")
    with pytest.raises(primir.Error, match=says):
        loaded(tmp_path / "net.pt")


def test_the_source_leaves_out_generated_functions(cli, tmp_path):
    source = "import dataclasses, torch\n@dataclasses.dataclass\nclass Out:\n y: object\n"
    (tmp_path / "net.py").write_text(source + "def net(x):\n return Out(torch.relu(x))\n")
    shown = cli("show", "net.py:net", "--input", "f32[n]", "--source").stdout
    assert "def net(x)" in shown
    assert "<string>" not in shown
