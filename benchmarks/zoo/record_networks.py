"""Record the types of what real MindSpore gives for networks of mindyolo, mindocr and mindaudio.

Run `python -m benchmarks.zoo.record_networks SOURCES FILE` with a Python that has MindSpore and the zoos. Running it
again resumes.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from mindspore.common import Tensor
from mindspore.device_manager import set_device

from benchmarks.zoo import records
from benchmarks.zoo.networks import Network, leaves, networks
from benchmarks.zoo.record import skip_random_initialization

# Small networks of the common designs, and those that the zoos themselves cannot build.
SAMPLE = (
    r"mindyolo/yolo(v5n|v7-(tiny|.6e?)|v8n|v9-t|v10n|v11-n|x-nano)"
    r"|mindocr/(cls_.*|(dbnet|east|psenet)_mobilenetv3|crnn_vgg7|rare_resnet34|svtr_(tiny|ppocrv3_ch))"
    r"|mindaudio/(Conformer|Transformer|Ecapa|WaveGrad|FastSpeech).*"
)
BATCH = 2
DTYPES = {"f32": "float32", "i32": "int32", "i64": "int64", "bool": "bool"}


def ones(text: str) -> Tensor:
    dtype, _, sizes = text.removesuffix("]").partition("[")
    return Tensor(
        np.ones([BATCH if size == "batch" else int(size) for size in sizes.split(",") if size], DTYPES[dtype])
    )


def observe(network: Network) -> dict[str, object]:
    function = None
    try:
        function = network.function()
        result = function(*map(ones, network.inputs))
        arrays = [leaf.asnumpy() for leaf in leaves(result)]
    except Exception as error:
        return {"error": records.describe_error(error), "built": function is not None}
    return {"batch": BATCH, "outputs": [[array.dtype.name, array.shape] for array in arrays]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", metavar="REGEX", default=SAMPLE, help="names of networks; by default a small sample")
    arguments = parser.parse_args()
    set_device("CPU")
    skip_random_initialization()
    # mindocr imports these for ABINet, and MindSpore 2.10 has dropped them.
    for module in ("layers", "moe", "op_parallel_config", "transformer"):
        sys.modules[f"mindspore.parallel._transformer.{module}"] = mock.MagicMock()
    observed = json.loads(arguments.file.read_bytes()) if arguments.file.exists() else {}
    for network in networks(arguments.sources):
        if re.fullmatch(arguments.only, network.name) and network.name not in observed:
            observed[network.name] = observe(network)
            records.write(arguments.file, observed)
            print(network.name, observed[network.name].get("error", "recorded"), flush=True)


if __name__ == "__main__":
    main()
