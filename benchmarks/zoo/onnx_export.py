"""Export the smallest model of each mindcv file to ONNX, and compare ONNX Runtime's results with primir's.

Run `python -m benchmarks.zoo.onnx_export FOLDER` with a Python that has primir and mindcv. FOLDER is a recording of
`benchmarks.zoo.record`, which says which models are the smallest and how to seed their weights. The exit status is 1 if
a model fails.
"""

import argparse
import fnmatch
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import primir
from benchmarks.zoo import records, seeded
from benchmarks.zoo.compare import TOLERANCE, MismatchError, smallest_runnable
from primir import _native, compat
from primir._driver.loading import load

BATCHES = (seeded.BATCH, 1)


def largest_difference(model: records.Model, values: records.Values, path: Path, opset: int) -> float:
    """As a share of the largest output, where that is above 1. Raises if the file is unsound or the results differ."""
    height, width = model["own"]["height"], model["own"]["width"]
    spec = f"x=f32[batch,3,{height},{width}]"
    net = importlib.import_module("mindcv").create_model(model["name"])
    net.set_train(False)  # Some models build layers in training mode, where they assign to their statistics.
    records.set_weights(net, primir.Tensor, values["parameters"], values["gain"])
    loaded = load(net, [spec])
    if loaded.program is None:
        raise MismatchError(f"the check fails: {loaded.checked.diagnostics()[0][1]}")
    loaded.program.made_weights()
    _native.save_onnx(loaded.program.model, path, opset)
    onnx.checker.check_model(path, full_check=True)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    executable = primir.compile(net, spec, threads=1)
    largest = 0.0
    for batch in BATCHES:
        feed = {"x": seeded.images(batch, height, width)}
        for theirs, ours in zip(session.run(None, feed), executable.run(feed), strict=True):
            if theirs.shape != ours.shape:
                raise MismatchError(f"ONNX Runtime gives the shape {theirs.shape}, and primir {ours.shape}")
            difference = float(np.abs(theirs - ours).max() / np.abs(ours).max(initial=1))
            if not difference <= TOLERANCE:  # Also catches NaN.
                raise MismatchError(f"off by {difference:.2g} for a batch of {batch}")
            largest = max(largest, difference)
    return largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", metavar="PATTERN", default="*", help="model names, such as 'resnet*'")
    parser.add_argument("--opset", type=int, default=18)
    arguments = parser.parse_args()

    compat.install()
    recorded = (records.load_model(arguments.folder, name) for name in importlib.import_module("mindcv").list_models())
    models = {model["name"]: model for model in recorded if model}
    names = sorted(fnmatch.filter(smallest_runnable(list(models.values())), arguments.only))
    if not names:
        parser.error(f"no recorded model matches {arguments.only!r}")

    differences = []
    for name in names:
        try:
            values = records.load_values(arguments.folder, name)
            if values is None:
                raise MismatchError("its values are missing from the recording")
            with tempfile.TemporaryDirectory() as folder:
                differences.append(largest_difference(models[name], values, Path(folder, "net.onnx"), arguments.opset))
            print(f"ok    {name}  {differences[-1]:.2g}", flush=True)
        except Exception as error:
            print(f"FAIL  {name}  {records.describe_error(error)}", flush=True)
    print(f"{len(differences)} of {len(names)} match; the largest difference is {max(differences, default=0):.2g}")
    return 0 if len(differences) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
