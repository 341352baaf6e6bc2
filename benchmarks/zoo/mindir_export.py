"""Export the smallest model of each mindcv file to MindIR, and have real MindSpore run it.

Run `python -m benchmarks.zoo.mindir_export FOLDER PYTHON` with a Python that has primir and mindcv. FOLDER is a
recording of `benchmarks.zoo.record`, whose results the file must give, and PYTHON has MindSpore. The exit status is 1
if a model fails.
"""

import argparse
import contextlib
import fnmatch
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np

import primir
from benchmarks.mindspore_runner import MindSpore
from benchmarks.zoo import records, seeded
from benchmarks.zoo.compare import TOLERANCE, MismatchError, smallest_runnable
from primir import _native, compat
from primir._driver.loading import load


def export(model: records.Model, values: records.Values, path: Path, external_weights: bool) -> None:
    net = importlib.import_module("mindcv").create_model(model["name"])
    records.set_weights(net, primir.Tensor, values["parameters"], values["gain"])
    loaded = load(net, [f"x=f32[batch,3,{model['own']['height']},{model['own']['width']}]"])
    if loaded.program is None:
        raise MismatchError(f"the check fails: {loaded.checked.diagnostics()[0][1]}")
    loaded.program.made_weights()
    for _, message, _, _ in _native.save_mindir(loaded.program.model, path, external_weights):
        raise MismatchError(message)


def difference(mindspore: MindSpore, model: records.Model, values: records.Values, path: Path) -> float:
    """Between what MindSpore gives for the file and for the model's source. Raises if that is too much."""
    expected = np.array(values["output"], np.float32)
    (result,) = mindspore.run(path, [seeded.images(seeded.BATCH, model["own"]["height"], model["own"]["width"])])
    if result.shape != expected.shape:
        raise MismatchError(f"the shape is {result.shape}, but should be {expected.shape}")
    largest = float(np.abs(result - expected).max())
    if not largest <= TOLERANCE:  # Also catches NaN.
        raise MismatchError(f"off by {largest:.2g}")
    return largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--only", metavar="PATTERN", default="*", help="model names, such as 'resnet*'")
    parser.add_argument("--external-weights", action="store_true")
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
            # MindSpore keeps every model that it has loaded, so each gets a process of its own.
            with tempfile.TemporaryDirectory() as folder, contextlib.closing(MindSpore(arguments.python)) as mindspore:
                path = Path(folder, "net.mindir")
                export(models[name], values, path, arguments.external_weights)
                differences.append(difference(mindspore, models[name], values, path))
            print(f"ok    {name}  {differences[-1]:.2g}", flush=True)
        except Exception as error:
            print(f"FAIL  {name}  {records.describe_error(error)}", flush=True)
    print(f"{len(differences)} of {len(names)} match; the largest difference is {max(differences, default=0):.2g}")
    return 0 if len(differences) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
