"""The names, the order and the defaults of all parameters, against MindSpore's recorded ones."""

import json
import lzma
from pathlib import Path

import primir
from tests.python.api.signatures import RECORD, members, signatures

DIFFERENCES = {
    "it shares the constructor of the pool for images, and so takes data_format too": [
        "nn.AvgPool1d",
        "nn.AvgPool3d",
        "nn.MaxPool1d",
        "nn.MaxPool3d",
    ],
    "it also takes the keyword of an older or a newer MindSpore": ["ops.pad", "ops.transpose", "Tensor.softmax"],
    "it is control flow, where MindSpore's is the condition number of a matrix": ["ops.cond"],
    "a subclass need not pass its name": ["ops.Primitive"],
    "a subclass may take any arguments": ["nn.LossBase.construct"],
    "it lacks the options for modes that it lacks": ["numpy.pad"],
    "it is an old name for an op that has gained or lost an option": [
        "ops.DynamicShape",
        "ops.GatherV2",
        "ops.Unpack",
        "ops.scalar_to_array",
    ],
    "there is one stream of random numbers, and so no generator": ["Tensor.normal_", "Tensor.uniform_"],
    "it lacks the option for obfuscated models": ["nn.GraphCell"],
    "it lacks the options for several devices": ["Tensor.init_data"],
}


def test_signatures_are_mindspores():
    recorded, own = json.loads(lzma.decompress(RECORD.read_bytes())), signatures(primir)
    shared = recorded.keys() & own.keys()
    assert set(Path(__file__).with_name("promised_names.txt").read_text().split()) - shared == set()
    differing = {name: (own[name], recorded[name]) for name in shared if own[name] != recorded[name]}
    deliberate = {name for names in DIFFERENCES.values() for name in names}
    assert {name: pair for name, pair in differing.items() if name not in deliberate} == {}
    assert deliberate <= differing.keys()


def test_every_public_name_has_a_docstring():
    assert [name for name, member in members(primir) if not member.__doc__] == []
